#include "engine/evaluation/comparison.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/answers.h"
#include "engine/evaluation/evaluator.h"
#include "engine/evaluation/metrics.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// With fewer, the mean difference is too far from normal for a t test.
constexpr size_t kFewestRows = 30;

// What both versions are judged by: the loss that the candidate was trained for, with its class
// weights. A rival's quantile counts too, since its callers rely on it.
struct Yardstick {
  RowLoss kind;
  const Outcome* quantile_of;
  const Outcome* weights_of;

  static Yardstick For(const Outcome& model, const Outcome& rival) {
    if (model.classifies()) {
      const bool by_log = model.has_probabilities && rival.has_probabilities;
      return {by_log ? RowLoss::kLog : RowLoss::kMistake, &model, &model};
    }
    const Outcome& judge = model.loss.predicts_quantile() ? model : rival;
    return {judge.loss.kind, &judge, &model};
  }

  // `own` as if it had been trained for this. The versions may have different labels.
  Outcome ApplyTo(Outcome own) const {
    own.loss = quantile_of->loss;
    own.class_weights.clear();
    if (weights_of->class_weights.empty()) return own;
    const LevelIndex labels(weights_of->labels);
    for (const std::string& label : own.labels) {
      const int32_t id = labels.Find(label);
      own.class_weights.push_back(id < 0 ? 1 : weights_of->class_weights[id]);
    }
    return own;
  }
};

struct Scored {
  std::vector<double> losses;
  double seen = 0;
};

absl::StatusOr<Scored> ScoreRows(const Pipeline& pipeline, bool of_baseline,
                                 const Yardstick& yardstick, RowReader read, Deadline deadline) {
  const bool is_density = pipeline.outcome.task == Task::kDensity;
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  FITD_ASSIGN_OR_RETURN(const Table table, read(is_density ? pipeline.inputs : evaluator.fields()));
  FITD_ASSIGN_OR_RETURN(const Truth all, is_density ? Truth() : evaluator.ReadTruth(table));
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (is_density || all.IsKnown(row)) known.push_back(row);
  }
  Truth truth;
  truth.Append(all, Rows::Ascending(known));
  const Outcome outcome = yardstick.ApplyTo(pipeline.outcome);
  if (of_baseline) {
    return Scored{WeightedLosses(yardstick.kind, outcome, truth,
                                 Answers::Constant(WithClassWeights(pipeline.baseline, outcome)))};
  }
  Scored scored;
  for (const SeenRows& seen : pipeline.seen_rows)
    scored.seen = std::min(scored.seen + seen.FractionIn(table, all, known), 1.0);
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(known), nullptr, deadline));
  if (is_density) {
    for (size_t row = 0; row < known.size(); ++row)
      scored.losses.push_back(-scores[(row + 1) * outcome.outputs() - 1]);
    return scored;
  }
  if (yardstick.kind == RowLoss::kLog)
    ChangeClassWeights(pipeline.outcome.class_weights, outcome.class_weights, scores);
  scored.losses =
      WeightedLosses(yardstick.kind, outcome, truth, Answers::Of(scores, outcome.outputs()));
  return scored;
}

absl::Status CheckComparable(const Pipeline& model, const Pipeline* rival) {
  const Outcome& outcome = model.outcome;
  if (rival != nullptr &&
      (rival->outcome.task != outcome.task || rival->outcome.targets != outcome.targets)) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one is for {} of {}, and the other for {} of {}",
                 NameOf(outcome.task), QuoteAll(outcome.targets), NameOf(rival->outcome.task),
                 QuoteAll(rival->outcome.targets));
  }
  if (rival != nullptr && outcome.loss.predicts_quantile() &&
      rival->outcome.loss.predicts_quantile() &&
      outcome.loss.quantile != rival->outcome.loss.quantile) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one predicts the {}, and the other the {}",
                 StatisticOf(outcome), StatisticOf(rival->outcome));
  }
  if (IsSupervised(outcome.task)) return absl::OkStatus();
  if (outcome.task == Task::kDensity && rival != nullptr &&
      std::ranges::is_permutation(model.inputs, rival->inputs, {}, &Field::name, &Field::name)) {
    return absl::OkStatus();
  }
  return Error(reason::kInvalidRequest,
               "only classifiers, regressors, and two densities of the same columns can be "
               "compared row by row");
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Pipeline& model, const Pipeline* rival, RowReader read,
                                   Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckComparable(model, rival));
  const Pipeline& other = rival == nullptr ? model : *rival;
  const Yardstick yardstick = Yardstick::For(model.outcome, other.outcome);
  FITD_ASSIGN_OR_RETURN(const Scored candidate, ScoreRows(model, false, yardstick, read, deadline));
  FITD_ASSIGN_OR_RETURN(const Scored present,
                        ScoreRows(other, rival == nullptr, yardstick, read, deadline));
  const std::vector<double>& own = candidate.losses;
  std::vector<double> gains = present.losses;
  if (own.size() != gains.size()) {
    return Error(reason::kUnsuitableData,
                 "the versions differ on which rows have a target; leave out those with NA");
  }
  if (own.size() < kFewestRows) {
    return Error(reason::kUnsuitableData,
                 "a comparison needs at least {} rows with a target, not {}", kFewestRows,
                 own.size());
  }
  const bool is_density = model.outcome.task == Task::kDensity;
  const auto score_of = [&](std::span<const double> losses) {
    return is_density ? Mean::Of(losses).value : MetricValue(yardstick.kind, model.outcome, losses);
  };
  v1::Comparison comparison;
  comparison.set_metric(is_density ? "negative_log_likelihood"
                                   : MetricOf(yardstick.kind, model.outcome));
  comparison.set_rows(own.size());
  comparison.set_candidate_score(score_of(own));
  comparison.set_present_score(score_of(gains));
  // Rounding alone must not set a model apart from its equal.
  const double least_error = 1e-9 * std::abs(Mean::Of(gains).value) + 1e-300;
  std::ranges::transform(gains, own, gains.begin(), std::minus());
  const Mean gain = Mean::Of(gains);
  const double statistic = gain.value / std::max(gain.std_error(), least_error);
  if (!std::isfinite(statistic))
    return Error(reason::kUnsuitableData, "the errors are too large to compare");
  const double tail = TwoSidedPValue(statistic, static_cast<double>(gain.count - 1)) / 2;
  comparison.set_p_value(statistic > 0 ? tail : 1 - tail);
  return Comparison{comparison, candidate.seen, present.seen};
}

}  // namespace fitd
