#include "engine/learners/trees/boosted_model.h"

#include <cmath>

#include "engine/math/softmax.h"

namespace fitd {

absl::StatusOr<std::unique_ptr<const Model>> BoostedModel::Load(const ArchiveReader& in,
                                                                const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(Forest forest, LoadForest(in, shape.features, ScoreCount(shape)));
  return std::make_unique<BoostedModel>(shape.task, std::move(forest));
}

void BoostedModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  const size_t scores = forest().outputs();
  evaluator_.Evaluate(rows, out.first(rows.rows * scores));
  Finish(task_, scores, rows.rows, out);
}

void BoostedModel::Finish(Task task, size_t scores, size_t rows, std::span<double> out) {
  if (task != Task::kClassification) return;
  if (scores > 1) {
    for (size_t row = 0; row < rows; ++row) Softmax(out.subspan(row * scores, scores));
    return;
  }
  // Backwards, since each score makes way for two probabilities.
  for (size_t row = rows; row-- > 0;) {
    const double odds = std::exp(-std::abs(out[row]));  // Of the less likely class.
    const size_t likely = out[row] > 0 ? 1 : 0;
    out[2 * row + likely] = 1 / (1 + odds);
    out[2 * row + 1 - likely] = odds / (1 + odds);
  }
}

}  // namespace fitd
