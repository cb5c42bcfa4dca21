// Numbers with something around them: $1,200, 48 kg, 13.8%, (650.00) and 14:35. All take trimmed
// text.
#pragma once

#include <optional>
#include <string_view>

#include "engine/table/column_format.h"

namespace fitd {

struct Quantity {
  std::string_view number;  // May have a sign of its own.
  std::string_view unit;    // A currency on either side, or what follows the number. May be empty.
  bool is_negated = false;  // By a minus before the currency, or as in accounting.
  bool is_accounting = false;  // In brackets, or with a minus after it.

  // Whether `number` is one, with either decimal mark.
  bool has_number() const;
};

// Cuts a cell into its parts. One that has no such form is all `number`.
Quantity SplitQuantity(std::string_view text);

bool IsCurrency(std::string_view unit);

// A time of day or a duration, such as 14:35, 2:30 PM, 1:02:03.5 or 3 days 01:00:00.
struct ClockTime {
  double first = 0;  // The first of its two or three parts.
  int parts = 0;
  bool has_fraction = false;
  double seconds = 0;       // With two parts: as if they were hours and minutes.
  bool is_certain = false;  // Whether those cannot be minutes and seconds.

  double Seconds(Notation notation) const {
    return !is_certain && (has_fraction || notation == Notation::kMinutesFirst) ? seconds / 60
                                                                                : seconds;
  }
};
std::optional<ClockTime> ParseClockTime(std::string_view text);

// A number in any way that `format` allows.
std::optional<double> ParseQuantity(std::string_view text, const ColumnFormat& format);

}  // namespace fitd
