// The categories that a column's training rows have, whatever they are encoded as.
#pragma once

#include "engine/features/category_index.h"
#include "engine/features/column_encoder.h"

namespace fitd {

// Among more categories than this, the rare ones are pooled.
inline constexpr size_t kMaxUnpooledCategories = 64;
// A category with fewer training rows is rare.
inline constexpr size_t kRareRows = 5;

// The spellings that mean one category, the most frequent first.
struct Category {
  std::vector<std::string> spellings;
  size_t rows = 0;
  bool imputes = false;

  const std::string& name() const { return spellings.front(); }
};

// Whether categories that differ only in letter case stay apart.
bool KeepsCase(const EncoderInput& input);

// The categories of the training rows, the most frequent first. The options `case` and `impute`
// apply.
std::vector<Category> GatherCategories(const EncoderInput& input);

std::vector<Warning> SpellingWarnings(const std::string& column,
                                      std::span<const Category> categories);

// Those, and one if keeping only the first `kept` categories apart loses much.
std::vector<Warning> PoolingWarnings(const std::string& column,
                                     std::span<const Category> categories, size_t kept);

// Which id each cell of a categorical column stands for.
struct CategoryIds {
  std::vector<std::string> spellings;
  std::vector<int32_t> ids;  // Of each spelling.
  int32_t missing_id = kMissingCode;
  bool keep_case = false;

  void Add(const Category& category, int32_t id);
  CategoryIndex Index() const { return {spellings, ids, keep_case}; }

  // The id of a row of a column that Index() has bound; below 0 if it has none.
  auto Reader(const BoundColumn& bound) const {
    return [codes = bound.column->codes.data(), known = bound.ids.data(),
            missing_value = missing_id](size_t row) {
      return codes[row] == kMissingCode ? missing_value : known[codes[row]];
    };
  }

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<CategoryIds> Load(const ArchiveReader& in, size_t id_count);
};

}  // namespace fitd
