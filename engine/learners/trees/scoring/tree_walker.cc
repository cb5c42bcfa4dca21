#include "engine/learners/trees/scoring/tree_walker.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fitd {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr size_t kPathsAtOnce = 512;
static_assert(FeatureBlock::kMaxRows <= kPathsAtOnce);

}  // namespace

TreeWalker::TreeWalker(const Forest& forest) : category_sets_(1), leaf_width_(forest.leaf_width) {
  size_t splits = 0;
  std::vector<bool> is_tested;
  for (const Tree& tree : forest.trees) {
    splits += tree.splits.size();
    for (const Split& split : tree.splits) {
      if (split.feature >= forest.first_sparse) continue;
      if (split.feature >= is_tested.size()) is_tested.resize(split.feature + 1);
      is_tested[split.feature] = true;
    }
  }
  for (uint32_t feature = 0; feature < is_tested.size(); ++feature) {
    if (is_tested[feature]) dense_features_.push_back(feature);
  }
  spare_position_ = is_tested.size();
  positions_ = spare_position_ + 1;
  nodes_.reserve(splits);
  leaf_values_.reserve((splits + forest.trees.size()) * leaf_width_);

  for (const Tree& tree : forest.trees) {
    const auto first_node = static_cast<int32_t>(nodes_.size());
    const auto first_leaf = static_cast<int32_t>(leaf_values_.size() / leaf_width_);
    const auto place = [&](int32_t child) {
      return child < 0 ? ~(first_leaf + ~child) : first_node + child;
    };
    first_leaves_.push_back(first_leaf);
    roots_.push_back(place(tree.splits.empty() ? ~0 : 0));
    const std::vector<std::array<int32_t, 2>> children = tree.Children();
    for (size_t i = 0; i < tree.splits.size(); ++i) {
      const Split& split = tree.splits[i];
      Node node{.threshold = split.threshold,
                .input = 2 * PlaceFeature(split.feature, forest.first_sparse) +
                         (split.missing_right ? 1 : 0),
                .category_set = 0,
                .child = {place(children[i][0]), place(children[i][1])}};
      if (split.category_set != Split::kNumeric) {
        node.threshold = kInfinity;
        node.category_set = category_sets_.size();
        category_sets_.push_back(tree.RightCategories(split));
      }
      nodes_.push_back(node);
    }
    leaf_values_.insert(leaf_values_.end(), tree.leaf_values.begin(), tree.leaf_values.end());
  }
  if (reads_sparse()) SkipZeroRuns();
}

void TreeWalker::SkipZeroRuns() {
  run_nodes_.resize(positions_);
  for (uint32_t tree = 0; tree < roots_.size(); ++tree) {
    for (int32_t& root = roots_[tree]; root >= 0; root = nodes_[root].child[0]) {
      const Node& node = nodes_[root];
      if (node.input / 2 <= spare_position_ || node.threshold < 0 || node.category_set != 0) break;
      run_nodes_[node.input / 2].push_back({tree, static_cast<uint32_t>(root)});
    }
  }
}

uint32_t TreeWalker::PlaceFeature(uint32_t feature, size_t first_sparse) {
  if (feature < first_sparse) return feature;
  const size_t index = feature - first_sparse;
  if (index >= sparse_positions_.size()) sparse_positions_.resize(index + 1, spare_position_);
  if (sparse_positions_[index] == spare_position_) sparse_positions_[index] = positions_++;
  return sparse_positions_[index];
}

template <typename GoesRight>
void TreeWalker::Descend(std::span<int32_t> positions, GoesRight goes_right) const {
  std::array<uint16_t, kPathsAtOnce> walking;
  size_t count = 0;
  for (size_t path = 0; path < positions.size(); ++path) {
    walking[count] = path;
    count += positions[path] >= 0;
  }
  const Node* nodes = nodes_.data();
  while (count > 0) {
    size_t kept = 0;
    for (size_t i = 0; i < count; ++i) {
      const size_t path = walking[i];
      const Node& node = nodes[positions[path]];
      const int32_t next = node.child[goes_right(path, node)];
      positions[path] = next;
      walking[kept] = path;
      kept += next >= 0;
    }
    count = kept;
  }
}

