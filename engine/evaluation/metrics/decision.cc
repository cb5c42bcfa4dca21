#include "engine/evaluation/metrics/decision.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/base/wording.h"

namespace fitd {
namespace {

// Halfway from a cut down to the next.
double ThresholdBelow(std::span<const Cut> cuts, size_t cut) {
  const double below = cut + 1 < cuts.size() ? cuts[cut + 1].score : 0;
  const double middle = std::midpoint(below, cuts[cut].score);
  return std::clamp(middle > below ? middle : cuts[cut].score, 0.0, 1.0);
}

// A few rows at the very top can be right by luck. So one more false positive is counted, unless
// the cut has most of the positives.
absl::StatusOr<double> ThresholdForPrecision(const RankedScores& scores, double least) {
  const SpillVector<Cut> cuts = CutsOf(scores);
  double highest = 0;
  for (size_t i = cuts.size(); i-- > 0;) {
    const Cut& cut = cuts[i];
    const size_t doubt = 2 * cut.positives >= scores.positives.size() ? 0 : 1;
    const double precision = static_cast<double>(cut.positives) /
                             static_cast<double>(cut.positives + cut.negatives + doubt);
    if (precision < least) {
      highest = std::max(highest, precision);
      continue;
    }
    // Negatives at the bottom would only lower the precision.
    while (i > 0 && cuts[i - 1].positives == cut.positives) --i;
    return ThresholdBelow(cuts, i);
  }
  return Error(reason::kUnsuitableData,
               "no threshold reaches `spec.decision.min_precision={}` on out-of-fold predictions; "
               "the highest precision is {:.3g}",
               least, std::floor(1000 * highest) / 1000);
}

// A new positive row is as likely to take any rank among these as any other.
double ThresholdForRecall(const RankedScores& scores, double least) {
  const SpillVector<Cut> cuts = CutsOf(scores);
  const size_t count = scores.positives.size();
  const size_t needed =
      std::min(count, static_cast<size_t>(std::ceil(least * static_cast<double>(count + 1))));
  return ThresholdBelow(cuts,
                        std::ranges::lower_bound(cuts, needed, {}, &Cut::positives) - cuts.begin());
}

}  // namespace

absl::Status CheckDecision(const OutputSpec& output_spec, const v1::DecisionOptions& decision) {
  const bool given = decision.has_threshold() || decision.has_false_positive_cost() ||
                     decision.has_false_negative_cost() || decision.has_min_precision() ||
                     decision.has_min_recall();
  const bool is_binary = output_spec.classifies() && output_spec.labels.size() == 2;
  if (decision.calibrate() && !output_spec.classifies()) {
    return Error(reason::kInvalidRequest,
                 "`spec.decision.calibrate` is for classification, not for {}; leave it out",
                 NameOf(output_spec.task));
  }
  if (decision.has_top_percent() && !is_binary)
    return Error(reason::kInvalidRequest,
                 "`spec.decision.top_percent` is for two classes; leave it out");
  if (given && !is_binary) {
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
  if (std::ranges::count(std::array{decision.has_threshold(), decision.has_min_precision(),
                                    decision.has_min_recall()},
                         true) > 1) {
    return Error(reason::kInvalidRequest,
                 "give only one of `spec.decision.threshold`, `spec.decision.min_precision` and "
                 "`spec.decision.min_recall`");
  }
  for (const auto& [given, value, most, field] :
       {std::tuple(decision.has_min_precision(), decision.min_precision(), 1,
                   "`spec.decision.min_precision`"),
        {decision.has_min_recall(), decision.min_recall(), 1, "`spec.decision.min_recall`"},
        {decision.has_top_percent(), decision.top_percent(), 100, "`spec.decision.top_percent`"}}) {
    if (given && !(value > 0 && value <= most))
      return Error(reason::kInvalidRequest, "{} must be above 0 and at most {}, not {}", field,
                   most, value);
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

absl::StatusOr<double> ChooseThreshold(const RankedScores& scores,
                                       const v1::DecisionOptions& decision) {
  if (decision.has_min_precision()) return ThresholdForPrecision(scores, decision.min_precision());
  if (decision.has_min_recall()) return ThresholdForRecall(scores, decision.min_recall());
  return CheapestThreshold(scores, Costs::Of(decision).value_or(Costs{1, 1}));
}

}  // namespace fitd
