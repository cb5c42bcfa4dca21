#include "engine/evaluation/comparison.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/answers.h"
#include "engine/evaluation/evaluator.h"
#include "engine/math/distributions.h"

namespace fitd {
namespace {

// With fewer, the mean difference is too far from normal for a t test.
constexpr size_t kFewestRows = 30;

absl::StatusOr<std::vector<double>> LossesOf(const Pipeline& pipeline, bool of_baseline,
                                             RowLoss loss, RowReader read, Deadline deadline) {
  if (pipeline.outcome.task == Task::kDensity) {
    FITD_ASSIGN_OR_RETURN(const Table table, read(pipeline.inputs));
    FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                          pipeline.Score(table, Rows::All(table.rows), nullptr, deadline));
    std::vector<double> losses(table.rows);
    for (size_t row = 0; row < table.rows; ++row)
      losses[row] = -scores[(row + 1) * pipeline.outcome.outputs() - 1];
    return losses;
  }
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  FITD_ASSIGN_OR_RETURN(const Table table, read(evaluator.fields()));
  FITD_ASSIGN_OR_RETURN(const Truth all, evaluator.ReadTruth(table));
  std::vector<RowIndex> known;
  for (RowIndex row = 0; row < table.rows; ++row) {
    if (all.IsKnown(row)) known.push_back(row);
  }
  Truth truth;
  truth.Append(all, Rows::Ascending(known));
  if (of_baseline)
    return RowLosses(loss, pipeline.outcome, truth, Answers::Constant(pipeline.baseline));
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(known), nullptr, deadline));
  return RowLosses(loss, pipeline.outcome, truth, Answers::Of(scores, pipeline.outcome.outputs()));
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

absl::StatusOr<v1::Comparison> Compare(const Pipeline& model, const Pipeline* rival, RowReader read,
                                       Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckComparable(model, rival));
  const Pipeline& other = rival == nullptr ? model : *rival;
  const RowLoss loss = !model.outcome.classifies() ? RowLoss::kSquared
                       : model.outcome.has_probabilities && other.outcome.has_probabilities
                           ? RowLoss::kLog
                           : RowLoss::kMistake;
  FITD_ASSIGN_OR_RETURN(const std::vector<double> own,
                        LossesOf(model, false, loss, read, deadline));
  FITD_ASSIGN_OR_RETURN(std::vector<double> gains,
                        LossesOf(other, rival == nullptr, loss, read, deadline));
  if (own.size() != gains.size()) {
    return Error(reason::kUnsuitableData,
                 "the versions differ on which rows have a target; leave out those with NA");
  }
  if (own.size() < kFewestRows) {
    return Error(reason::kUnsuitableData,
                 "a comparison needs at least {} rows with a target, not {}", kFewestRows,
                 own.size());
  }
  const bool is_rmse = model.outcome.task == Task::kRegression;
  const auto score_of = [&](std::span<const double> losses) {
    return is_rmse ? std::sqrt(Mean::Of(losses).value) : Mean::Of(losses).value;
  };
  v1::Comparison comparison;
  comparison.set_metric(is_rmse                     ? "rmse"
                        : loss == RowLoss::kLog     ? "log_loss"
                        : loss == RowLoss::kMistake ? "error_rate"
                                                    : "negative_log_likelihood");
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
  return comparison;
}

}  // namespace fitd
