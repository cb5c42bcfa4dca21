#include "engine/learners/trees/tree_walker.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <unordered_map>

namespace fitd {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kTreesAtOnce = 512;

}  // namespace

TreeWalker::TreeWalker(const Forest& forest) : level_sets_(1), leaf_width_(forest.leaf_width) {
  std::unordered_map<uint32_t, uint32_t> position_of;
  for (const Tree& tree : forest.trees) {
    const auto first_node = static_cast<int32_t>(nodes_.size());
    const auto first_leaf = static_cast<int32_t>(leaf_values_.size() / leaf_width_);
    const auto place = [&](int32_t child) {
      return child < 0 ? ~(first_leaf + ~child) : first_node + child;
    };
    roots_.push_back(place(tree.splits.empty() ? ~0 : 0));
    const std::vector<std::array<int32_t, 2>> children = tree.Children();
    for (size_t i = 0; i < tree.splits.size(); ++i) {
      const Split& split = tree.splits[i];
      const auto [entry, is_new] = position_of.try_emplace(split.feature, features_.size());
      if (is_new) features_.push_back(split.feature);
      Node node{.threshold = split.threshold,
                .input = 2 * entry->second + (split.gaps_right ? 1 : 0),
                .level_set = 0,
                .child = {place(children[i][0]), place(children[i][1])}};
      if (split.level_set != Split::kNumeric) {
        node.threshold = kInfinity;
        node.level_set = level_sets_.size();
        level_sets_.push_back(tree.RightLevels(split));
      }
      nodes_.push_back(node);
    }
    leaf_values_.insert(leaf_values_.end(), tree.leaf_values.begin(), tree.leaf_values.end());
  }
}

template <bool kHasCategories>
void TreeWalker::Descend(const double* inputs, const uint8_t* levels,
                         std::span<int32_t> positions) const {
  std::array<uint16_t, kTreesAtOnce> walking;
  size_t count = 0;
  for (size_t tree = 0; tree < positions.size(); ++tree) {
    walking[count] = tree;
    count += positions[tree] >= 0;
  }
  const Node* nodes = nodes_.data();
  while (count > 0) {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t tree = walking[i];
      const Node& node = nodes[positions[tree]];
      size_t right = inputs[node.input] > node.threshold;
      if constexpr (kHasCategories) {
        right |= size_t{level_sets_[node.level_set].Contains(levels[node.input / 2])};
      }
      const int32_t next = node.child[right];
      positions[tree] = next;
      walking[kept] = tree;
      kept += next >= 0;
    }
    count = kept;
  }
}

void TreeWalker::AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out) const {
  thread_local std::vector<double> inputs;
  thread_local std::vector<uint8_t> levels;
  if (levels.size() < features_.size()) {
    inputs.resize(2 * features_.size());
    levels.resize(features_.size());
  }
  const bool has_categories = level_sets_.size() > 1;
  for (size_t i = 0; i < features_.size(); ++i) {
    const double value = rows.feature(features_[i])[row];
    inputs[2 * i] = std::isnan(value) ? -kInfinity : value;
    inputs[2 * i + 1] = std::isnan(value) ? kInfinity : value;
    if (has_categories) levels[i] = LevelOf(value);
  }

  std::array<int32_t, kTreesAtOnce> storage;
  size_t output = 0;
  for (size_t first = 0; first < roots_.size(); first += kTreesAtOnce) {
    const std::span positions(storage.data(), std::min(kTreesAtOnce, roots_.size() - first));
    std::copy_n(&roots_[first], positions.size(), positions.begin());
    if (has_categories) {
      Descend<true>(inputs.data(), levels.data(), positions);
    } else {
      Descend<false>(inputs.data(), levels.data(), positions);
    }
    if (out.size() == 1) {
      double sum = out[0];  // In a register, which halves the wait for each addition.
      for (const int32_t position : positions) sum += leaf_values_[~position];
      out[0] = sum;
      continue;
    }
    for (const int32_t position : positions) {
      const double* values = &leaf_values_[~position * leaf_width_];
      for (size_t k = 0; k < leaf_width_; ++k) out[output++] += values[k];
      if (output == out.size()) output = 0;
    }
  }
}

}  // namespace fitd
