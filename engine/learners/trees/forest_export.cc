// ONNX's TreeEnsembleRegressor compares doubles, so each row takes the path that it takes in fitd.
// But its sums are floats. So every leaf value is split into a whole number of units, whose sums a
// float holds exactly, and the rest; put together again, the sums are right to about 1 in 10^13.
#include "engine/learners/trees/forest_export.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

namespace fitd {
namespace {

// What a leaf adds to one of the operator's sums.
struct Addend {
  size_t tree;
  int64_t node;
  size_t sum;
  double value;
};

// The operator's attributes with an entry for each node.
class NodeLists {
 public:
  // Returns the node of each leaf. Split i is node i, so the root comes first.
  std::vector<int64_t> AddTree(const Tree& tree, std::span<const FeatureInfo> infos) {
    const std::vector<std::array<int32_t, 2>> children = tree.Children();
    const std::vector<int64_t> leaves = Counting(tree.leaves(), std::ssize(tree.splits));
    const auto node_of = [&](int32_t child) { return child < 0 ? leaves[~child] : child; };
    next_spare_ = leaves.back() + 1;
    for (size_t i = 0; i < tree.splits.size(); ++i) {
      const Split& split = tree.splits[i];
      const auto node = static_cast<int64_t>(i);
      const int64_t left = node_of(children[i][0]);
      const int64_t right = node_of(children[i][1]);
      if (split.category_set == Split::kNumeric) {
        Add(node, "BRANCH_LEQ", split.feature, split.threshold, {left, right},
            !split.missing_right);
      } else {
        AddCategorySplit(node, split.feature, infos[split.feature].categories,
                         tree.RightCategories(split), {left, right});
      }
    }
    for (const int64_t leaf : leaves) Add(leaf, "LEAF", 0, 0, {0, 0});
    ++tree_;
    return leaves;
  }

  std::vector<TensorAttribute> Attributes() && {
    std::vector<TensorAttribute> attributes;
    attributes.push_back(
        {"nodes_values_as_tensor", TensorConstant{{std::ssize(values_)}, std::move(values_)}});
    attributes.push_back({"nodes_modes", std::move(modes_)});
    for (const auto& [name, list] : {std::pair{"nodes_treeids", &trees_},
                                     {"nodes_nodeids", &nodes_},
                                     {"nodes_featureids", &features_},
                                     {"nodes_truenodeids", &if_true_},
                                     {"nodes_falsenodeids", &if_false_},
                                     {"nodes_missing_value_tracks_true", &missing_true_}})
      attributes.push_back({name, std::move(*list)});
    return attributes;
  }

 private:
  // The operator has no test for a set, so a chain of nodes passes along the runs of codes that go
  // the same way. Tests for equality would be shorter, but ONNX Runtime 1.24 merges those where two
  // different leaves have the same first value.
  void AddCategorySplit(int64_t node, uint32_t feature, int categories, const CategorySet& right,
                        std::array<int64_t, 2> children) {
    const auto side_of = [&](int code) {
      return right.Contains(code < categories ? code : kMissingCategoryCode) ? 1 : 0;
    };
    std::vector<int> run_ends;
    for (int code = 0; code < categories; ++code) {
      if (side_of(code) != side_of(code + 1)) run_ends.push_back(code);
    }
    if (run_ends.empty()) run_ends.push_back(kMissingCategoryCode);
    for (const int end : run_ends) {
      const int64_t next = end == run_ends.back() ? children[1 - side_of(end)] : next_spare_++;
      Add(std::exchange(node, next), "BRANCH_LEQ", feature, end, {children[side_of(end)], next});
    }
  }

  void Add(int64_t node, const char* mode, uint32_t feature, double value,
           std::array<int64_t, 2> if_true_or_false, bool missing_true = false) {
    trees_.push_back(tree_);
    nodes_.push_back(node);
    modes_.emplace_back(mode);
    features_.push_back(feature);
    values_.push_back(value);
    if_true_.push_back(if_true_or_false[0]);
    if_false_.push_back(if_true_or_false[1]);
    missing_true_.push_back(missing_true ? 1 : 0);
  }

