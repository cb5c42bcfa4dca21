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

// A part that no cell has decided is left open. A cell is then accepted if it has only one reading.
struct ColumnFormat {
  DateOrder date_order = DateOrder::kUnknown;  // How to read a date such as 03/04/2025.
  char decimal_mark = 0;                       // '.', ',' or, while it is open, 0.
  bool digit_grouping = false;  // The other mark, a space or an apostrophe may group thousands.
  bool booleans = false;        // Among numbers, true is 1 and false is 0.

  // This format, with what it leaves open taken from `fallback`.
  ColumnFormat Or(const ColumnFormat& fallback) const {
    const ColumnFormat& numbers = decimal_mark != 0 ? *this : fallback;
    return {date_order != DateOrder::kUnknown ? date_order : fallback.date_order,
            numbers.decimal_mark, numbers.digit_grouping, booleans || fallback.booleans};
  }

  bool operator==(const ColumnFormat&) const = default;
};

// One array for each part, whose name starts with `prefix`. A part that has no array is left open.
void SaveFormats(std::span<const ColumnFormat> formats, const std::string& prefix,
                 ArchiveWriter out);
absl::StatusOr<std::vector<ColumnFormat>> LoadFormats(const ArchiveReader& in,
                                                      const std::string& prefix, size_t count);

}  // namespace fitd
