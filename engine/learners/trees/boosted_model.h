#pragma once

#include <memory>

#include "engine/learners/model.h"
#include "engine/learners/trees/forest_evaluator.h"

namespace fitd {

// A forest whose sums are the prediction, the log odds of the second of two classes, or the scores
// of a softmax.
class BoostedModel : public Model {
 public:
  BoostedModel(Task task, Forest forest) : task_(task), evaluator_(std::move(forest)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  // Turns the sums of `rows` rows, which start `out`, into their outputs.
  static void Finish(Task task, size_t scores, size_t rows, std::span<double> out);

  const Forest& forest() const { return evaluator_.forest(); }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  void Save(ArchiveWriter out) const override { SaveForest(forest(), std::move(out)); }

 private:
  Task task_;
  ForestEvaluator evaluator_;
};

}  // namespace fitd
