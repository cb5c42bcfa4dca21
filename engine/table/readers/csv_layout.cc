#include "engine/table/readers/csv_layout.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/csv_cursor.h"
#include "engine/table/spelling.h"
#include "engine/table/table.h"

namespace fitd {
namespace {

// How much of a file's start decides its layout.
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleBytes = size_t{256} << 10;
// The sample goes on past kSampleBytes until it has this many.
constexpr size_t kFewestSampleRows = 4;

struct SampleRow {
  size_t begin;
  size_t end;
  std::vector<std::string> cells;

  size_t filled() const { return cells.size() - std::count(cells.begin(), cells.end(), ""); }
};

// The first rows, as one separator would split them.
struct Sample {
  char separator;
  std::vector<SampleRow> rows;
  size_t width = 0;     // The commonest number of cells.
  size_t agreeing = 0;  // The rows that have it.
  absl::Status cut_short;
};

size_t LineAt(std::string_view text, size_t offset) {
  return 1 + CountLineEnds(text.substr(0, offset));
}

absl::StatusOr<Sample> TakeSample(std::string_view text, size_t start, bool whole, char separator) {
  Sample sample{separator};
  CsvCursor cursor(text, start, separator, 2, whole);
  std::map<size_t, size_t> widths;
  while (sample.rows.size() < kSampleRows &&
         (cursor.offset() < kSampleBytes || sample.rows.size() < kFewestSampleRows) &&
         (cursor.offset() < text.size() || !whole)) {
    SampleRow row{cursor.offset()};
    if (!cursor.SkipBlankRow()) {
      do {
        const std::string_view cell = cursor.NextCell();
        if (row.cells.size() <= kMaxColumns) row.cells.emplace_back(cell);
      } while (!cursor.row_ended());
    }
    row.end = cursor.offset();
    const bool needs_more = cursor.fault() == CsvFault::kNeedsMore;
    if ((needs_more ? text.size() : row.end) - row.begin > kMaxRowBytes) {
      return RowTooLongError(LineAt(text, row.begin));
    }
    if (needs_more) return absl::OutOfRangeError("the sample is incomplete");
    if (cursor.fault() == CsvFault::kOpenQuote) {
      sample.cut_short = OpenQuoteError(LineAt(text, row.begin));
      break;
    }
    if (row.cells.empty()) continue;
    const size_t agreeing = ++widths[row.cells.size()];
    // A title is narrower than the rows, so of two equally common widths the greater counts.
    if (std::pair(agreeing, row.cells.size()) > std::pair(sample.agreeing, sample.width)) {
      std::tie(sample.agreeing, sample.width) = std::pair(agreeing, row.cells.size());
    }
    sample.rows.push_back(std::move(row));
  }
  return sample;
}

// The separator that splits the most rows alike, into more than one cell.
absl::StatusOr<Sample> BestSample(std::string_view text, size_t start, bool whole, char given) {
  if (given != 0) return TakeSample(text, start, whole, given);
  FITD_ASSIGN_OR_RETURN(Sample best, TakeSample(text, start, whole, ','));
  const auto merit = [](const Sample& sample) {
    return sample.width > 1 ? std::pair(sample.agreeing, sample.width) : std::pair(0UL, 0UL);
  };
  for (const char separator : {'|', ';', '\t'}) {
    FITD_ASSIGN_OR_RETURN(Sample sample, TakeSample(text, start, whole, separator));
    // Commas also stand inside cells, so they lose a tie.
    if (sample.width > 1 && merit(sample) >= merit(best)) best = std::move(sample);
  }
  return best;
}

bool IsNumber(const std::string& cell) { return ParseNumber(cell, '.') || ParseNumber(cell, ','); }

// The header's position among the rows. Those above it are titles.
size_t FindHeader(const Sample& sample) {
  const std::vector<SampleRow>& rows = sample.rows;
  size_t most_filled = 0;
  for (const SampleRow& row : rows) most_filled = std::max(most_filled, row.filled());
  for (size_t i = 0; i < rows.size(); ++i) {
    const SampleRow& row = rows[i];
    // A spreadsheet pads a title with empty cells, where a header names most of its columns.
    const bool padded_title =
        !row.cells[0].empty() && 2 * row.filled() <= most_filled && row.cells.back().empty();
    // Rows may end in a separator that their header lacks.
    if (padded_title || row.cells.size() < std::min(sample.width, most_filled)) continue;
    // Below a header that is too short come rows of data, which must not be taken for the header.
    const bool is_data = std::any_of(row.cells.begin(), row.cells.end(), IsNumber);
    if (i > 0 && is_data && rows[i - 1].end == row.begin) return i - 1;
    return i;
  }
  return 0;
}

absl::Status NameColumns(const Sample& sample, size_t header, CsvLayout& layout) {
  layout.names = sample.rows[header].cells;
  std::vector<std::string>& names = layout.names;
  if (std::all_of(names.begin(), names.end(), IsNumber) &&
      !std::all_of(names.begin(), names.end(), IsPlainInteger)) {
    return Error(reason::kMalformedFile,
                 "line {} holds numbers, not names; add a header line that names the columns",
                 layout.header_line);
  }
  // What pandas calls a saved index when it reads the file back.
  if (names[0] == "Unnamed: 0") names[0].clear();
  for (size_t i = 1; i < names.size(); ++i) {
    const auto has_value = [i](const SampleRow& row) {
      return i < row.cells.size() && !row.cells[i].empty();
    };
    if (names[i].empty() &&
        std::any_of(sample.rows.begin() + header, sample.rows.end(), has_value)) {
      layout.warnings.push_back(
          {"UNNAMED_COLUMN",
           fmt::format("column {} has no name in the header, so it was not read", i + 1)});
    }
  }
  // A header that ends in separators may stand over rows that do not.
  while (names.size() > std::max<size_t>(sample.width, 1) && names.back().empty()) names.pop_back();
  return InContext(fmt::format("line {}", layout.header_line), CheckColumnNames(names));
}

}  // namespace

absl::StatusOr<CsvLayout> DetectLayout(std::string_view text, bool whole,
                                       const ReadOptions& options) {
  const size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  FITD_ASSIGN_OR_RETURN(const Sample sample, BestSample(text, start, whole, options.separator));
  if (sample.rows.empty()) {
    FITD_RETURN_IF_ERROR(sample.cut_short);
    return Error(reason::kEmptyTable, "the file is empty; it needs a header line and rows");
  }
  const size_t header = FindHeader(sample);
  for (size_t i = 0; i <= header; ++i) {
    for (const std::string& cell : sample.rows[i].cells) {
      if (!IsValidText(cell))
        return InvalidTextError(fmt::format("line {}", LineAt(text, sample.rows[i].begin)), cell);
    }
  }
  if (const size_t begin = sample.rows[header].begin;
      header > 0 && text.substr(begin).starts_with("{\"")) {
    return Error(reason::kMalformedFile, "JSON starts on line {}; delete the lines above it",
                 LineAt(text, begin));
  }
  CsvLayout layout{.separator = sample.separator,
                   .header_line = LineAt(text, sample.rows[header].begin),
                   .body_offset = sample.rows[header].end};
  if (header > 0) {
    layout.warnings.push_back(
        {"TITLE_SKIPPED", fmt::format("line {} was taken as the header, and {} above it as a title",
                                      layout.header_line, Quote(sample.rows[0].cells[0]))});
  }
  FITD_RETURN_IF_ERROR(NameColumns(sample, header, layout));
  for (const SampleRow& row : std::span(sample.rows).subspan(header + 1)) {
    for (const std::string& cell : row.cells) layout.marks.Add(cell);
  }
  return layout;
}

bool NeedsMoreText(const absl::Status& status) { return absl::IsOutOfRange(status); }

absl::Status InvalidTextError(std::string_view place, std::string_view cell) {
  // UTF-16 has a zero byte in every other place, so a single one is more likely a stray.
  if (std::ranges::count(cell, '\0') == 1) {
    return Error(reason::kMalformedFile,
                 "{}: {} holds a NUL character; delete it, or name the file's encoding with "
                 "`options.encoding`, such as utf-16",
                 place, Quote(cell));
  }
  return Error(
      reason::kMalformedFile,
      "{}: {} is not UTF-8 text; name the file's encoding with `options.encoding`, such as "
      "windows-1252 or utf-16",
      place, Quote(cell));
}

absl::Status OpenQuoteError(size_t line) {
  return Error(reason::kMalformedFile,
               "line {}: a cell opens a quote that is not closed; close it, and write a quote "
               "inside a cell as \"\"",
               line);
}

absl::Status RowTooLongError(size_t line) {
  return Error(reason::kLimitExceeded, "line {}: the row is longer than the limit of {} MiB", line,
               kMaxRowBytes >> 20);
}

}  // namespace fitd
