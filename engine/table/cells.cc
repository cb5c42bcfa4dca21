#include "engine/table/cells.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"

namespace fitd {
namespace {

constexpr std::string_view kDeclareIt =
    "correct it, or if it stands for a missing value, train with the column's option missing=VALUE";

std::string NumberProblem(std::string_view cell, const ColumnFormat& format) {
  if (IsInfinity(cell))
    return fmt::format("is not a number; numbers must be finite, so {}", kDeclareIt);
  const Quantity quantity = SplitQuantity(cell);
  const bool fits_point = ParseWrittenNumber(quantity.number, '.').has_value();
  const bool fits_comma = ParseWrittenNumber(quantity.number, ',').has_value();
  if (!fits_point && !fits_comma) return fmt::format("is not a number; {}", kDeclareIt);
  if (!quantity.unit.empty() && quantity.unit != format.unit) {
    return format.unit.empty() ? fmt::format(
                                     "has a unit, unlike the column; if all its numbers are in "
                                     "that unit, train with its option unit=UNIT, or else {}",
                                     kDeclareIt)
                               : fmt::format("has another unit than the column's {}; {}",
                                             Quote(format.unit), kDeclareIt);
  }
  const std::string_view manner =
      format.decimal_mark == 0     ? ""
      : format.decimal_mark == ',' ? " as the column writes them, with a decimal comma"
      : format.digit_grouping
          ? " as the column writes them, with a decimal point"
          : " as the column writes them, with a decimal point and no grouped digits";
  return fmt::format(
      "is not a number{}; {}", manner,
      fits_point && fits_comma ? "say how the file writes numbers: `options.decimal_mark=.` for "
                                 "1,250.5, or , for 1.250,5"
      : fits_point ? "if the file's decimal mark is a point, say so with `options.decimal_mark=.`"
                   : "if the file's decimal mark is a comma, say so with `options.decimal_mark=,`");
}

std::string DateProblem(std::string_view cell, DateOrder order) {
  if (!DateFormatVote().Add(cell))
    return fmt::format("is not a date such as 2025-04-03 or 2025-04-03T14:30:00Z; {}", kDeclareIt);
  if (order == DateOrder::kUnknown) {
    return "could have its day or its month first; write it as 2025-04-03, or say which with "
           "`options.date_order=dmy` or `options.date_order=mdy`, or in training with the "
           "column's option date_order";
  }
  return fmt::format(
      "has its day and month in another order than the column, whose {} comes first; write it as "
      "2025-04-03, or name the file's order with `options.date_order={}`",
      order == DateOrder::kDayFirst ? "day" : "month",
      order == DateOrder::kDayFirst ? "mdy" : "dmy");
}

}  // namespace

std::optional<double> ParseCell(std::string_view cell, ColumnType type,
                                const ColumnFormat& format) {
  if (cell.empty() || std::ranges::count(format.missing, cell) > 0) return kMissing;
  if (type == ColumnType::kDatetime) {
    if (const std::optional<double> instant = ParseDate(cell, format)) return instant;
    if (IsMissingDateMarker(cell)) return kMissing;
    const std::optional<double> number = ParseNumber(cell);
    return number ? DateOfNumber(*number, format.notation) : std::nullopt;
  }
  if (const std::optional<double> value = ParseQuantity(cell, format)) return value;
  // A spreadsheet may leave the currency or unit beside a missing value.
  const Quantity quantity = SplitQuantity(cell);
  const bool is_missing = IsMissingMarker(cell) || cell == format.unit ||
                          (quantity.unit == format.unit && IsMissingMarker(quantity.number));
  return is_missing ? std::optional(kMissing) : std::nullopt;
}

absl::Status BadCellError(std::string_view place, const Field& field, std::string_view cell) {
  return Error(reason::kMalformedValue, "{}, column {}: {} {}", place, Quote(field.name),
               Quote(cell),
               field.type == ColumnType::kDatetime ? DateProblem(cell, field.format.date_order)
                                                   : NumberProblem(cell, field.format));
}

}  // namespace fitd
