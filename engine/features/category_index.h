#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

inline constexpr int32_t kUnseenCode = -2;
// The name of the category that stands for missing values.
inline constexpr std::string_view kMissingCategory = "(missing)";

// Whether `spellings` have both truth values, and otherwise only missing-value markers.
bool AreBooleans(const StringList& spellings);

// Finds known categories or labels again in new rows.
class CategoryIndex {
 public:
  // `spellings[i]` stands for `ids[i]`, which is 0 or more.
  CategoryIndex(std::span<const std::string> spellings, std::span<const int32_t> ids,
                bool keep_case);
  // Each label stands for its position.
  explicit CategoryIndex(std::span<const std::string> labels);

  // The id of the same text; else of the only category that differs just in spelling; else of the
  // only one that is the same number, where the spelling carries no meaning (`is_number`, or 3.0
  // for 3), or the only code that it would be with its leading zeros; else, if all categories are
  // booleans, of the one with the same truth value. Else kUnseenCode.
  int32_t Find(std::string_view category, bool is_number = false) const;

  // Find() for each category of `column`. Those that `rows` lack may be left at kUnseenCode.
  std::vector<int32_t> FindAll(const Column& column, Rows rows) const;
  void FindAll(const Column& column, Rows rows, std::vector<int32_t>& ids) const;

  // Those that it was given, in no order.
  std::vector<std::string> Spellings() const;
  // One more than the highest id.
  size_t id_count() const { return id_count_; }

 private:
  void Add(const std::string& spelling, int32_t id);

  bool keep_case_ = false;
  bool are_booleans_ = true;
  size_t id_count_ = 0;
  absl::flat_hash_map<bool, int32_t> booleans_;
  absl::flat_hash_map<std::string, int32_t> exact_;
  absl::flat_hash_map<std::string, int32_t> folded_;
  absl::flat_hash_map<double, int32_t> numbers_;
};

}  // namespace fitd
