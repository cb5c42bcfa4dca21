#include "engine/evaluation/metrics/decision.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"

namespace fitd {

absl::Status CheckDecision(const OutputSpec& output_spec, const v1::DecisionOptions& decision) {
  const bool given = decision.has_threshold() || decision.has_false_positive_cost() ||
                     decision.has_false_negative_cost();
  if (given && (!output_spec.classifies() || output_spec.labels.size() != 2)) {
    return Error(reason::kInvalidRequest,
                 "a threshold and costs are for two classes, but {}; leave them out",
                 output_spec.classifies()
                     ? "the model has " + QuoteAll(output_spec.labels)
                     : fmt::format("the task is {}", NameOf(output_spec.task)));
  }
  if (decision.has_threshold() && !output_spec.has_probabilities) {
    return Error(reason::kInvalidRequest, "a threshold is a probability, and {}", kNoProbabilities);
  }
  return CheckDecisionRanges(decision);
}

absl::Status CheckDecisionRanges(const v1::DecisionOptions& decision) {
  if (!(decision.threshold() >= 0 && decision.threshold() <= 1)) {
    return Error(reason::kInvalidRequest, "the threshold must be from 0 to 1, not {}",
                 decision.threshold());
  }
  for (const double cost : {decision.false_positive_cost(), decision.false_negative_cost()}) {
    if (!(cost >= 0) || std::isinf(cost)) {
      return Error(reason::kInvalidRequest, "a cost must be finite and 0 or more, not {}", cost);
    }
  }
  return absl::OkStatus();
}

OutputSpec WithThreshold(OutputSpec output_spec, const v1::DecisionOptions& decision) {
  if (decision.has_threshold()) output_spec.threshold = decision.threshold();
  return output_spec;
}

std::optional<Costs> Costs::Of(const v1::DecisionOptions& decision) {
  if (!decision.has_false_positive_cost() && !decision.has_false_negative_cost()) return {};
  return Costs{decision.has_false_positive_cost() ? decision.false_positive_cost() : 1,
               decision.has_false_negative_cost() ? decision.false_negative_cost() : 1};
}

double CheapestThreshold(const RankedScores& scores, const Costs& costs) {
  const double larger = std::max(costs.false_positive, costs.false_negative);
  if (larger == 0) return 0.5;
  const double alarm = costs.false_positive / larger;
  const double miss = costs.false_negative / larger;
  const double ideal = alarm / (alarm + miss);
  std::pair best(HUGE_VAL, HUGE_VAL);  // The cost, and the distance from the ideal.
  double threshold = ideal;
  // Every threshold above `below`, up to above.score, predicts as `above` does.
  Cut above{.score = 1};
  const auto consider = [&](double below) {
    if (below >= above.score) return;
    double own = ideal > below && ideal <= above.score
                     ? ideal
                     : std::midpoint(std::max(below, 0.0), above.score);
    if (own <= below) own = above.score;
    const std::pair merit(alarm * static_cast<double>(above.negatives) +
                              miss * static_cast<double>(scores.positives.size() - above.positives),
                          std::abs(own - ideal));
    if (merit >= best) return;
    best = merit;
    threshold = own;
  };
  for (const Cut& cut : CutsOf(scores)) {
    consider(cut.score);
    above = cut;
  }
  consider(-1);
  return std::clamp(threshold, 0.0, 1.0);
}

}  // namespace fitd
