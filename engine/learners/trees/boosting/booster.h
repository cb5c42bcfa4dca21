#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/base/random.h"
#include "engine/learners/trees/boosting/boosting_loss.h"
#include "engine/learners/trees/boosting/linear_leaves.h"
#include "engine/learners/trees/growing/tree_grower.h"

namespace fitd {

struct BoostingRules {
  double learning_rate = 0.1;
  double learning_rate_growth = 0;
  double subsample = 1;
  double colsample_bytree = 1;
  double random_thresholds = 0;
  GrowthRules growth;  // In the targets' own units.
  uint64_t seed = 0;
  std::shared_ptr<const LinearLeaves> linear;  // Null for constant leaves.
  double linear_lambda = 0;
};

// A forest that grows a round at a time (Friedman, 2001).
class Booster {
 public:
  // No tree is fitted to the `held_out` rows, which ascend and must not be all. The arguments must
  // outlive it.
  Booster(const BinnedFeatures& data, const TrainingData& training, BoostingLoss& loss,
          const BoostingRules& rules, std::span<const RowIndex> held_out);

  void AddRound();

  // The weighted sum over the held-out rows of all ranks.
  double HeldOutLoss() const;

  size_t rounds() const { return forest_.trees.size() / forest_.trees_per_round(); }
  // What the rounds from `first` to before `last` add to the scores, in the targets' own units and
  // times `weight`. The base scores go with round 0.
  Forest ForestOf(size_t first, size_t last, double weight = 1) const;
  // Adds the gain of each split of the first `rounds` rounds to its feature's entry.
  void AddGains(size_t rounds, std::span<double> by_feature) const;

 private:
  // All that one tree needs while it grows. There are several if a round's trees grow at once.
  struct Workspace {
    Workspace(const BinnedFeatures& data, const GrowthRules& rules, bool may_be_narrow)
        : grower(data, rules), gradients(data.rows(), may_be_narrow) {}

    TreeGrower grower;
    Gradients gradients;
    std::vector<uint32_t> features;
    std::vector<uint8_t> tries_sparse;
    std::vector<double> gains;
  };

  void SampleRows();
  void SampleFeatures(Workspace& workspace);
  GrowthTask PrepareTree(size_t output, bool is_random, Workspace& workspace);
  Tree GrowTree(const GrowthTask& task, size_t output, double rate, Workspace& workspace);
  void AddToScores(const Tree& tree, const RowPartition& rows, size_t output);

  const BinnedFeatures& data_;
  std::span<const double> weights_;
  double total_weight_;
  BoostingLoss& loss_;
  BoostingRules rules_;
  std::span<const RowIndex> held_out_;
  Random random_;
  Forest forest_;
  Buffer<double> scores_;
  std::deque<Workspace> workspaces_;
  std::vector<uint8_t> may_train_;  // For each row; empty if every tree takes every row.
  std::vector<uint8_t> in_sample_;
  std::vector<double> gains_;  // Of every split, tree after tree.
  double random_rounds_due_ = 0;
};

}  // namespace fitd
