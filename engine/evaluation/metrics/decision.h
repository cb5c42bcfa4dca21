// Thresholds and costs, which turn the probabilities of two classes into predictions.
#pragma once

#include "engine/base/status.h"
#include "engine/evaluation/metrics/ranking.h"
#include "fitd/v1/spec.pb.h"

namespace fitd {

// Refuses a threshold or costs that are out of range, or that do not suit the model.
absl::Status CheckDecision(const OutputSpec& output_spec, const v1::DecisionOptions& decision);
// The part of that which needs no model.
absl::Status CheckDecisionRanges(const v1::DecisionOptions& decision);

// `output_spec`, with the decision's threshold if it has one.
OutputSpec WithThreshold(OutputSpec output_spec, const v1::DecisionOptions& decision);

struct Costs {
  double false_positive;
  double false_negative;

  // Empty if neither is given.
  static std::optional<Costs> Of(const v1::DecisionOptions& decision);
};

// The threshold that costs least on these probabilities of the positive class. Of equally good ones
// it is the nearest to c_fp / (c_fp + c_fn), which is the best for true probabilities.
double CheapestThreshold(const RankedScores& scores, const Costs& costs);

// The threshold for the decision's least precision or recall, or else for its costs.
absl::StatusOr<double> ChooseThreshold(const RankedScores& scores,
                                       const v1::DecisionOptions& decision);

}  // namespace fitd