  int64_t tree_ = 0;
  int64_t next_spare_ = 0;
  std::vector<int64_t> trees_, nodes_, features_, if_true_, if_false_, missing_true_;
  std::vector<std::string> modes_;
  std::vector<double> values_;
};

// For each sum, the power of two of which it takes fewer than 2^23 to reach its largest size.
std::vector<double> UnitsOf(std::span<const Addend> addends, size_t sums) {
  std::vector<double> reach(sums);
  std::map<size_t, double> in_tree;
  for (size_t i = 0; i < addends.size(); ++i) {
    double& largest = in_tree[addends[i].sum];
    largest = std::max(largest, std::abs(addends[i].value));
    if (i + 1 < addends.size() && addends[i + 1].tree == addends[i].tree) continue;
    for (const auto& [sum, size] : std::exchange(in_tree, {})) reach[sum] += size;
  }
  for (double& size : reach) size = std::ldexp(1.0, std::max(std::ilogb(size), -1000) - 22);
  return reach;
}

Tensor SumLeaves(const Tensor& features, NodeLists nodes, std::span<const Addend> addends,
                 size_t sums) {
  const std::vector<double> units = UnitsOf(addends, sums);
  std::vector<int64_t> trees, leaves, targets;
  std::vector<double> weights;
  for (const Addend& addend : addends) {
    const double scaled = addend.value / units[addend.sum];
    const double whole = std::trunc(scaled);
    for (const auto& [target, weight] :
         {std::pair(addend.sum, whole), {sums + addend.sum, scaled - whole}}) {
      if (weight == 0 && !weights.empty()) continue;
      trees.push_back(static_cast<int64_t>(addend.tree));
      leaves.push_back(addend.node);
      targets.push_back(static_cast<int64_t>(target));
      weights.push_back(weight);
    }
  }
  std::vector<TensorAttribute> attributes = std::move(nodes).Attributes();
  attributes.push_back({"n_targets", static_cast<int64_t>(2 * sums)});
  attributes.push_back({"target_treeids", std::move(trees)});
  attributes.push_back({"target_nodeids", std::move(leaves)});
  attributes.push_back({"target_ids", std::move(targets)});
  attributes.push_back(
      {"target_weights_as_tensor", TensorConstant{{std::ssize(weights)}, std::move(weights)}});
  const Tensor parts =
      AsDoubles(Op("ai.onnx.ml:TreeEnsembleRegressor", {features}, std::move(attributes)));
  return (ColumnRange(parts, 0, sums) + ColumnRange(parts, sums, sums)) * units;
}

// What a linear leaf's sums are multiplied by: 1; each dense feature's position, or 0 if it is
// missing; and whether it is.
Tensor LinearFactors(const Forest& forest, const Tensor& features) {
  std::vector<double> lows;
  std::vector<double> widths;
  for (const auto [low, width] : forest.ranges) {
    lows.push_back(low);
    widths.push_back(width);
  }
  const Tensor positions =
      Clamped((ColumnRange(features, 0, lows.size()) - lows) / widths, 0.0, 1.0);
  return JoinColumns(
      {RepeatForRows(features, {1}), Imputed(positions, 0.0), AsDoubles(IsNan(positions))});
}

}  // namespace

Tensor ExportForest(const Forest& forest, const Tensor& features,
                    std::span<const FeatureInfo> infos) {
  if (forest.trees.empty()) return RepeatForRows(features, forest.base);
  const size_t numbers = forest.ranges.size();
  const size_t per_output = 1 + 2 * numbers;
  NodeLists nodes;
  std::vector<Addend> addends;
  for (size_t t = 0; t < forest.trees.size(); ++t) {
    const Tree& tree = forest.trees[t];
    const std::vector<int64_t> leaves = nodes.AddTree(tree, infos);
    const size_t first = forest.FirstOutputOf(t) * per_output;
    for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) {
      for (size_t k = 0; k < forest.leaf_width; ++k)
        addends.push_back(
            {t, leaves[leaf], first + k, tree.leaf_values[leaf * forest.leaf_width + k]});
      for (const LeafTerm& term : tree.TermsOf(leaf)) {
        addends.push_back({t, leaves[leaf], first + 1 + term.feature, term.slope});
        addends.push_back(
            {t, leaves[leaf], first + 1 + numbers + term.feature, term.slope * term.fill});
      }
    }
  }
  std::vector<double> missing_codes;
  for (const FeatureInfo& info : infos)
    missing_codes.push_back(info.kind == FeatureKind::kCategory ? double{kMissingCategoryCode}
                                                                : NAN);
  const Tensor sums = SumLeaves(Imputed(features, missing_codes), std::move(nodes), addends,
                                forest.outputs() * per_output);
  if (!forest.has_linear_leaves()) return sums + forest.base;

  const Tensor factors = LinearFactors(forest, features);
  std::vector<Tensor> outputs;
  for (size_t k = 0; k < forest.outputs(); ++k)
    outputs.push_back(RowSums(ColumnRange(sums, k * per_output, per_output) * factors));
  return JoinColumns(outputs) + forest.base;
}

}  // namespace fitd
