#include <algorithm>

#include "engine/table/dataset.h"
#include "engine/table/number_text.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

// With no more levels than this, numbers beside a recurring word are a scale such as 1, 2, 3, "4+".
constexpr size_t kFewLevels = 12;

struct Tally {
  size_t levels = 0;
  size_t rows = 0;

  void Add(size_t count) {
    ++levels;
    rows += count;
  }
};

}  // namespace

InferredColumn InferColumn(std::string name, Column strings, char decimal_mark) {
  const std::vector<size_t> counts = CountLevels(strings, Rows::All(strings.codes.size())).counts;
  Tally numbers;
  Tally dressed;  // Numbers with units or thousands separators.
  Tally words;
  bool has_codes = false;
  std::string_view first_stray;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string_view level = strings.levels[code];
    if (ParseNumber(level, decimal_mark)) {
      has_codes = has_codes || HasLeadingZero(level);
      numbers.Add(counts[code]);
    } else if (!IsGapWord(level)) {
      (LooksLikeNumber(level) ? dressed : words).Add(counts[code]);
      if (first_stray.empty()) first_stray = level;
    }
  }

  InferredColumn column{std::move(name), ColumnType::kCategory, strings};
  if (has_codes) return column;
  if (first_stray.empty()) {
    column.type = ColumnType::kNumber;
    column.values = *ParseLevels(strings, column.name, decimal_mark);
    return column;
  }
  const size_t numeric_rows = numbers.rows + dressed.rows;
  const bool many_values = numbers.levels + dressed.levels > kFewLevels;
  if (numeric_rows <= words.rows && !(many_values && words.levels <= 3)) return column;
  column.stray_value = first_stray;
  const bool slips = words.rows <= 2;
  if (slips || (many_values && (words.levels <= 3 || 10 * words.rows <= numeric_rows))) {
    column.type = ColumnType::kNumber;
  }
  return column;
}

absl::StatusOr<Column> ParseLevels(const Column& strings, std::string_view column,
                                   char decimal_mark) {
  std::vector<double> values(strings.levels.size());
  for (size_t code = 0; code < values.size(); ++code) {
    const std::optional<double> value = ParseNumberOrGap(strings.levels[code], decimal_mark);
    if (!value) {
      const auto row = std::find(strings.codes.begin(), strings.codes.end(), code);
      return NotANumberError(fmt::format("row {}", row - strings.codes.begin() + 1), column,
                             strings.levels[code]);
    }
    values[code] = *value;
  }
  std::vector<double> numbers;
  numbers.reserve(strings.codes.size());
  for (const int32_t code : strings.codes)
    numbers.push_back(code == kGapCode ? kGap : values[code]);
  return NumberColumn(std::move(numbers));
}

}  // namespace fitd
