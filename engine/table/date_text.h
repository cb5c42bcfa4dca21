// Dates and times as people write them. docs/data.md lists the spellings.
#pragma once

#include <bitset>
#include <optional>
#include <string_view>

#include "engine/table/table.h"

namespace fitd {

// Seconds since 1970 in UTC, which is also what a time without an offset is taken to be. Without a
// date order, a date such as 03/04/2025 has no value.
std::optional<double> ParseDate(std::string_view text, const ColumnFormat& format);

// The instant that a number stands for in a column of dates: a Unix time in seconds, from 1973 to
// 2286, or in milliseconds, or a date such as 20250403. The ranges leave out a spreadsheet's count
// of days.
std::optional<double> DateOfNumber(double number, Notation notation);

// IsMissingMarker(), or what pandas and databases write for a missing date.
bool IsMissingDateMarker(std::string_view text);

// Finds the format of a column of dates from those of its cells that have only one reading.
class DateFormatVote {
 public:
  // Returns whether `text` is a date in some format.
  bool Add(std::string_view text);

  // Whether every date so far could be a season instead, such as 2011-12.
  bool may_be_seasons() const { return may_be_seasons_; }
  // Two-digit years are taken to form one run, which ends at most ten years after `this_year`.
  ColumnFormat Conclude(int this_year) const;

 private:
  size_t day_first_ = 0;
  size_t month_first_ = 0;
  std::bitset<100> short_years_;
  bool may_be_seasons_ = true;
};

// "dmy", "mdy" or "auto", and back. Any other name is kUnknown.
std::string_view NameOf(DateOrder order);
DateOrder DateOrderNamed(std::string_view name);

}  // namespace fitd
