// LightGBM's Python package lists the categories of each column of pandas's type "category", in the
// columns' order, but not which columns those are. They need not be the categorical features: an
// ordered category is split as a number, and a column of integers can be declared categorical.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace fitd {

// What the file says of a feature's training values.
struct RecordedRange {
  bool is_categorical = false;
  bool is_known = false;  // A constant feature has no range.
  double min = 0;
  double max = 0;
};

// The column of each list of categories; or nothing if the ranges leave doubt.
std::optional<std::vector<size_t>> MatchCategories(std::span<const std::vector<std::string>> lists,
                                                   std::span<const RecordedRange> features);

}  // namespace fitd
