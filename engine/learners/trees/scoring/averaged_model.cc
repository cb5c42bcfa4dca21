#include "engine/learners/trees/scoring/averaged_model.h"

#include <algorithm>

#include "engine/learners/trees/forest_export.h"

namespace fitd {

absl::StatusOr<std::unique_ptr<const Model>> AveragedModel::Load(const ArchiveReader& in,
                                                                 const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(Forest forest, LoadForest(in, shape.features, ScoreCount(shape)));
  if (forest.trees.empty()) return in.Damaged("split_counts", "is empty");
  if (forest.leaf_width != forest.outputs()) return in.Damaged("leaf_width", "is out of range");
  if (forest.has_linear_leaves()) return in.Damaged("terms", "does not suit the learner");
  if (std::ranges::any_of(forest.base, [](double value) { return value != 0; })) {
    return in.Damaged("base", "is out of range");
  }
  const auto holds_fractions = [](const Tree& tree) {
    return std::ranges::all_of(tree.leaf_values, [](double p) { return p >= 0 && p <= 1; });
  };
  if (shape.task == Task::kClassification && !std::ranges::all_of(forest.trees, holds_fractions)) {
    return in.Damaged("leaf_values", "is out of range");
  }
  return std::make_unique<AveragedModel>(shape.task, std::move(forest),
                                         ForestEvaluator::Layout::kNow);
}

void AveragedModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  evaluator_.Evaluate(rows, out.first(rows.rows * forest().outputs()));
  Finish(task_, forest().outputs(), forest().trees.size(), rows.rows, out);
}

double AveragedModel::Attribute(const RowToExplain& row, double weight,
                                std::span<double> parts) const {
  const double each = weight / static_cast<double>(forest().trees.size());
  if (task_ != Task::kClassification || forest().outputs() > 1)
    return shap_.Attribute(row, row.output, each, parts);
  return row.output == 1 ? shap_.Attribute(row, 0, each, parts)
                         : weight + shap_.Attribute(row, 0, -each, parts);
}

void AveragedModel::Finish(Task task, size_t scores, size_t trees, size_t rows,
                           std::span<double> out) {
  for (double& sum : out.first(rows * scores)) sum /= static_cast<double>(trees);
  if (task != Task::kClassification || scores > 1) return;
  // Backwards, since each fraction makes way for two.
  for (size_t row = rows; row-- > 0;) {
    const double second = out[row];
    out[2 * row] = 1 - second;
    out[2 * row + 1] = second;
  }
}

std::optional<Tensor> AveragedModel::Export(const Tensor& features, const ModelShape& shape) const {
  const Tensor means =
      ExportForest(forest(), features, shape.features) / static_cast<double>(forest().trees.size());
  if (task_ != Task::kClassification || forest().outputs() > 1) return means;
  return JoinColumns({Op("Sub", {1.0, means}), means});
}

}  // namespace fitd
