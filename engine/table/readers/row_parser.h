// What the formats of files have in common.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/table/table_source.h"

namespace fitd {

inline constexpr size_t kMaxRowBytes = size_t{16} << 20;
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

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
