#pragma once

#include "engine/evaluation/model_selection.h"
#include "engine/evaluation/splits/folds.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

struct FoldResult {
  std::vector<double> scores;  // Of the rows that it held out; empty past the first repeat.
  bool has_probabilities = true;
  std::optional<double> threshold;
  std::vector<Warning> warnings;
  v1::Evaluation evaluation;  // Empty for pooled folds.
};

// Fits and scores the plan's spec on each fold of a cross-validation. Pooled folds may come as one.
absl::StatusOr<std::vector<FoldResult>> RunFolds(const TrainingPlan& plan, const Folds& folds,
                                                 ModelSelector select, const WorkContext& context);

}  // namespace fitd
