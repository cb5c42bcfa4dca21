#include <algorithm>

#include "engine/table/arrays.h"
#include "engine/table/dataset.h"
#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

// With no more categories than this, numbers beside a recurring word are a scale such as 1, 2, 3,
// "4+".
constexpr size_t kFewCategories = 12;

struct CellCounter {
  size_t categories = 0;
  size_t rows = 0;

  void Add(size_t count) {
    ++categories;
    rows += count;
  }
};

// Each of these returns whether the column is of its type, and if so makes it that.

bool InferNumbers(std::span<const size_t> counts, InferredColumn& column) {
  const ColumnFormat format = column.format.Or({.decimal_mark = '.'});
  CellCounter numbers;
  CellCounter dressed;  // Numbers with units or thousands separators.
  CellCounter words;
  std::string_view first_stray;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string_view category = column.values.categories[code];
    // Only whole numbers leave the decimal mark open.
    if (column.format.decimal_mark == 0 && !IsPlainInteger(category) && !IsMissingMarker(category))
      column.format = format;
    if (ParseFormattedNumber(category, format)) {
      if (HasLeadingZero(category)) return false;
      numbers.Add(counts[code]);
    } else if (!IsMissingMarker(category)) {
      (LooksLikeNumber(category) ? dressed : words).Add(counts[code]);
      if (first_stray.empty()) first_stray = category;
    }
  }
  if (first_stray.empty()) {
    column.type = ColumnType::kNumber;
    column.values = *ParseCategories(column.values, column.field());
    return true;
  }
  const size_t numeric_rows = numbers.rows + dressed.rows;
  const bool many_values = numbers.categories + dressed.categories > kFewCategories;
  if (numeric_rows <= words.rows && !(many_values && words.categories <= 3)) return false;
  column.stray_value = first_stray;
  const bool slips = words.rows <= 2;
  if (slips || (many_values && (words.categories <= 3 || 10 * words.rows <= numeric_rows))) {
    column.type = ColumnType::kNumber;
  }
  return column.type == ColumnType::kNumber;
}

bool InferDates(std::span<const size_t> counts, InferredColumn& column) {
  DateOrderVote vote;
  CellCounter dates;
  CellCounter others;
  std::string_view first_stray;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string_view category = column.values.categories[code];
    if (vote.Add(category)) {
      dates.Add(counts[code]);
    } else if (!IsMissingDateMarker(category)) {
      others.Add(counts[code]);
      if (first_stray.empty()) first_stray = category;
      if (others.categories > 3 && 10 * others.rows > column.values.codes.size()) return false;
    }
  }
  if (dates.rows <= others.rows && dates.categories <= kFewCategories) return false;
  column.type = ColumnType::kDatetime;
  column.format = column.format.Or({vote.order()});
  column.stray_value = first_stray;
  // If some cell is bad or ambiguous, the strings stay, and using them as dates names its line.
  if (auto instants = ParseCategories(column.values, column.field()); instants.ok()) {
    column.values = *std::move(instants);
  }
  return true;
}

// Three bytes stand for a character of the scripts that use no spaces, and two of those for a word.
double CountWords(std::string_view text) {
  const auto wide = std::count_if(text.begin(), text.end(), [](unsigned char c) {
    return c >= 0xE0 && c <= 0xE9 && c != 0xE2;
  });
  const auto spaces =
      std::count_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\n'; });
  return std::max(1.0 + spaces, wide / 2.0);
}

// Several words in a cell, and cells that seldom repeat.
bool IsText(const Column& column) {
  constexpr size_t kSampleCategories = 1000;
  constexpr size_t kTooManyCategories = 255;
  const size_t categories = column.categories.size();
  const size_t filled =
      column.codes.size() - std::count(column.codes.begin(), column.codes.end(), kMissingCode);
  const size_t sample = std::min(categories, kSampleCategories);
  double words = 0;
  for (size_t i = 0; i < sample; ++i)
    words += CountWords(column.categories[i * categories / sample]) / sample;
  if (categories <= kFewCategories) return categories == filled && categories > 1 && words >= 4;
  return words >= 3 && (10 * categories >= 3 * filled || categories > kTooManyCategories);
}

}  // namespace

bool InferArrays(InferredColumn& column) {
  const StringList& categories = column.values.categories;
  for (size_t code = 0; code < categories.size(); ++code) {
    if (!LooksLikeArray(categories[code])) return false;
  }
  column.type = ColumnType::kArray;
  // If some cell is bad, the strings stay, and using them as arrays names its row.
  if (auto arrays = ParseArrays(column.values, column.name); arrays.ok())
    column.values = *std::move(arrays);
  return true;
}

InferredColumn InferColumn(std::string name, Column strings, const ColumnFormat& known) {
  const SpillVector<size_t> counts =
      CountCategories(strings, Rows::All(strings.codes.size())).counts;
  InferredColumn column{.name = std::move(name),
                        .type = ColumnType::kCategory,
                        .values = std::move(strings),
                        .format = known};
  // A few that recur, such as "[0, 10]", are more likely the names of ranges.
  const bool varied =
      counts.size() > kFewCategories || (!counts.empty() && std::ranges::max(counts) == 1);
  if (varied && InferArrays(column)) return column;
  if (!InferNumbers(counts, column) && column.stray_value.empty() && !InferDates(counts, column) &&
      IsText(column.values)) {
    column.type = ColumnType::kText;
  }
  return column;
}

absl::StatusOr<Column> ParseCategories(const Column& strings, const Field& field) {
  SpillVector<double> values(strings.categories.size());
  for (size_t code = 0; code < values.size(); ++code) {
    const std::optional<double> value = ParseCell(strings.categories[code], field);
    if (!value) {
      const auto row = std::find(strings.codes.begin(), strings.codes.end(), code);
      return BadCellError(fmt::format("row {}", row - strings.codes.begin() + 1), field,
                          strings.categories[code]);
    }
    values[code] = *value;
  }
  SpillVector<double> numbers;
  numbers.reserve(strings.codes.size());
  for (const int32_t code : strings.codes)
    numbers.push_back(code == kMissingCode ? kMissing : values[code]);
  return NumberColumn(std::move(numbers));
}

}  // namespace fitd
