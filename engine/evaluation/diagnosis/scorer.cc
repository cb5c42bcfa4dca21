#include "engine/evaluation/diagnosis/scorer.h"

#include <cmath>

#include "engine/evaluation/splits/splits.h"
#include "engine/table/gather.h"

namespace fitd {

SpillVector<double> ErrorScorer::Losses(std::span<const RowIndex> rows,
                                        const Predictions& predictions) const {
  std::vector<double> weights;
  if (!plan_.weights.empty()) {
    for (const RowIndex row : rows) weights.push_back(plan_.weights[row]);
  }
  return WeightedLosses(loss_, output_spec_, LabelsOfRows(plan_, rows), predictions,
                        std::move(weights));
}

SpillVector<double> ErrorScorer::Losses(std::span<const RowIndex> rows, std::vector<double> scores,
                                        const OutputSpec& theirs) const {
  ChangeClassWeights(theirs.class_weights, output_spec_.class_weights, scores);
  return Losses(rows, Predictions::Of(scores, output_spec_.outputs()));
}

absl::StatusOr<SpillVector<double>> ErrorScorer::Losses(const Pipeline& pipeline,
                                                        std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores,
                        pipeline.Score(plan_.table, Rows::Ascending(rows)));
  return Losses(rows, std::move(scores), pipeline.output_spec);
}

SpillVector<double> ErrorScorer::BaselineLosses(std::span<const double> constant,
                                                std::span<const RowIndex> rows) const {
  return Losses(
      rows, BaselinePredictions(WithClassWeights(constant, output_spec_), LabelsOfRows(plan_, rows))
                .view());
}

absl::StatusOr<SpillVector<double>> ErrorScorer::LossesShuffling(std::span<const size_t> inputs,
                                                                 const Pipeline& pipeline,
                                                                 std::span<const RowIndex> rows,
                                                                 Random& random) const {
  Table table = Gather(plan_.table, rows);
  std::vector<RowIndex> order(rows.begin(), rows.end());
  random.Shuffle(std::span(order));
  for (const size_t input : inputs)
    table.columns[input] = Gather(plan_.table.columns[input], order);
  FITD_ASSIGN_OR_RETURN(std::vector<double> scores, pipeline.Score(table, Rows::All(table.rows)));
  return Losses(rows, std::move(scores), pipeline.output_spec);
}

absl::StatusOr<double> ErrorScorer::ErrorOf(const Pipeline& pipeline,
                                            std::span<const RowIndex> rows) const {
  FITD_ASSIGN_OR_RETURN(const SpillVector<double> losses, Losses(pipeline, rows));
  const double error = ErrorOf(losses);
  if (std::isfinite(error)) return error;
  return Error(reason::kUnsuitableData, "the errors are too large to square; rescale the target");
}

bool ErrorScorer::IsClearlyLower(std::span<const RowIndex> rows, std::span<const double> own,
                                 std::span<const double> other) const {
  return fitd::IsClearlyLower(own, other, LabelsOfRows(plan_, rows).DesignEffect());
}

double SkillOf(std::span<const double> losses, std::span<const double> baseline) {
  const double base = Mean::Of(baseline).value;
  return base > 0 ? 1 - Mean::Of(losses).value / base : 0;
}

}  // namespace fitd
