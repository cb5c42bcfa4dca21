#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>
#include <string>
#include <vector>

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

inline constexpr int32_t kUnseenCode = -2;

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
  // for 3). Else kUnseenCode.
  int32_t Find(std::string_view category, bool is_number = false) const;

  // Find() for each category of `column`. Those that `rows` lack may be left at kUnseenCode.
  std::vector<int32_t> FindAll(const Column& column, Rows rows) const;

 private:
  void Add(const std::string& spelling, int32_t id);

  bool keep_case_ = false;
  absl::flat_hash_map<std::string, int32_t> exact_;
  absl::flat_hash_map<std::string, int32_t> folded_;
  absl::flat_hash_map<double, int32_t> numbers_;
};

}  // namespace fitd
