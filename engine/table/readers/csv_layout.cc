#include "engine/table/readers/csv_layout.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/csv_header.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

bool IsNumber(const std::string& cell) { return ParseNumber(cell, '.') || ParseNumber(cell, ','); }

std::string_view WithoutLineEnd(std::string_view line) {
  return line.substr(0, line.find_last_not_of("\r\n") + 1);
}

// The position of the table's first row, which is any header. Those above it are titles and
// comments.
size_t FindFirstRow(const CsvSample& sample, const ReadOptions& options,
                    std::span<const Field> fields) {
  const std::span<const SampleRow> rows = sample.rows;
  const bool may_have_header = options.header != false;
  // A header may itself start with #, as NumPy writes it.
  if (const size_t last = sample.comments - 1;
      sample.comments > 0 && may_have_header &&
      (sample.comments == rows.size() ||
       (rows[last].cells.size() == sample.width &&
        (fields.empty() ? IsHeaderRow(rows.subspan(last + 1), {}) == false
                        : FindColumns(rows[last].cells, fields).ok())))) {
    return last;
  }
  size_t most_filled = 0;
  for (const SampleRow& row : rows.subspan(sample.comments))
    most_filled = std::max(most_filled, row.filled());
  for (size_t i = sample.comments; i < rows.size(); ++i) {
    const SampleRow& row = rows[i];
    // A spreadsheet pads a title with empty cells, where a header names most of its columns.
    const bool padded_title = may_have_header && !row.cells[0].empty() &&
                              2 * row.filled() <= most_filled && row.cells.back().empty();
    // Rows may end in a separator that their header lacks.
    if (padded_title || row.cells.size() < std::min(sample.width, most_filled)) continue;
    // Below a header that is too short come rows of data, which must not be taken for the header.
    const bool is_data =
        may_have_header && std::any_of(row.cells.begin(), row.cells.end(), IsNumber);
    if (i > sample.comments && is_data && rows[i - 1].end == row.begin) return i - 1;
    return i;
  }
  return std::min(sample.comments, rows.size() - 1);
}

// `rows` start with the header.
absl::Status NameColumns(std::span<const SampleRow> rows, size_t width, CsvLayout& layout) {
  std::vector<std::string>& names = layout.names;
  // What pandas calls a saved index when it reads the file back.
  if (names[0] == "Unnamed: 0") names[0].clear();
  for (size_t i = 1; i < names.size(); ++i) {
    const auto has_value = [i](const SampleRow& row) {
      return i < row.cells.size() && !row.cells[i].empty();
    };
    if (names[i].empty() && std::ranges::any_of(rows.subspan(1), has_value)) {
      layout.warnings.push_back(
          {"UNNAMED_COLUMN",
           fmt::format("column {} has no name in the header, so it was not read", i + 1)});
    }
  }
  // A header that ends in separators may stand over rows that do not.
  while (names.size() > std::max<size_t>(width, 1) && names.back().empty()) names.pop_back();
  return InContext(fmt::format("line {}", layout.header_line), CheckColumnNames(names));
}

absl::Status NumberColumns(const SampleRow& first, const ReadOptions& options,
                           std::span<const Field> fields, CsvLayout& layout) {
  layout.body_offset = first.begin;
  for (size_t i = 0; i < first.cells.size(); ++i) layout.names.push_back(NumberedColumn(i));
  if (!options.header && fields.empty()) {
    layout.warnings.push_back(
        {"NO_HEADER",
         fmt::format("line {} was taken as data, so the columns are named column_1, column_2 and "
                     "so on; if it is a header, give `options.header=true`",
                     layout.header_line)});
  }
  return CheckColumnNames(layout.names);
}

