// Verdicts for the tasks whose predictions cannot be compared with a target row by row.
#pragma once

#include <cmath>

#include "engine/evaluation/model_selection.h"
#include "fitd/v1/diagnosis.pb.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// A metric of the holdout, for which higher is better, against a baseline.
struct MetricTest {
  std::string metric;
  std::string_view baseline_name;
  std::optional<double> baseline;  // By default, the holdout's.
  double least_useful = -HUGE_VAL;
  std::string_view without_targets;  // Advice for a model that has no labels to be measured by.
};
v1::Diagnosis DiagnoseByMetric(const HoldoutFit& fit, const v1::Evaluation& holdout,
                               const MetricTest& test);

// The model's own losses (AuxiliaryOutput::kLosses), on training rows and on held-out rows.
struct LossTest {
  std::string metric;
  bool has_true_zero = true;  // Whether the ratio of two losses has a meaning.
  // If set, why the model is of little use even if its losses are low, and what to try.
  std::string weakness;
  std::string remedy;
};
v1::Diagnosis DiagnoseByLosses(const HoldoutFit& fit, const LossTest& test);

}  // namespace fitd
