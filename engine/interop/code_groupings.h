#pragma once

#include <map>

#include "engine/features/imported_encoder.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

// A column may have any number of category codes, and a feature of fitd's at most kMaxCategories.
// So codes that no split tells apart share a class; and where that leaves too many, further splits
// get a further feature.
class CodeGroupings {
 public:
  // Returns the grouping in which a split that sends `codes` right can be written. They are
  // distinct.
  size_t Admit(std::span<const int32_t> codes);

  // Once all splits have been admitted.
  CategorySet ClassesOf(size_t grouping, std::span<const int32_t> codes) const;
  std::vector<CodeClasses> Tables() const;

 private:
  struct Grouping {
    std::map<int32_t, uint8_t> class_of;
    std::vector<size_t> sizes = {SIZE_MAX};  // Class 0 has every other code.
  };
  std::vector<Grouping> groupings_;
};

}  // namespace fitd