// Returns the rows below them.
std::span<const SampleRow> SkipUnitsRows(std::string_view text, std::span<const SampleRow> rows,
                                         CsvLayout& layout) {
  // Databases and Markdown underline the header.
  const std::string_view line =
      rows.empty() ? "" : text.substr(rows[0].begin, rows[0].end - rows[0].begin);
  if (line.find("---") != std::string_view::npos &&
      line.find_first_not_of("-+:|,; \t\r\n") == std::string_view::npos) {
    layout.body_offset = rows[0].end;
    rows = rows.subspan(1);
  }
  // Some loggers add a row that says how each value was aggregated.
  for (int count = 0;
       count < 2 && rows.size() > 1 && rows[0].cells != layout.names && IsUnitsRow(rows); ++count) {
    layout.warnings.push_back(
        {"UNITS_SKIPPED", fmt::format("line {} was taken as the columns' units, and skipped",
                                      LineAt(text, rows[0].begin))});
    layout.body_offset = rows[0].end;
    rows = rows.subspan(1);
  }
  return rows;
}

}  // namespace

absl::StatusOr<CsvLayout> DetectLayout(std::string_view text, bool whole,
                                       const ReadOptions& options, std::span<const Field> fields) {
  FITD_ASSIGN_OR_RETURN(const CsvSample sample,
                        SampleCsvText(text, whole, options.separator, fields));
  if (sample.rows.empty()) {
    FITD_RETURN_IF_ERROR(sample.cut_short);
    return Error(reason::kEmptyTable, "the file is empty; it needs a header line and rows");
  }
  const bool has_row_names =
      options.header != false && sample.comments < sample.rows.size() &&
      IsHeaderOverRowNames(text, std::span(sample.rows).subspan(sample.comments));
  const size_t first = has_row_names ? sample.comments : FindFirstRow(sample, options, fields);
  for (const SampleRow& row : std::span(sample.rows).first(first + 1)) {
    for (const std::string& cell : row.cells) {
      if (!IsValidText(cell))
        return InvalidTextError(fmt::format("line {}", LineAt(text, row.begin)), cell);
    }
  }
  std::span<const SampleRow> rows = std::span(sample.rows).subspan(first);
  CsvLayout layout{.dialect = sample.dialect,
                   .header_line = LineAt(text, rows[0].begin),
                   .body_offset = rows[0].end};
  if (first > 0 && text.substr(rows[0].begin).starts_with("{\""))
    return Error(reason::kMalformedFile, "JSON starts on line {}; delete the lines above it",
                 layout.header_line);
  const std::optional<bool> has_header = options.header ? options.header
                                         : has_row_names || rows[0].cells.size() < sample.width
                                             ? true
                                             : IsHeaderRow(rows, fields);
  if (!has_header) {
    return Error(reason::kMalformedFile,
                 "line {} could be a header or a row of data; say which with `options.header=true` "
                 "or `options.header=false`",
                 layout.header_line);
  }
  layout.has_header = *has_header;
  if (first > 0) {
    layout.warnings.push_back(
        {"TITLE_SKIPPED",
         fmt::format("line {} was taken as the {}, and {} above it as a title", layout.header_line,
                     layout.has_header ? "header" : "first row", Quote(sample.rows[0].cells[0]))});
  }
  if (layout.has_header) {
    layout.names = rows[0].cells;
    if (has_row_names) layout.names.insert(layout.names.begin(), "");
    FITD_RETURN_IF_ERROR(NameColumns(rows, sample.width, layout));
    // Numbers that name columns may well recur as data.
    if (!options.reads_every_row && layout.names.size() > 1 &&
        !std::ranges::all_of(rows[0].cells, IsNumber))
      layout.header_text = WithoutLineEnd(text.substr(rows[0].begin, rows[0].end - rows[0].begin));
    rows = options.reads_every_row ? rows.subspan(1) : SkipUnitsRows(text, rows.subspan(1), layout);
  } else {
    FITD_RETURN_IF_ERROR(NumberColumns(rows[0], options, fields, layout));
  }
  for (const SampleRow& row : rows) {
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
