#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "engine/table/table.h"

namespace fitd {

// Gives each distinct string a code, in order of first appearance.
class CategoryBuilder {
 public:
  // The code of `level`, or kGapCode if it is empty.
  int32_t Intern(std::string_view level);

  StringList levels() const { return {text_, ends_}; }

  // The column whose rows have `codes`.
  Column Build(std::vector<int32_t> codes) &&;

 private:
  absl::flat_hash_map<std::string, int32_t> codes_;
  std::string text_;
  std::vector<uint64_t> ends_;
};

// The same numbers as a category, spelled by FormatNumber().
Column NumbersAsCategory(std::span<const double> numbers);

}  // namespace fitd
