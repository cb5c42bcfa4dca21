#pragma once

#include <memory>

#include "engine/learners/model.h"
#include "engine/learners/trees/scoring/forest_evaluator.h"
#include "engine/learners/trees/scoring/tree_shap.h"

namespace fitd {

// A forest whose sums are the prediction, the log odds of the second of two classes, or the scores
// of a softmax.
class BoostedModel : public Model, public Attributable {
 public:
  // What turns a regression's sum into its prediction. Stored by number.
  enum class Link : uint8_t { kNone, kExponential, kLogistic };

  BoostedModel(Task task, Forest forest, Link link = Link::kNone)
      : task_(task), link_(link), evaluator_(std::move(forest)) {}

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const ArchiveReader& in,
                                                           const ModelShape& shape);

  // Turns the sums of `rows` rows, which start `out`, into their outputs.
  static void Finish(Task task, Link link, size_t scores, size_t rows, std::span<double> out);

  const Forest& forest() const { return evaluator_.forest(); }

  void Predict(const FeatureBlock& rows, std::span<double> out) const override;
  std::optional<ScoreUnit> score_unit() const override;
  double Attribute(const RowToExplain& row, double weight, std::span<double> parts) const override;
  size_t memory_bytes() const override { return evaluator_.bytes() + shap_.bytes(); }
  std::optional<Tensor> Export(const Tensor& features, const ModelShape& shape) const override;
  void Save(ArchiveWriter out) const override;

 private:
  Task task_;
  Link link_;
  ForestEvaluator evaluator_;
  TreeShap shap_{forest()};
};

}  // namespace fitd
