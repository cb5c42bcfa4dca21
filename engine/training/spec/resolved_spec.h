// Checks a spec against a table's column names and types. It needs no rows, so the server can
// refuse most mistakes before it queues a job.
#pragma once

#include <memory>
#include <set>

#include "engine/features/column_options.h"
#include "engine/learners/all_learners.h"
#include "engine/runtime/steps.h"
#include "engine/training/spec/automl_spec.h"
#include "fitd/v1/spec.pb.h"

namespace fitd {

inline constexpr char kDefaultLearner[] = "gradient_boosting";

struct ResolvedSpec {
  v1::Spec spec;  // With the learner filled in, and columns spelled as the table spells them.
  // With `automl`, the default learner, from which the search starts, with the traits of the
  // search.
  ConfiguredLearner learner;
  std::optional<AutoMlOptions> automl;
  std::vector<std::pair<const StepSpec*, Params>> steps;
  std::vector<Field> targets;
  std::vector<ResolvedColumn> inputs;  // In the table's order.
  std::optional<Field> time;
  std::set<std::string> named;  // Columns that the user listed as features or gave options.

  // How the columns are to be encoded: for the first step that cares, or else for the learner.
  FeatureNeeds needs() const;
  bool reads_sequences() const { return needs().sequences; }
};

// Inherited column options have had their effect in an earlier version, and are not asked for one.
enum class Preprocessing { kFitted, kInherited };

absl::StatusOr<ResolvedSpec> ResolveSpec(const v1::Spec& spec, std::span<const Field> columns,
                                         Preprocessing preprocessing = Preprocessing::kFitted);

// Refuses a task that the learner cannot do with these targets.
absl::Status CheckTask(const ResolvedSpec& resolved, Task task);

}  // namespace fitd
