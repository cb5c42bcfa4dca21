#include "engine/learners/trees/boosting/booster.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/spill.h"
#include "engine/learners/ensemble/resampling.h"
#include "engine/learners/trees/growing/monotonic.h"

namespace fitd {
namespace {

constexpr double kHighestGrownRate = 0.15;
constexpr size_t kShardRows = RowPartition::kShardRows;

GrowthRules InUnitsOf(const BoostingLoss& loss, GrowthRules rules) {
  const double unit = loss.gradient_unit();
  rules.split.reg_alpha /= unit;
  rules.split.min_split_gain = rules.split.min_split_gain / unit / unit;
  return rules;
}

// In a smaller table they would save little.
bool MayUseNarrowGradients(const BinnedFeatures& data, const BoostingRules& rules) {
  constexpr size_t kFewestRows = 100'000;
  return data.rows() + data.ranks().other_rows >= kFewestRows && rules.colsample_bytree == 1 &&
         data.features() == data.all_features() && !rules.linear;
}

// One tree of a small table cannot keep several threads busy, but those of different classes can.
size_t TreesAtOnce(const BinnedFeatures& data, size_t trees_per_round) {
  constexpr size_t kMostTrees = 8;
  constexpr size_t kMostSparseEntries = size_t{1} << 18;
  const bool is_small = data.ranks().is_alone() && data.rows() <= kShardRows &&
                        data.sparse().entries() <= kMostSparseEntries;
  return is_small ? std::min({trees_per_round, kMostTrees, static_cast<size_t>(ThreadCount())}) : 1;
}

}  // namespace

Booster::Booster(const BinnedFeatures& data, const TrainingData& training, BoostingLoss& loss,
                 const BoostingRules& rules, std::span<const RowIndex> held_out)
    : data_(data),
      weights_(training.weights),
      total_weight_(TotalWeight(training)),
      loss_(loss),
      rules_(rules),
      held_out_(held_out),
      random_(rules.seed),
      forest_{.base = loss.BaseScores(),
              .leaf_width = loss.leaf_width(),
              .first_sparse = data.features()},
      scores_(forest_.outputs() == 1 ? Buffer<double>(data.rows())
                                     : SpillBuffer<double>(forest_.outputs() * data.rows())) {
  const size_t trees = TreesAtOnce(data, forest_.trees_per_round());
  GrowthRules growth = InUnitsOf(loss, rules.growth);
  growth.histogram_bytes /= trees;
  while (workspaces_.size() < trees)
    workspaces_.emplace_back(data, growth, MayUseNarrowGradients(data, rules));
  if (rules.linear) forest_.ranges = rules.linear->ranges();
  double* scores = scores_.data();
  for (size_t output = 0; output < forest_.outputs(); output += forest_.leaf_width) {
    for (size_t row = 0; row < data.rows(); ++row)
      scores = std::copy_n(&forest_.base[output], forest_.leaf_width, scores);
  }
  if (!held_out.empty() || rules.subsample < 1) {
    may_train_.assign(data.rows(), 1);
    for (const RowIndex row : held_out) may_train_[row] = 0;
    in_sample_ = may_train_;
  }
}

void Booster::AddRound() {
  if (rules_.subsample < 1) SampleRows();
  random_rounds_due_ += rules_.random_thresholds;
  const bool is_random = random_rounds_due_ >= 1;
  if (is_random) --random_rounds_due_;
  // A noisy target stops early, while steps are short. Any other needs the longer ones.
  const double rate = std::min(
      rules_.learning_rate * (1 + rules_.learning_rate_growth * static_cast<double>(rounds())),
      std::max(rules_.learning_rate, kHighestGrownRate));
  // With vector leaves there is one tree, for output 0.
  const size_t trees = forest_.trees_per_round();
  for (size_t first = 0; first < trees; first += workspaces_.size()) {
    const size_t count = std::min(workspaces_.size(), trees - first);
    std::vector<GrowthTask> tasks;
    tasks.reserve(count);
    for (size_t i = 0; i < count; ++i)
      tasks.push_back(PrepareTree(first + i, is_random, workspaces_[i]));
    std::vector<Tree> grown(count);
    ParallelFor(count,
                [&](size_t i) { grown[i] = GrowTree(tasks[i], first + i, rate, workspaces_[i]); });
    for (size_t i = 0; i < count; ++i) {
      forest_.trees.push_back(std::move(grown[i]));
      gains_.insert(gains_.end(), workspaces_[i].gains.begin(), workspaces_[i].gains.end());
    }
  }
}

GrowthTask Booster::PrepareTree(size_t output, bool is_random, Workspace& workspace) {
  SampleFeatures(workspace);
  const GradientScale scale = loss_.Differentiate(scores_.span(), output, workspace.gradients);
  return {workspace.gradients.wide(),
          scale,
          in_sample_,
          workspace.features,
          weights_,
          workspace.tries_sparse,
          is_random ? std::optional(random_.Next()) : std::nullopt,
          total_weight_,
          workspace.gradients.narrow()};
}

Tree Booster::GrowTree(const GrowthTask& task, size_t output, double rate, Workspace& workspace) {
  workspace.gains.clear();
  Tree tree = workspace.grower.Grow(task, workspace.gains);
  const RowPartition& rows = workspace.grower.partition();
  loss_.RefitLeaves(scores_.span(), rows, tree);
  MakeMonotonic(rules_.growth, tree);
  if (rules_.linear) {
    rules_.linear->Fit(task, rows, {rules_.linear_lambda, rules_.growth.split.max_delta_step},
                       tree);
  }
  tree.ScaleLeaves(rate);
  AddToScores(tree, rows, output);
  if (rules_.linear) rules_.linear->AddToScores(tree, rows, &scores_[output * data_.rows()]);
  return tree;
}

void Booster::SampleRows() {
  const Ranks& ranks = data_.ranks();
  const uint64_t seed = random_.Next();
  const auto limit = static_cast<uint64_t>(std::ldexp(rules_.subsample, 64));
  ParallelBlocks(data_.rows(), kShardRows, [&](size_t begin, size_t end) {
    Random random(seed, ranks.first_row + begin);
    const uint8_t* allowed = may_train_.data();
    uint8_t* chosen = in_sample_.data();
    for (size_t row = begin; row < end; ++row) {
      chosen[row] = allowed[row] & static_cast<uint8_t>(random.Next() < limit);
    }
  });
  const auto is_empty = [&] {
    uint64_t found = std::ranges::find(in_sample_, 1) != in_sample_.end();
    ranks.AddUp({&found, 1});
    return found == 0;
  };
  while (is_empty()) {
    const size_t row = random_.Below(data_.rows() + ranks.other_rows) - ranks.first_row;
    if (row < data_.rows()) in_sample_[row] = may_train_[row];
  }
}

// Dense and sparse features are drawn apart, so that a tree gets its share of each.
void Booster::SampleFeatures(Workspace& workspace) {
  const auto wanted = [&](size_t all) {
    return std::max<size_t>(1, std::lround(rules_.colsample_bytree * static_cast<double>(all)));
  };
  workspace.features.clear();
  ChooseInOrder(data_.features(), wanted(data_.features()), random_,
                [&](size_t feature) { workspace.features.push_back(feature); });
  if (rules_.colsample_bytree == 1) return;
  workspace.tries_sparse.assign(data_.sparse().features(), 0);
  ChooseInOrder(workspace.tries_sparse.size(), wanted(workspace.tries_sparse.size()), random_,
                [&](size_t place) { workspace.tries_sparse[place] = 1; });
}

void Booster::AddToScores(const Tree& tree, const RowPartition& rows, size_t output) {
  if (const size_t width = forest_.leaf_width; width > 1) {
    return ParallelFor(rows.shards() * tree.leaves(), [&](size_t task) {
      const size_t shard = task / tree.leaves();
      const size_t leaf = task % tree.leaves();
      const double* values = &tree.leaf_values[leaf * width];
      for (const auto offsets : {rows.Sampled(leaf, shard), rows.Others(leaf, shard)}) {
        for (const uint16_t offset : offsets) {
          double* scores = &scores_[(shard * kShardRows + offset) * width];
          for (size_t k = 0; k < width; ++k) scores[k] += values[k];
        }
      }
    });
  }
  ParallelFor(rows.shards(), [&](size_t shard) {
    double* scores = &scores_[output * data_.rows() + shard * kShardRows];
    for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) {
      const double value = tree.leaf_values[leaf];
      for (const uint16_t offset : rows.Sampled(leaf, shard)) scores[offset] += value;
      for (const uint16_t offset : rows.Others(leaf, shard)) scores[offset] += value;
    }
  });
}

