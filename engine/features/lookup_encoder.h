// Gives each category of a column one or more numbers: the core of ordinal and target encoding.
#pragma once

#include "engine/features/fill_and_scale.h"
#include "engine/features/training_categories.h"

namespace fitd {

struct LookupRule {
  CategoryIds categories;
  // One of each for every feature.
  std::vector<std::string> suffixes;  // What follows the column's name in the feature's.
  std::vector<Scaling> scalings;
  std::vector<double>
      neutral;  // For a missing value or an unseen category; kMissing leaves it to the learner.
  std::vector<double> values;  // For each id, the number of each feature, before scaling.
  bool indicator = false;
};

// Where a bound column has `worked_out` numbers, they stand for those of the rule.
std::unique_ptr<const ColumnEncoder> MakeLookupEncoder(LookupRule rule);

// Reads what such an encoder saved.
absl::StatusOr<LookupRule> LoadLookupRule(const ArchiveReader& in);

}  // namespace fitd
