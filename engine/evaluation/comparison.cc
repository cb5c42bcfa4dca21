#include "engine/evaluation/comparison.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/evaluator.h"
#include "engine/evaluation/metrics.h"
#include "engine/evaluation/predictions.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// With fewer, the mean difference is too far from normal for a t test.
constexpr size_t kFewestRows = 30;

// What both versions are judged by: the loss that the candidate was trained for, with its class
// weights. A rival's quantile counts too, since its callers rely on it.
struct Criterion {
  RowLoss kind;
  const OutputSpec* quantile_of;
  const OutputSpec* weights_of;

  static Criterion For(const OutputSpec& model, const OutputSpec& incumbent) {
    if (model.classifies()) {
      const bool by_log = model.has_probabilities && incumbent.has_probabilities;
      return {by_log ? RowLoss::kLog : RowLoss::kMistake, &model, &model};
    }
    const OutputSpec& judge = model.loss.predicts_quantile() ? model : incumbent;
    return {judge.loss.kind, &judge, &model};
  }

  // `own` as if it had been trained for this. The versions may have different labels.
  OutputSpec ApplyTo(OutputSpec own) const {
    own.loss = quantile_of->loss;
    own.class_weights.clear();
    if (weights_of->class_weights.empty()) return own;
    const CategoryIndex labels(weights_of->labels);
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
                                 const Criterion& criterion, RowReader read, Deadline deadline) {
  const bool is_density = pipeline.output_spec.task == Task::kDensity;
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  FITD_ASSIGN_OR_RETURN(const Table table, read(is_density ? pipeline.inputs : evaluator.fields()));
  FITD_ASSIGN_OR_RETURN(const Labels all, is_density ? Labels() : evaluator.ReadGroundTruth(table));
  FITD_RETURN_IF_ERROR(evaluator.CheckLabels());
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (is_density || all.IsKnown(row)) known.push_back(row);
  }
  Labels ground_truth;
  ground_truth.Append(all, Rows::Ascending(known));
  const OutputSpec output_spec = criterion.ApplyTo(pipeline.output_spec);
  if (of_baseline) {
    return Scored{
        WeightedLosses(criterion.kind, output_spec, ground_truth,
                       Predictions::Constant(WithClassWeights(pipeline.baseline, output_spec)))};
  }
  Scored scored;
  for (const SeenRows& seen : pipeline.seen_rows)
    scored.seen = std::min(scored.seen + seen.FractionIn(table, all, known), 1.0);
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(known), nullptr, deadline));
  if (is_density) {
    for (size_t row = 0; row < known.size(); ++row)
      scored.losses.push_back(-scores[(row + 1) * output_spec.outputs() - 1]);
    return scored;
  }
  if (criterion.kind == RowLoss::kLog)
    ChangeClassWeights(pipeline.output_spec.class_weights, output_spec.class_weights, scores);
  scored.losses = WeightedLosses(criterion.kind, output_spec, ground_truth,
                                 Predictions::Of(scores, output_spec.outputs()));
  return scored;
}

absl::Status CheckComparable(const Pipeline& model, const Pipeline* incumbent) {
  const OutputSpec& output_spec = model.output_spec;
  if (incumbent != nullptr && (incumbent->output_spec.task != output_spec.task ||
                               incumbent->output_spec.targets != output_spec.targets)) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one is for {} of {}, and the other for {} of {}",
                 NameOf(output_spec.task), QuoteAll(output_spec.targets),
                 NameOf(incumbent->output_spec.task), QuoteAll(incumbent->output_spec.targets));
  }
  if (incumbent != nullptr && output_spec.loss.predicts_quantile() &&
      incumbent->output_spec.loss.predicts_quantile() &&
      output_spec.loss.quantile != incumbent->output_spec.loss.quantile) {
    return Error(reason::kInvalidRequest,
                 "the versions cannot be compared: one predicts the {}, and the other the {}",
                 StatisticOf(output_spec), StatisticOf(incumbent->output_spec));
  }
  if (IsSupervised(output_spec.task)) return absl::OkStatus();
  if (output_spec.task == Task::kDensity && incumbent != nullptr &&
      std::ranges::is_permutation(model.inputs, incumbent->inputs, {}, &Field::name,
                                  &Field::name)) {
    return absl::OkStatus();
  }
  return Error(reason::kInvalidRequest,
               "only classifiers, regressors, and two densities of the same columns can be "
               "compared row by row");
}

}  // namespace

absl::StatusOr<Comparison> Compare(const Pipeline& model, const Pipeline* incumbent, RowReader read,
                                   Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckComparable(model, incumbent));
  const Pipeline& other = incumbent == nullptr ? model : *incumbent;
  const Criterion criterion = Criterion::For(model.output_spec, other.output_spec);
  FITD_ASSIGN_OR_RETURN(const Scored candidate, ScoreRows(model, false, criterion, read, deadline));
  FITD_ASSIGN_OR_RETURN(const Scored present,
                        ScoreRows(other, incumbent == nullptr, criterion, read, deadline));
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
  const bool is_density = model.output_spec.task == Task::kDensity;
  const auto score_of = [&](std::span<const double> losses) {
    return is_density ? Mean::Of(losses).value
                      : MetricValue(criterion.kind, model.output_spec, losses);
  };
  v1::Comparison comparison;
  comparison.set_metric(is_density ? "negative_log_likelihood"
                                   : MetricOf(criterion.kind, model.output_spec));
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
