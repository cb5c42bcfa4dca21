// Classification and regression trees (Breiman, Friedman, Olshen and Stone, 1984).
#pragma once

#include <limits>
#include <span>
#include <vector>

#include "engine/base/random.h"
#include "engine/learners/learner.h"
#include "engine/learners/trees/binning/ranked_features.h"
#include "engine/learners/trees/forest.h"

namespace fitd {

// These have the meanings of the parameters of the same names.
struct CartRules {
  static constexpr size_t kNoLimit = std::numeric_limits<size_t>::max();

  bool entropy = false;  // Else Gini impurity, or squared error.
  size_t max_depth = kNoLimit;
  size_t max_leaf_nodes = kNoLimit;
  size_t min_samples_split = 2;
  size_t min_samples_leaf = 1;
  double min_weight_fraction_leaf = 0;
  double min_impurity_decrease = 0;
  size_t max_features = kNoLimit;
  double ccp_alpha = 0;
  bool exact_thresholds = true;
  bool random_thresholds = false;
};

// A leaf holds the mean target, the second class's fraction if there are two, or every class's
// fraction.
struct CartTree {
  Tree tree;
  // For each split, the fall in impurity times the node's fraction of the weight. That of numbers
  // is in units of the grower's choosing.
  std::vector<double> gains;

  // Adds `weight` times each feature's fraction of the gains to its entry.
  void AddImportances(double weight, std::span<double> importances) const;
};

class CartGrower {
 public:
  // `data` must outlive the grower.
  CartGrower(const TrainingData& data, const CartRules& rules);

  // The least memory for the features and one tree's work.
  static double EstimateBytes(size_t rows, const ModelShape& shape);

  const RankedFeatures& features() const { return features_; }
  size_t leaf_width() const { return leaf_width_; }

  // The data's weights, or ones, scaled so that no sum or product of them leaves a double's range.
  std::span<const double> weights() const { return weights_; }

  // Grows a tree on the rows whose weight is above 0, of which there must be one. `weights` must
  // not be far above 1. Thread-safe.
  CartTree Grow(std::span<const double> weights, Random& random) const;

 private:
  const TrainingData& data_;
  CartRules rules_;
  RankedFeatures features_;
  size_t leaf_width_;
  std::vector<double> weights_;
  double target_unit_ = 1;  // A power of two that keeps the targets' squares within range.
};

}  // namespace fitd
