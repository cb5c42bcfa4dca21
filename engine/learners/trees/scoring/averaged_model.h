#pragma once

#include <memory>

#include "engine/learners/model.h"
#include "engine/learners/trees/scoring/forest_evaluator.h"
#include "engine/learners/trees/scoring/tree_shap.h"

namespace fitd {

// The mean of one or more trees whose leaves hold numbers, the second class's fraction if there are
// two, or every class's fraction.
class AveragedModel : public Model, public Attributable {
 public:
  AveragedModel(Task task, Forest forest,
                ForestEvaluator::Layout layout = ForestEvaluator::Layout::kOnFirstUse)
      : task_(task), evaluator_(std::move(forest), layout) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  // Turns the sums of `rows` rows over `trees` trees, which start `out`, into their outputs.
  static void Finish(Task task, size_t scores, size_t trees, size_t rows, std::span<double> out);

  const Forest& forest() const { return evaluator_.forest(); }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  std::optional<ScoreUnit> score_unit() const override { return ScoreUnit::kOutput; }
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override;
  size_t memory_bytes() const override { return evaluator_.bytes() + shap_.bytes(); }
  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override;
  void Save(ArchiveWriter out) const override { SaveForest(forest(), std::move(out)); }

 private:
  Task task_;
  ForestEvaluator evaluator_;
  TreeShap shap_{forest()};
};

}  // namespace fitd
