#include "engine/table/readers/csv_sample.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"
#include "engine/table/readers/csv_layout.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// How much of a file's start decides its layout.
constexpr size_t kSampleRows = 1000;
constexpr size_t kSampleBytes = size_t{256} << 10;
// The sample goes on past kSampleBytes until it has this many.
constexpr size_t kFewestSampleRows = 4;

constexpr char kNoSeparator = '\x1F';  // ASCII's unit separator, which no typed text holds.

absl::StatusOr<CsvSample> TakeSample(std::string_view text, size_t start, bool whole,
                                     CsvDialect dialect) {
  CsvSample sample{dialect};
  CsvCursor cursor(text, start, dialect, 2, whole);
  std::map<size_t, size_t> widths;
  while (sample.rows.size() - sample.comments < kSampleRows &&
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
    const std::string_view line = Trim(text.substr(row.begin, row.end - row.begin));
    if (sample.comments == sample.rows.size() &&
        (line == "#" || line.starts_with("# ") || line.starts_with("##"))) {
      ++sample.comments;
      if (row.cells.size() > 1 && row.cells[0] == "#" && dialect.separator == ' ')
        row.cells.erase(row.cells.begin());
      sample.rows.push_back(std::move(row));
      continue;
    }
    const size_t agreeing = ++widths[row.cells.size()];
    // A title is narrower than the rows, so of two equally common widths the greater counts.
    if (std::pair(agreeing, row.cells.size()) > std::pair(sample.agreeing, sample.width)) {
      std::tie(sample.agreeing, sample.width) = std::pair(agreeing, row.cells.size());
    }
    sample.rows.push_back(std::move(row));
  }
  sample.stray_quotes = cursor.stray_quotes();
  return sample;
}

// Backslashes count as escapes where that makes more rows alike, or leaves fewer stray quotes.
absl::StatusOr<CsvSample> SampleWith(std::string_view text, size_t start, bool whole,
                                     char separator) {
  FITD_ASSIGN_OR_RETURN(CsvSample plain, TakeSample(text, start, whole, {separator}));
  const bool is_regular = plain.cut_short.ok() && plain.stray_quotes == 0;
  const size_t sampled =
      plain.cut_short.ok() && !plain.rows.empty() ? plain.rows.back().end : kSampleBytes;
  if (is_regular ||
      text.substr(0, std::min(sampled, kSampleBytes)).find("\\\"") == std::string_view::npos)
    return plain;
  FITD_ASSIGN_OR_RETURN(CsvSample escaped,
                        TakeSample(text, start, whole, {separator, /*backslash_escapes=*/true}));
  const auto merit = [](const CsvSample& sample) {
    return std::pair(sample.agreeing, ~sample.stray_quotes);
  };
  return merit(escaped) > merit(plain) ? escaped : plain;
}

// Spaces also stand within the cells of one column, so they need rows that are all alike, and
// numbers.
bool IsSeparatedBySpaces(const CsvSample& sample) {
  const std::span<const SampleRow> rows = std::span(sample.rows).subspan(sample.comments);
  if (sample.width < 2 || 10 * (sample.agreeing + 1) < 9 * rows.size()) return false;
  const auto body = rows.subspan(rows.size() > 1 ? 1 : 0);
  const bool is_one_quantity =
      sample.width == 2 && body.size() > 1 && std::ranges::all_of(body, [&](const SampleRow& row) {
        return row.cells.back() == body[0].cells.back();
      });
  for (size_t column = 0; column < sample.width && !is_one_quantity; ++column) {
    if (HoldsValueCells(body, column)) return true;
  }
  return false;
}

// Training drops those, so they must not become part of a category afterwards.
bool HasOnlyTrailingSeparators(const CsvSample& sample) {
  const auto is_split = [](const SampleRow& row) { return row.cells.size() > 1; };
  const auto has_second_value = [](const SampleRow& row) {
    return row.cells.size() > 1 &&
           !std::all_of(row.cells.begin() + 1, row.cells.end(), std::mem_fn(&std::string::empty));
  };
  return std::ranges::any_of(sample.rows, is_split) &&
         std::ranges::none_of(sample.rows, has_second_value);
}

bool HasAlignedNumbers(const std::string& cell) {
  const size_t gap = cell.find("  ");
  return gap != std::string::npos && ParseNumber(cell.substr(0, cell.find(' '))) &&
         ParseNumber(cell.substr(cell.rfind(' ') + 1));
}

}  // namespace

absl::StatusOr<CsvSample> SampleCsvText(std::string_view text, bool whole, char given,
                                        std::span<const Field> fields) {
  const size_t start = text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0;
  if (given != 0) return SampleWith(text, start, whole, given);
  FITD_ASSIGN_OR_RETURN(CsvSample best, SampleWith(text, start, whole, ','));
  const bool names_only_field = !best.rows.empty() && !fields.empty() &&
                                best.rows[0].cells.size() == 1 &&
                                FindColumns(best.rows[0].cells, fields).ok();
  const auto merit = [](const CsvSample& sample) {
    return sample.width > 1 ? std::pair(sample.agreeing, sample.width) : std::pair(0UL, 0UL);
  };
  for (const char separator : {'|', ';', '\t'}) {
    FITD_ASSIGN_OR_RETURN(CsvSample sample, SampleWith(text, start, whole, separator));
    // Commas also stand inside cells, so they lose a tie.
    if (sample.width > 1 && merit(sample) >= merit(best)) best = std::move(sample);
  }
  // The header of a model's only column is no title, whatever the rows hold.
  if (names_only_field && HasOnlyTrailingSeparators(best)) return best;
  if (names_only_field)
    return SampleWith(text, start, whole, HoldsNumbers(fields[0].type) ? ',' : kNoSeparator);
  // Some tables have spaces between their numbers, and a tab only before a last column of words.
  const bool has_lone_tab = best.dialect.separator == '\t' && best.width == 2 &&
                            HasAlignedNumbers(best.rows[best.comments].cells[0]);
  if (best.width > 1 && !has_lone_tab) return best;
  FITD_ASSIGN_OR_RETURN(CsvSample spaced, SampleWith(text, start, whole, ' '));
  const bool has_fields = !fields.empty() && spaced.width > 1 &&
                          FindColumns(spaced.rows[spaced.comments].cells, fields).ok();
  return has_fields || IsSeparatedBySpaces(spaced) ? spaced : best;
}

bool IsValueCell(std::string_view cell) {
  const Quantity quantity = SplitQuantity(cell);
  const bool is_amount = quantity.unit.empty() || quantity.unit == "%" || IsCurrency(quantity.unit);
  return (is_amount && quantity.has_number()) || DateFormatVote().Add(cell) || ParseClockTime(cell);
}

bool HoldsValueCells(std::span<const SampleRow> rows, size_t column) {
  size_t values = 0;
  size_t others = 0;
  for (const SampleRow& row : rows.first(std::min<size_t>(rows.size(), 100))) {
    if (column >= row.cells.size() || row.cells[column].empty() ||
        IsMissingMarker(row.cells[column]))
      continue;
    ++(IsValueCell(row.cells[column]) ? values : others);
  }
  return values > 2 * others;
}

}  // namespace fitd
