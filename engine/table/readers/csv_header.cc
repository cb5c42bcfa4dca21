#include "engine/table/readers/csv_header.h"

#include <algorithm>
#include <set>

#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"

namespace fitd {
namespace {

// Other than in a repeated header.
bool Recurs(std::span<const SampleRow> rows, size_t column) {
  return std::ranges::any_of(rows.subspan(1), [&](const SampleRow& row) {
    return column < row.cells.size() && row.cells[column] == rows[0].cells[column] &&
           row.cells != rows[0].cells;
  });
}

bool HasFewValues(std::span<const SampleRow> rows, size_t column) {
  std::set<std::string_view> distinct;
  for (const SampleRow& row : rows) {
    if (column < row.cells.size()) distinct.insert(row.cells[column]);
  }
  return 5 * distinct.size() <= rows.size();
}

// Years, positions, wavelengths or dates, as the columns of a wide table are named.
bool AreAxisLabels(std::span<const std::string_view> cells) {
  std::vector<double> numbers;
  std::vector<double> dates;
  for (const std::string_view cell : cells) {
    if (const auto number = ParseNumber(cell)) numbers.push_back(*number);
    if (const auto date = ParseDate(cell, {DateOrder::kMonthFirst})) dates.push_back(*date);
  }
  // Years may also count down.
  if (numbers.size() > 1 && numbers.back() >= 1900 && numbers[0] <= 2100 && numbers[0] > numbers[1])
    std::ranges::reverse(numbers);
  const std::vector<double>& axis = dates.size() == cells.size() ? dates : numbers;
  if (axis.size() < std::max<size_t>(cells.size(), 2) ||
      std::ranges::adjacent_find(axis, std::greater_equal()) != axis.end())
    return false;
  const double step = axis[1] - axis[0];
  // Rows of data seldom rise over eight columns either.
  if (axis.size() >= 8 || (&axis == &dates && axis.size() >= 4)) return true;
  return (axis.size() > 2 || step == 1) &&
         std::ranges::adjacent_find(axis, [&](double a, double b) {
           return std::abs(b - a - step) > 1e-6 * step;
         }) == axis.end();
}

bool IsNumberedColumn(const Field& field) {
  return field.is_optional ||
         (field.name.starts_with("column_") &&
          IsPlainInteger(std::string_view(field.name).substr(std::size("column_") - 1)));
}

}  // namespace

std::optional<bool> IsHeaderRow(std::span<const SampleRow> rows, std::span<const Field> fields) {
  const std::vector<std::string>& cells = rows[0].cells;
  const std::span<const SampleRow> below = rows.subspan(1);
  if (!fields.empty()) {
    if (FindColumns(cells, fields).ok() || !std::ranges::all_of(fields, IsNumberedColumn))
      return true;
    return false;
  }
  std::vector<std::string_view> values;
  std::vector<size_t> words;
  for (size_t i = 0; i < cells.size(); ++i) {
    if (cells[i].empty() || IsMissingMarker(cells[i])) continue;
    if (IsValueCell(cells[i])) {
      values.emplace_back(cells[i]);
    } else if (HoldsValueCells(below, i)) {
      return true;
    } else {
      words.push_back(i);
    }
  }
  const auto recurs = [&](size_t column) { return Recurs(rows, column); };
  if (values.empty()) return words.size() < 2 || !std::ranges::all_of(words, recurs);
  if (std::ranges::any_of(words, recurs)) return false;
  if (AreAxisLabels(values) ||
      std::ranges::any_of(words, [&](size_t column) { return HasFewValues(below, column); }))
    return true;
  // Whole numbers beside words, as in "name,2020", may be either.
  if (words.empty() || !std::ranges::all_of(values, IsPlainInteger)) return false;
  return std::nullopt;
}

bool IsUnitsRow(std::span<const SampleRow> rows) {
  constexpr size_t kMaxUnitBytes = 24;
  const std::vector<std::string>& cells = rows[0].cells;
  if (cells.size() < 2 || std::ranges::any_of(cells, IsValueCell)) return false;
  std::set<std::string_view> units;
  bool has_marked_unit = false;
  for (size_t i = 0; i < cells.size(); ++i) {
    const std::string& cell = cells[i];
    if (cell.empty() || IsMissingMarker(cell)) continue;
    if (!HoldsValueCells(rows.subspan(1), i)) {
      if (Recurs(rows, i) || cell.size() > kMaxUnitBytes) return false;
      continue;
    }
    if (cell.size() > kMaxUnitBytes || SplitQuantity(cell).has_number()) return false;
    units.insert(cell);
    has_marked_unit |= IsCurrency(cell) || cell.find_first_of("[(/%") != std::string::npos ||
                       cell.find("°") != std::string::npos;
  }
  // One word alone, such as "unknown", is more likely a stray cell.
  return units.size() > 1 || has_marked_unit;
}

bool IsHeaderOverRowNames(std::string_view text, std::span<const SampleRow> rows) {
  const size_t width = rows[0].cells.size() + 1;
  std::set<std::string_view> names;
  bool are_counted = true;
  bool are_quoted = width > 2;  // Else the header may be a title.
  bool fill_last = false;
  for (const SampleRow& row : rows.subspan(1)) {
    if (row.cells.size() != width || !names.insert(row.cells[0]).second) return false;
    are_counted &= row.cells[0] == std::to_string(names.size());
    are_quoted &= text[row.begin] == '"';
    fill_last |= !row.cells.back().empty();
  }
  // One column of 1,5 and 2,5 must not pass for row names and numbers.
  return fill_last &&
         (are_quoted || (are_counted && (names.size() > 10 || text[rows[1].begin] == '"')));
}

}  // namespace fitd