void TreeWalker::AddValues(std::span<const int32_t> positions, size_t first_tree,
                           std::span<double> out) const {
  if (out.size() == 1) {
    double sum = out[0];  // In a register, which halves the wait for each addition.
    for (const int32_t position : positions) sum += leaf_values_[~position];
    out[0] = sum;
    return;
  }
  size_t output = first_tree * leaf_width_ % out.size();
  for (const int32_t position : positions) {
    const double* values = &leaf_values_[~position * leaf_width_];
    for (size_t k = 0; k < leaf_width_; ++k) out[output++] += values[k];
    if (output == out.size()) output = 0;
  }
}

void TreeWalker::AddLeaves(const FeatureBlock& rows, size_t row, std::span<double> out,
                           std::span<uint32_t> reached) const {
  // Each value twice: with a missing value as -infinity, and as +infinity. All are 0 between calls,
  // so a sparse row sets only its entries.
  thread_local std::vector<double> input_storage;
  thread_local std::vector<uint8_t> category_storage;
  if (category_storage.size() < positions_) {
    input_storage.resize(2 * positions_);
    category_storage.resize(positions_);
  }
  double* inputs = input_storage.data();
  uint8_t* categories = category_storage.data();
  const bool has_categories = category_sets_.size() > 1;
  for (const size_t feature : dense_features_) {
    const double value = rows.feature(feature)[row];
    inputs[2 * feature] = std::isnan(value) ? -kInfinity : value;
    inputs[2 * feature + 1] = std::isnan(value) ? kInfinity : value;
    if (has_categories) categories[feature] = CategoryOf(value);
  }
  const auto set_sparse = [&](bool to_value) {
    for (const SparseEntry entry : rows.sparse[row]) {
      if (entry.index >= sparse_positions_.size()) break;
      std::fill_n(inputs + size_t{2} * sparse_positions_[entry.index], 2,
                  to_value ? entry.value : 0);
    }
  };
  set_sparse(true);

  const auto is_above = [inputs](size_t, const Node& node) {
    return size_t{inputs[node.input] > node.threshold};
  };
  thread_local std::vector<int32_t> starts;
  starts = roots_;
  for (const SparseEntry entry : rows.sparse[row]) {
    if (entry.index >= sparse_positions_.size()) break;
    // A node comes before its children, and without its sign a leaf comes after every node.
    for (const auto [tree, node] : run_nodes_[sparse_positions_[entry.index]])
      starts[tree] = static_cast<int32_t>(std::min<uint32_t>(starts[tree], node));
  }
  for (size_t first = 0; first < roots_.size(); first += kPathsAtOnce) {
    const std::span positions(&starts[first], std::min(kPathsAtOnce, roots_.size() - first));
    if (has_categories) {
      Descend(positions, [&](size_t tree, const Node& node) {
        return is_above(tree, node) |
               size_t{category_sets_[node.category_set].Contains(categories[node.input / 2])};
      });
    } else {
      Descend(positions, is_above);
    }
    AddValues(positions, first, out);
  }
  for (size_t tree = 0; tree < reached.size(); ++tree)
    reached[tree] = ~starts[tree] - first_leaves_[tree];
  set_sparse(false);
  for (const size_t feature : dense_features_) std::fill_n(inputs + 2 * feature, 2, 0);
}

void TreeWalker::AddLeaves(const FeatureBlock& rows, std::span<double> out) const {
  const auto value_of = [values = rows.values, stride = rows.rows](size_t row, const Node& node) {
    return values[node.input / 2 * stride + row];
  };
  const auto is_above = [&](size_t row, const Node& node) {
    const double value = value_of(row, node);
    return size_t{value > node.threshold} | (size_t{std::isnan(value)} & node.input);
  };
  const size_t outputs = out.size() / rows.rows;
  std::array<int32_t, FeatureBlock::kMaxRows> storage;
  const std::span positions(storage.data(), rows.rows);
  for (size_t tree = 0; tree < roots_.size(); ++tree) {
    std::ranges::fill(positions, roots_[tree]);
    if (category_sets_.size() > 1) {
      Descend(positions, [&](size_t row, const Node& node) {
        if (node.category_set == 0) return is_above(row, node);
        return size_t{category_sets_[node.category_set].Contains(CategoryOf(value_of(row, node)))};
      });
    } else {
      Descend(positions, is_above);
    }
    double* sums = &out[tree * leaf_width_ % outputs];
    for (size_t row = 0; row < rows.rows; ++row, sums += outputs) {
      const double* values = &leaf_values_[~positions[row] * leaf_width_];
      for (size_t k = 0; k < leaf_width_; ++k) sums[k] += values[k];
    }
  }
}

}  // namespace fitd
