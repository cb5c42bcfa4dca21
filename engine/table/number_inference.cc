#include "engine/table/number_inference.h"

#include <algorithm>
#include <map>

#include "engine/table/cells.h"
#include "engine/table/conversion.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"

namespace fitd {
namespace {

// The unit that most of the rows have. Words after a few numbers, as in 4G and 5G, name categories.
std::string CommonUnit(const StringList& cells, std::span<const size_t> counts) {
  std::map<std::string_view, CellCounter> units;
  size_t rows = 0;
  for (size_t code = 0; code < counts.size() && units.size() <= kFewCategories; ++code) {
    if (IsMissingMarker(cells[code])) continue;
    rows += counts[code];
    const Quantity quantity = SplitQuantity(cells[code]);
    if (!quantity.unit.empty() && quantity.has_number()) units[quantity.unit].Add(counts[code]);
  }
  if (units.size() > kFewCategories) return "";
  for (const auto& [unit, own] : units) {
    // Free items often have no currency.
    if (units.size() == 1 && IsCurrency(unit) && own.distinct > 2) return std::string(unit);
    if (2 * own.rows > rows && (own.distinct > kFewCategories || unit == "%" || IsCurrency(unit)))
      return std::string(unit);
  }
  return "";
}

// kPlain unless most rows are clock times, and of many different ones.
Notation ClockNotation(const StringList& cells, std::span<const size_t> counts) {
  CellCounter times;
  size_t others = 0;
  bool has_three_parts = false;
  bool passes_a_day = false;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::optional<ClockTime> time = ParseClockTime(cells[code]);
    if (!time) {
      others += IsMissingMarker(cells[code]) ? 0 : counts[code];
      continue;
    }
    times.Add(counts[code]);
    has_three_parts |= time->parts == 3;
    passes_a_day |= time->parts == 2 && time->first > 24;
  }
  if (times.distinct <= kFewCategories || times.rows <= others) return Notation::kPlain;
  // Race times go from 59:30 to 1:02:03.
  return has_three_parts && passes_a_day ? Notation::kMinutesFirst : Notation::kHoursFirst;
}

// What a column's cells are under one format.
struct Census {
  CellCounter numbers;
  CellCounter near_misses;  // Numbers in another format.
  CellCounter words;
  std::string_view first_stray;
  std::string_view first_in_other_unit;
  bool has_signless = false;  // A number that is not written as in accounting.
  bool has_accounting = false;
  bool has_leading_zero = false;
  bool has_decimals = false;
  std::optional<size_t> decimals;  // Of every number, or 0 if they differ.

  void Add(std::string_view cell, size_t rows, const ColumnFormat& format) {
    const std::optional<double> value = ParseCell(cell, ColumnType::kNumber, format);
    if (value && std::isnan(*value)) return;
    const Quantity quantity = SplitQuantity(cell);
    const bool is_quantity = value || quantity.has_number();
    // Beside 12k or 5%, a bare 900 or 0.05 may be in either unit.
    const bool lacks_unit = quantity.unit.empty() && value != 0.0 && !IsCurrency(format.unit);
    if (is_quantity && !format.unit.empty() && quantity.unit != format.unit &&
        (lacks_unit || !quantity.unit.empty()) && first_in_other_unit.empty()) {
      first_in_other_unit = cell;
    }
    if (!value) {
      const bool is_near = IsInfinity(cell) ||
                           (is_quantity && (quantity.unit.empty() || quantity.unit == format.unit ||
                                            quantity.unit == "%" || IsCurrency(quantity.unit)));
      (is_near ? near_misses : words).Add(rows);
      if (first_stray.empty()) first_stray = cell;
      return;
    }
    numbers.Add(rows);
    (quantity.is_accounting ? has_accounting : has_signless) = true;
    if (format.notation != Notation::kPlain) return;
    has_leading_zero |= HasLeadingZero(quantity.number);
    const size_t mark = quantity.number.rfind(format.decimal_mark);
    const size_t own = mark == std::string_view::npos ? 0 : quantity.number.size() - mark - 1;
    has_decimals |= own > 0;
    decimals = decimals.value_or(own) == own ? own : 0;
  }

  // Zeros in front mark codes such as 007, unless many numbers are padded to one width, as 07.25
  // is. Brackets and trailing minuses may mark footnotes or ranges.
  bool AreCodes() const {
    const bool are_few = numbers.distinct <= kFewCategories;
    return (has_leading_zero && (are_few || decimals == 0U)) ||
           (has_accounting && (!has_signless || (are_few && !has_decimals)));
  }
};

}  // namespace

bool InferNumbers(std::span<const size_t> counts, InferredColumn& column) {
  const StringList& cells = column.values.categories;
  ColumnFormat format = column.format.Or({.decimal_mark = '.'});
  format.unit = CommonUnit(cells, counts);
  if (format.unit.empty()) format.notation = ClockNotation(cells, counts);
  Census census;
  bool are_whole = true;
  for (size_t code = 0; code < counts.size(); ++code) {
    census.Add(cells[code], counts[code], format);
    are_whole = are_whole && (IsPlainInteger(cells[code]) || IsMissingMarker(cells[code]));
  }
  // Only whole numbers leave the decimal mark open.
  if (!are_whole) column.format = format;
  if (census.AreCodes()) return false;
  column.stray_value = census.first_in_other_unit;
  if (!column.stray_value.empty()) return false;
  if (census.first_stray.empty()) {
    column.type = ColumnType::kNumber;
    column.values = *Converted(column.field(), column.values);
    return true;
  }
  const CellCounter& words = census.words;
  const size_t numeric_rows = census.numbers.rows + census.near_misses.rows;
  const bool many_values = census.numbers.distinct + census.near_misses.distinct > kFewCategories;
  if (numeric_rows <= words.rows && !(many_values && words.distinct <= 3)) return false;
  column.stray_value = census.first_stray;
  const bool slips = words.rows <= 2;
  if (slips || (many_values && (words.distinct <= 3 || 10 * words.rows <= numeric_rows)))
    column.type = ColumnType::kNumber;
  return column.type == ColumnType::kNumber;
}

}  // namespace fitd
