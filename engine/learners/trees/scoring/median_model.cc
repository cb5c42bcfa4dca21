#include "engine/learners/trees/scoring/median_model.h"

#include <algorithm>
#include <numeric>

#include "engine/learners/trees/forest_export.h"
#include "engine/math/weighted_quantile.h"

namespace fitd {

MedianModel::MedianModel(Forest forest, std::vector<double> weights)
    : evaluator_(std::move(forest)), weights_(std::move(weights)) {}

absl::StatusOr<std::unique_ptr<const Model>> MedianModel::Load(const ArchiveReader& in,
                                                               const ModelShape& shape) {
  FITD_ASSIGN_OR_RETURN(const auto weights, in.Get<double>("tree_weights"));
  if (weights.empty() ||
      !std::ranges::all_of(weights, [](double w) { return w > 0 && w < 1e100; })) {
    return in.Damaged("tree_weights", "is out of range");
  }
  FITD_ASSIGN_OR_RETURN(Forest forest, LoadForest(in, shape.features, weights.size()));
  if (forest.leaf_width != 1 || forest.trees.size() != weights.size()) {
    return in.Damaged("tree_weights", "has the wrong size");
  }
  return std::make_unique<MedianModel>(std::move(forest),
                                       std::vector(weights.begin(), weights.end()));
}

void MedianModel::Predict(const FeatureBlock& rows, std::span<double> out) const {
  const size_t trees = weights_.size();
  thread_local std::vector<double> predictions;
  thread_local std::vector<WeightedValue> votes;
  predictions.resize(rows.rows * trees);
  votes.resize(trees);
  evaluator_.Evaluate(rows, predictions);
  for (size_t row = 0; row < rows.rows; ++row) {
    for (size_t t = 0; t < trees; ++t) votes[t] = {predictions[row * trees + t], weights_[t]};
    out[row] = WeightedQuantile(votes, 0.5);
  }
}

void MedianModel::Save(ArchiveWriter out) const {
  out.Put("tree_weights", weights_);
  SaveForest(evaluator_.forest(), std::move(out));
}

std::optional<Tensor> MedianModel::Export(const Tensor& features, const ModelShape& shape) const {
  const Tensor sorted = Op("TopK",
                           {ExportForest(evaluator_.forest(), features, shape.features),
                            std::vector{std::ssize(weights_)}},
                           {{"largest", 0}});
  const Tensor weights = Op("Gather", {weights_, Op(kSecondResult, {sorted})});
  const Tensor reached = Op("CumSum", {weights, TensorConstant{{}, std::vector<int64_t>{1}}});
  const double half = std::accumulate(weights_.begin(), weights_.end(), 0.0) / 2;
  return Op("GatherElements", {sorted, AsIntegers(RowSums(AsDoubles(IsBelow(reached, half))))},
            {{"axis", 1}});
}

}  // namespace fitd
