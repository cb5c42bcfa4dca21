// How the cells of a column are written. Training infers it from all of them and the model stores
// it, so that later each cell can be read without looking at any other.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/base/archive.h"

namespace fitd {

// Stored by number.
enum class DateOrder : uint8_t { kUnknown = 0, kDayFirst = 1, kMonthFirst = 2 };

constexpr bool IsKnown(DateOrder order) { return order <= DateOrder::kMonthFirst; }

// How a value is written where digits alone would not say. Stored by number.
enum class Notation : uint8_t {
  kPlain = 0,
  kHoursFirst = 1,    // A time of day or a duration, read as seconds: 14:35 has hours and minutes.
  kMinutesFirst = 2,  // The same, but 14:35 has minutes and seconds.
  kDateDigits = 3,    // Dates that are written as numbers: 20250403, or Unix seconds.
  kUnixMilliseconds = 4  // Dates of any year, as data frames and browsers write them.
};

// As the API spells them.
inline constexpr std::string_view kNotationNames[] = {"", "h:mm", "m:ss", "date_digits",
                                                      "unix_milliseconds"};

// A part that no cell has decided is left open. A cell is then accepted if it has only one reading.
struct ColumnFormat {
  DateOrder date_order = DateOrder::kUnknown;  // How to read a date such as 03/04/2025.
  char decimal_mark = 0;                       // '.', ',' or, while it is open, 0.
  bool digit_grouping = false;  // The other mark, a space or an apostrophe may group thousands.
  bool booleans = false;        // Among numbers, true and yes are 1, and false and no are 0.
  Notation notation = Notation::kPlain;
  int16_t last_year =
      0;  // Two-digit years lie in the century that ends here; while it is open, in 2068.
  std::string unit;                  // A currency, unit or percent sign that a number may carry.
  std::vector<std::string> missing;  // Further cells that stand for a missing value.

  // This format, with what it leaves open taken from `fallback`.
  ColumnFormat Or(const ColumnFormat& fallback) const;
  bool operator==(const ColumnFormat&) const = default;
};

// One array for each part, whose name starts with `prefix`. A part that has no array is left open.
void SaveFormats(std::span<const ColumnFormat> formats, const std::string& prefix,
                 ArchiveWriter out);
absl::StatusOr<std::vector<ColumnFormat>> LoadFormats(const ArchiveReader& in,
                                                      const std::string& prefix, size_t count);

}  // namespace fitd