double Booster::HeldOutLoss() const {
  constexpr size_t kRowsPerTask = 1024;
  std::vector<double> sums(BlockCount(data_.rows(), kShardRows));
  const size_t tasks = 1 + held_out_.size() / kRowsPerTask;
  ParallelBlocks(sums.size(), 1 + sums.size() / tasks, [&](size_t begin, size_t end) {
    auto row = std::ranges::lower_bound(held_out_, begin * kShardRows);
    for (size_t shard = begin; shard < end; ++shard) {
      double sum = 0;
      for (; row != held_out_.end() && *row / kShardRows == shard; ++row)
        sum += (weights_.empty() ? 1 : weights_[*row]) * loss_.RowLoss(scores_.span(), *row);
      sums[shard] = sum;
    }
  });
  sums = data_.ranks().Gather(std::move(sums));
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

Forest Booster::ForestOf(size_t first, size_t last, double weight) const {
  const size_t per_round = forest_.trees_per_round();
  const auto trees =
      std::span(forest_.trees).subspan(first * per_round, (last - first) * per_round);
  Forest part = forest_.With({trees.begin(), trees.end()});
  const double unit = weight * loss_.score_unit();
  for (double& value : part.base) value *= first == 0 ? unit : 0;
  for (Tree& tree : part.trees) tree.ScaleLeaves(unit);
  return part;
}

void Booster::AddGains(size_t rounds, std::span<double> by_feature) const {
  auto gain = gains_.begin();
  for (const Tree& tree : std::span(forest_.trees).first(rounds * forest_.trees_per_round())) {
    for (const Split& split : tree.splits) by_feature[split.feature] += *gain++;
  }
}

}  // namespace fitd
