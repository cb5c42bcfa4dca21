// Numbers as people write them in cells. All take trimmed text.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "engine/base/status.h"
#include "engine/table/column_format.h"

namespace fitd {

// The nearest double, if `text` is a finite number and nothing else.
std::optional<double> ParseNumber(std::string_view text, char decimal_mark = '.');

// Whether `text` is one of the words that mean a missing value among numbers, such as NA.
bool IsMissingMarker(std::string_view text);

bool IsInfinity(std::string_view text);

// ParseNumber(), where the other mark, a space or an apostrophe may also group thousands.
std::optional<double> ParseWrittenNumber(std::string_view text, char decimal_mark);

// A number with the decimal mark and grouping of `format`, and nothing around it. Where the mark is
// open, 1.250 is read with a point, and any other cell if it has just one reading.
std::optional<double> ParseBareNumber(std::string_view text, const ColumnFormat& format);

// True for true, t, yes, y and 1 in any letter case, and false for their opposites.
std::optional<bool> ParseBoolean(std::string_view text);

// Whether `mark` could be the decimal mark of `text` or group its thousands, as in 1.250.
bool HasTwoReadings(std::string_view text, char mark);

// Whether a number is written like a code, such as 007.
inline bool HasLeadingZero(std::string_view number) {
  // One test for both characters: a branch on the first alone is a coin toss for numbers near 1.
  if (number.size() < 2) return false;
  const unsigned pair =
      static_cast<unsigned char>(number[0]) << 8 | static_cast<unsigned char>(number[1]);
  return pair - ('0' << 8 | '0') <= 9;
}

// Whether FormatNumber() gives exactly this text back for its value, because it is a short integer.
bool IsPlainInteger(std::string_view text);

// The shortest text that parses back to `value`; integers have no exponent or decimal point.
std::string FormatNumber(double value);

}  // namespace fitd
