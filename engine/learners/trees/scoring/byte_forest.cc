#include "engine/learners/trees/scoring/byte_forest.h"

#include <algorithm>
#include <map>

namespace fitd {
namespace {

// A feature with one direction for its missing values.
struct Input {
  std::vector<double> thresholds;
  size_t first_channel = 0;
};

ByteForest::Test TestOf(const Split& split) {
  using enum ByteForest::Test;
  if (split.category_set != Split::kNumeric) return kCategorySet;
  return split.missing_right ? kHigherRankOrMissing : kHigherRank;
}

std::map<uint32_t, Input> MakeChannels(const Forest& forest,
                                       std::vector<ByteForest::Channel>& channels) {
  std::map<uint32_t, Input> inputs;
  for (const Tree& tree : forest.trees) {
    for (const Split& split : tree.splits) {
      Input& input = inputs[split.feature];
      if (split.category_set == Split::kNumeric) input.thresholds.push_back(split.threshold);
    }
  }
  for (auto& [feature, input] : inputs) {
    std::vector<double>& all = input.thresholds;
    std::ranges::sort(all);
    all.erase(std::unique(all.begin(), all.end()), all.end());
    input.first_channel = channels.size();
    auto next = all.begin();
    do {
      const auto end = next + std::min<ptrdiff_t>(ByteForest::kChannelThresholds, all.end() - next);
      channels.push_back({feature, {next, end}});
      next = end;
    } while (next != all.end());
  }
  return inputs;
}

}  // namespace

bool ByteForest::Suits(const Forest& forest) {
  const auto is_dense = [&](const Split& split) { return split.feature < forest.first_sparse; };
  return forest.leaf_width == 1 && std::ranges::all_of(forest.trees, [&](const Tree& tree) {
           return tree.leaves() <= 256 && std::ranges::all_of(tree.splits, is_dense);
         });
}

ByteForest::ByteForest(const Forest& forest) : outputs(forest.outputs()), starts(1) {
  const std::map<uint32_t, Input> inputs = MakeChannels(forest, channels);
  for (const Tree& tree : forest.trees) {
    for (size_t i = 0; i < tree.splits.size(); ++i) {
      const Split& split = tree.splits[i];
      const Input& input = inputs.at(split.feature);
      const size_t rank =
          std::ranges::lower_bound(input.thresholds, split.threshold) - input.thresholds.begin();
      steps.push_back(
          {.channel = static_cast<uint32_t>(input.first_channel + rank / kChannelThresholds),
           .rank = Signed(rank % kChannelThresholds),
           .leaf = static_cast<int8_t>(split.leaf),
           .new_leaf = static_cast<int8_t>(i + 1),
           .test = TestOf(split)});
      if (steps.back().test == Test::kCategorySet)
        category_sets.push_back(tree.RightCategories(split));
    }
    leaf_values.insert(leaf_values.end(), tree.leaf_values.begin(), tree.leaf_values.end());
    starts.push_back({static_cast<uint32_t>(steps.size()),
                      static_cast<uint32_t>(category_sets.size()),
                      static_cast<uint32_t>(leaf_values.size())});
  }
}

}  // namespace fitd
