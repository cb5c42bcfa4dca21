#pragma once

#include <memory>
#include <vector>

#include "engine/learners/model.h"
#include "engine/learners/trees/scoring/forest_evaluator.h"

namespace fitd {

// The weighted median of some regression trees.
class MedianModel : public Model {
 public:
  // `forest` has an output for each tree, and `weights` are above 0.
  MedianModel(Forest forest, std::vector<double> weights);

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  size_t memory_bytes() const override { return evaluator_.bytes(); }
  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override;
  void Save(ArchiveWriter out) const override;

 private:
  ForestEvaluator evaluator_;
  std::vector<double> weights_;
};

}  // namespace fitd
