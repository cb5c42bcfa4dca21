// docs/evaluation/metrics.md defines each metric. They agree with scikit-learn's.
#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// `out` has the number of rows. Without `ranks` it leaves out the metrics that need sorting.
void MeasureClasses(const OutputSpec& output_spec, const Labels& ground_truth,
                    const Predictions& predictions, const v1::DecisionOptions& decision, bool ranks,
                    v1::Evaluation& out);

// The names of the precision and the lift in the top percentages of the rows.
std::vector<std::string> TopMetrics(const v1::DecisionOptions& decision);

}  // namespace fitd
