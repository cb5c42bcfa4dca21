#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/random.h"
#include "engine/learners/trees/boosting/boosting_loss.h"
#include "engine/learners/trees/growing/tree_grower.h"

namespace fitd {

struct BoostingRules {
  double learning_rate = 0.1;
  double subsample = 1;
  double colsample_bytree = 1;
  GrowthRules growth;  // In the targets' own units.
  uint64_t seed = 0;
};

// A forest that grows a round at a time (Friedman, 2001).
class Booster {
 public:
  // No tree is fitted to the `held_out` rows, which must not be all. The arguments must outlive it.
  Booster(const BinnedFeatures& data, std::span<const double> weights, BoostingLoss& loss,
          const BoostingRules& rules, std::span<const RowIndex> held_out);

  void AddRound();

  // The weighted sum over the held-out rows.
  double HeldOutLoss() const;

  // The trees of the first `rounds` rounds, in the targets' own units.
  Forest TakeForest(size_t rounds) &&;

  // Each feature's fraction of the gain of all splits so far. They sum to 1, or are all 0.
  std::vector<double> Importances() const;

 private:
  void SampleRows();
  void SampleFeatures();
  void AddToScores(const Tree& tree, size_t output);

  const BinnedFeatures& data_;
  std::span<const double> weights_;
  BoostingLoss& loss_;
  BoostingRules rules_;
  std::span<const RowIndex> held_out_;
  Random random_;
  TreeGrower grower_;
  Forest forest_;
  Buffer<double> scores_;
  Buffer<GradientSum> gradients_;
  std::vector<uint8_t> may_train_;  // For each row; empty if every tree takes every row.
  std::vector<uint8_t> in_sample_;
  std::vector<uint32_t> features_;
  std::vector<uint8_t> tries_sparse_;
  std::vector<double> gains_;
};

}  // namespace fitd
