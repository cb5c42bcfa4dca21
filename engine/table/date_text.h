// Dates and times as people write them. docs/data.md lists the spellings.
#pragma once

#include <optional>
#include <string_view>

#include "engine/table/table.h"

namespace fitd {

// Seconds since 1970 in UTC, which is also what a time without an offset is taken to be. Without an
// `order`, a date such as 03/04/2025 has no value.
std::optional<double> ParseDate(std::string_view text, DateOrder order);

// IsMissingMarker(), or what pandas writes for a missing date.
bool IsMissingDateMarker(std::string_view text);

// ParseDate(); or a Unix time in seconds; or kMissing for an empty cell or a missing-value marker.
std::optional<double> ParseDateOrMissing(std::string_view text, DateOrder order);

// Whether a number is a Unix time in seconds. The range, 1973 to 2286, leaves out milliseconds, a
// spreadsheet's count of days, and 20250403.
inline bool IsUnixTime(double number) { return number >= 1e8 && number < 1e10; }

// Finds a column's order from those of its dates that only one order can read.
class DateOrderVote {
 public:
  // Returns whether `text` is a date in some order.
  bool Add(std::string_view text);

  DateOrder order() const;

 private:
  size_t day_first_ = 0;
  size_t month_first_ = 0;
};

// "dmy", "mdy" or "auto", and back. Any other name is kUnknown.
std::string_view NameOf(DateOrder order);
DateOrder DateOrderNamed(std::string_view name);

// A cell of a column of numbers or dates, or else the refusal of it. `place` is such as "line 12".
std::optional<double> ParseCell(std::string_view cell, const Field& field);
absl::Status BadCellError(std::string_view place, const Field& field, std::string_view cell);

}  // namespace fitd
