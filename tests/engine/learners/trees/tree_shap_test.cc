#include "engine/learners/trees/scoring/tree_shap.h"

#include <gtest/gtest.h>

#include <cmath>

#include "engine/base/random.h"

namespace fitd {
namespace {

// A chain if `is_chain`, and else of any shape.
Tree RandomTree(size_t splits, size_t features, bool is_chain, Random& random) {
  Tree tree;
  for (uint32_t i = 0; i < splits; ++i) {
    tree.splits.push_back(
        {.leaf = is_chain ? i : static_cast<uint32_t>(random.Below(i + 1)),
         .feature = static_cast<uint32_t>(is_chain ? i % features : random.Below(features)),
         .threshold = random.Normal() - (is_chain ? 2 : 0),
         .missing_right = random.Below(2) == 0});
  }
  for (size_t leaf = 0; leaf <= splits; ++leaf) {
    tree.leaf_values.push_back(random.Normal());
    tree.leaf_fractions.push_back(leaf == 3 ? 0 : static_cast<float>(random.Uniform()));
  }
  return tree;
}

// By the definition: the mean leaf when only the columns that `is_known` are known. Also the node's
// share.
std::pair<double, double> Expected(const Tree& tree,
                                   const std::vector<std::array<int32_t, 2>>& children,
                                   int32_t node, const RowToExplain& row,
                                   const std::vector<bool>& is_known) {
  if (node < 0) return {tree.leaf_values[~node], tree.leaf_fractions[~node]};
  const auto [left, left_share] = Expected(tree, children, children[node][0], row, is_known);
  const auto [right, right_share] = Expected(tree, children, children[node][1], row, is_known);
  const Split& split = tree.splits[node];
  const double value = row[split.feature];
  const double fraction = left_share + right_share;
  if (!is_known[row.features[split.feature].column])
    return {(left * left_share + right * right_share) / fraction, fraction};
  return {(std::isnan(value) ? split.missing_right : value > split.threshold) ? right : left,
          fraction};
}

TEST(TreeShap, GivesTheShapleyValuesOfTheColumns) {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    // The last two features are of one column.
    const size_t columns = trial % 10 == 0 ? 11 : 5;
    std::vector<FeatureInfo> features(columns + 1);
    std::vector<double> values(features.size(), NAN);
    for (uint32_t i = 0; i < features.size(); ++i) {
      features[i].column = std::min<uint32_t>(i, columns - 1);
      if (i != 1) values[i] = random.Normal();
    }
    const Forest forest{{0.5}, 1, {RandomTree(24, features.size(), trial % 5 == 0, random)}};
    const RowToExplain row{features, values};
    std::vector<double> parts(features.size());
    const double base = TreeShap(forest).Attribute(row, 0, 2, parts);
    parts[columns - 1] += parts[columns];

    std::vector<double> worth;
    const auto children = forest.trees[0].Children();
    for (unsigned known = 0; known < 1U << columns; ++known) {
      std::vector<bool> is_known(columns);
      for (size_t i = 0; i < columns; ++i) is_known[i] = (known >> i & 1) != 0;
      worth.push_back(2 * (0.5 + Expected(forest.trees[0], children, 0, row, is_known).first));
    }
    EXPECT_NEAR(base, worth[0], 1e-12);
    const auto n = static_cast<double>(columns);
    for (size_t column = 0; column < columns; ++column) {
      double shapley = 0;
      for (unsigned others = 0; others < worth.size(); ++others) {
        if ((others >> column & 1) != 0) continue;
        const double size = std::popcount(others);
        shapley += (worth[others | 1U << column] - worth[others]) * std::tgamma(size + 1) *
                   std::tgamma(n - size) / std::tgamma(n + 1);
      }
      EXPECT_NEAR(parts[column], shapley, 1e-11) << trial << ' ' << column;
    }
  }
}

TEST(TreeShap, AddsUpOnAPathOfHundredsOfColumns) {
  Random random(2);
  std::vector<FeatureInfo> features(250);
  for (uint32_t i = 0; i < features.size(); ++i) features[i].column = i;
  const Forest forest{{0}, 1, {RandomTree(600, features.size(), true, random)}};
  const std::vector<double> values(features.size(), 9);
  std::vector<double> parts(features.size());
  double sum = TreeShap(forest).Attribute({features, values}, 0, 1, parts);
  for (const double part : parts) sum += part;
  EXPECT_NEAR(sum, forest.trees[0].leaf_values.back(), 1e-10);
}

}  // namespace
}  // namespace fitd
