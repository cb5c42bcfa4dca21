#include "engine/evaluation/diagnosis/scorer.h"

#include <cmath>

#include "engine/evaluation/splits.h"
#include "engine/table/gather.h"

namespace fitd {

std::vector<double> ErrorScorer::Losses(std::span<const RowIndex> rows,
                                        const Answers& answers) const {
  std::vector<double> weights;
  if (!plan_.weights.empty()) {
    for (const RowIndex row : rows) weights.push_back(plan_.weights[row]);
  }
  return WeightedLosses(loss_, outcome_, TruthOf(plan_, rows), answers, std::move(weights));
}

std::vector<double> ErrorScorer::Losses(std::span<const RowIndex> rows, std::vector<double> scores,
                                        const Outcome& theirs) const {
  ChangeClassWeights(theirs.class_weights, outcome_.class_weights, scores);
  return Losses(rows, Answers::Of(scores, outcome_.outputs()));
}

absl::StatusOr<std::vector<double>> ErrorScorer::Losses(const Pipeline& pipeline,
                                                        std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores,
                        pipeline.Score(plan_.table, Rows::Ascending(rows)));
  return Losses(rows, std::move(scores), pipeline.outcome);
}

std::vector<double> ErrorScorer::BaselineLosses(std::span<const double> constant,
                                                std::span<const RowIndex> rows) const {
  return Losses(rows, Answers::Constant(WithClassWeights(constant, outcome_)));
}

absl::StatusOr<std::vector<double>> ErrorScorer::LossesShuffling(std::span<const size_t> inputs,
                                                                 const Pipeline& pipeline,
                                                                 std::span<const RowIndex> rows,
                                                                 Random& random) const {
  Table table = Gather(plan_.table, rows);
  std::vector<RowIndex> order(rows.begin(), rows.end());
  random.Shuffle(std::span(order));
  for (const size_t input : inputs)
    table.columns[input] = Gather(plan_.table.columns[input], order);
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores, pipeline.Score(table, Rows::All(table.rows)));
  return Losses(rows, std::move(scores), pipeline.outcome);
}

absl::StatusOr<double> ErrorScorer::ErrorOf(const Pipeline& pipeline,
                                            std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(const std::vector<double> losses, Losses(pipeline, rows));
  const double error = ErrorOf(losses);
  if (std::isfinite(error)) return error;
  return Error(reason::kUnsuitableData, "the errors are too large to square; rescale the target");
}

bool ErrorScorer::IsClearlyLower(std::span<const RowIndex> rows, std::span<const double> own,
                                 std::span<const double> other) const {
  return fitd::IsClearlyLower(own, other, TruthOf(plan_, rows).DesignEffect());
}

double SkillOf(std::span<const double> losses, std::span<const double> baseline) {
  const double base = Mean::Of(baseline).value;
  return base > 0 ? 1 - Mean::Of(losses).value / base : 0;
}

}  // namespace fitd
