// What the formats of files have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/base/warning.h"
#include "engine/table/table.h"

namespace fitd {

inline constexpr size_t kMaxRowBytes = size_t{16} << 20;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

// What becomes of a CSV file's rows that have no value in any cell. Prediction keeps those that
// stand before a row with a value, so that its output lines up with the file.
enum class EmptyRows { kSkip, kKeep };

// What the user said about a file. A zero is left to detection, or to the fields' formats.
struct ReadOptions {
  char separator = 0;
  char decimal_mark = 0;
  std::string encoding;  // Empty for UTF-8.
  DateOrder date_order = DateOrder::kUnknown;

  // It overrides what was inferred or stored.
  ColumnFormat named_format() const { return {date_order, decimal_mark, decimal_mark != 0}; }
};

// Reads known fields from a file's UTF-8 text, as it arrives.
class RowParser {
 public:
  virtual ~RowParser() = default;
  // Parses the complete rows at the start of `text`, and leaves the rest in it. A table without
  // rows may have no columns either.
  virtual absl::StatusOr<Table> Parse(std::string_view& text, bool last) = 0;
  virtual std::vector<Warning> warnings() const { return {}; }
};

}  // namespace fitd
