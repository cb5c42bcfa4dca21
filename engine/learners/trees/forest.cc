#include "engine/learners/trees/forest.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

namespace fitd {
namespace {

// The arrays with an entry for each split, or each split of one kind, read tree by tree.
struct StoredSplits {
  std::span<const uint32_t> leaves;
  std::span<const uint32_t> tests;  // Twice the feature, plus 1 if missing values go right.
  std::span<const double> thresholds;
  std::span<const uint8_t> category_sets;  // Each is a length, then that many of its first bytes.
};

// Removes the first `count` items of `items`, and returns them.
template <typename T>
std::span<const T> Take(std::span<const T>& items, size_t count) {
  const std::span<const T> taken = items.first(count);
  items = items.subspan(count);
  return taken;
}

void AppendCategorySet(const CategorySet& set, std::vector<uint8_t>& out) {
  uint8_t length = set.bits.size();
  while (length > 0 && set.bits[length - 1] == 0) --length;
  out.push_back(length);
  out.insert(out.end(), set.bits.begin(), set.bits.begin() + length);
}

absl::StatusOr<CategorySet> TakeCategorySet(const ArchiveReader& in,
                                            std::span<const uint8_t>& bytes) {
  CategorySet set;
  if (bytes.empty() || bytes[0] >= bytes.size() || bytes[0] > set.bits.size()) {
    return in.Damaged("level_sets", "has the wrong size");
  }
  const size_t length = Take(bytes, 1)[0];
  std::ranges::copy(Take(bytes, length), set.bits.begin());
  if (set.Contains(kMissingCategoryCode)) return in.Damaged("level_sets", "is out of range");
  return set;
}

absl::Status TakeSplits(const ArchiveReader& in, std::span<const FeatureInfo> features,
                        size_t count, StoredSplits& stored, Tree& tree) {
  tree.splits.reserve(count);
  for (size_t i = 0; i < count; ++i) {
    const uint32_t test = Take(stored.tests, 1)[0];
    Split split{
        .leaf = Take(stored.leaves, 1)[0], .feature = test / 2, .missing_right = test % 2 == 1};
    if (split.leaf > i) return in.Damaged("split_leaves", "is out of range");
    if (split.feature >= features.size()) return in.Damaged("split_tests", "is out of range");
    if (features[split.feature].kind == FeatureKind::kCategory) {
      split.category_set = static_cast<int32_t>(tree.category_sets.size());
      FITD_ASSIGN_OR_RETURN(tree.category_sets.emplace_back(),
                            TakeCategorySet(in, stored.category_sets));
    } else {
      if (stored.thresholds.empty()) return in.Damaged("thresholds", "has the wrong size");
      split.threshold = Take(stored.thresholds, 1)[0];
      if (!std::isfinite(split.threshold)) return in.Damaged("thresholds", "is not finite");
    }
    tree.splits.push_back(split);
  }
  return absl::OkStatus();
}

void SaveLinearLeaves(const Forest& forest, ArchiveWriter out) {
  std::vector<double> ranges;
  for (const auto [low, width] : forest.ranges) ranges.insert(ranges.end(), {low, width});
  std::vector<uint8_t> counts;
  std::vector<uint32_t> features;
  std::vector<float> fills;
  std::vector<double> slopes;
  for (const Tree& tree : forest.trees) {
    for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) counts.push_back(tree.TermsOf(leaf).size());
    for (const LeafTerm& term : tree.terms) {
      features.push_back(term.feature);
      fills.push_back(term.fill);
      slopes.push_back(term.slope);
    }
  }
  out.Put("ranges", ranges);
  out.Put("counts", counts);
  out.Put("features", features);
  out.Put("fills", fills);
  out.Put("slopes", slopes);
}

absl::Status LoadLinearLeaves(const ArchiveReader& in, size_t leaves, Forest& forest) {
  if (forest.leaf_width != 1) return in.Damaged("ranges", "does not suit leaves of several values");
  FITD_ASSIGN_OR_RETURN(const auto ranges, in.GetFinite("ranges", 2 * forest.first_sparse));
  for (size_t i = 0; i < ranges.size(); i += 2) {
    if (ranges[i + 1] <= 0) return in.Damaged("ranges", "is out of range");
    forest.ranges.push_back({ranges[i], ranges[i + 1]});
  }
  FITD_ASSIGN_OR_RETURN(auto counts, in.Get<uint8_t>("counts", leaves));
  const size_t terms = std::accumulate(counts.begin(), counts.end(), size_t{0});
  FITD_ASSIGN_OR_RETURN(const auto features, in.Get<uint32_t>("features", terms));
  FITD_ASSIGN_OR_RETURN(const auto fills, in.Get<float>("fills", terms));
  FITD_ASSIGN_OR_RETURN(const auto slopes, in.Get<double>("slopes", terms));
  if (terms > std::numeric_limits<int32_t>::max()) return in.Damaged("counts", "is out of range");
  size_t next = 0;
  for (Tree& tree : forest.trees) {
    tree.term_starts.push_back(0);
    for (const uint8_t count : Take(counts, tree.leaves()))
      tree.term_starts.push_back(tree.term_starts.back() + count);
    tree.terms.resize(tree.term_starts.back());
    for (LeafTerm& term : tree.terms) {
      term = {features[next], fills[next], slopes[next]};
      ++next;
      if (term.feature >= forest.first_sparse) return in.Damaged("features", "is out of range");
      if (!(term.fill >= 0 && term.fill <= 1)) return in.Damaged("fills", "is out of range");
    }
  }
  return absl::OkStatus();
}

}  // namespace

void Tree::ScaleLeaves(double factor) {
  for (double& value : leaf_values) value *= factor;
  for (LeafTerm& term : terms) term.slope *= factor;
}

size_t Tree::Depth() const {
  std::vector<uint32_t> depths(leaves());
  for (size_t i = 0; i < splits.size(); ++i) depths[i + 1] = ++depths[splits[i].leaf];
  return std::ranges::max(depths);
}

CategorySet Tree::RightCategories(const Split& split) const {
  CategorySet set = category_sets[split.category_set];
  if (split.missing_right) set.Add(kMissingCategoryCode);
  return set;
}

std::vector<std::array<int32_t, 2>> Tree::Children() const {
  // Going backwards, subtree[leaf] is the node that the later splits have grown from that leaf.
  std::vector<int32_t> subtree(leaves());
  for (size_t leaf = 0; leaf < leaves(); ++leaf) subtree[leaf] = ~static_cast<int32_t>(leaf);
  std::vector<std::array<int32_t, 2>> children(splits.size());
  for (size_t i = splits.size(); i-- > 0;) {
    children[i] = {subtree[splits[i].leaf], subtree[i + 1]};
    subtree[splits[i].leaf] = static_cast<int32_t>(i);
  }
  return children;
}

bool Forest::IsBounded() const {
  std::vector<double> reach(outputs());
  std::ranges::transform(base, reach.begin(), [](double value) { return std::abs(value); });
  for (size_t t = 0; t < trees.size(); ++t) {
    double largest = 0;
    for (const double value : trees[t].leaf_values) {
      if (!std::isfinite(value)) return false;
      largest = std::max(largest, std::abs(value));
    }
    for (const LeafTerm& term : trees[t].terms) largest += std::abs(term.slope);
    for (size_t k = 0; k < leaf_width; ++k) reach[FirstOutputOf(t) + k] += largest;
  }
  return std::ranges::all_of(reach, [](double value) { return std::isfinite(value); });
}

absl::Status CheckBounded(const Forest& forest) {
  if (forest.IsBounded()) return absl::OkStatus();
  return Error(reason::kUnsuitableData,
               "the trees' sums are too large for a double; scale the target down");
}

void SaveForest(const Forest& forest, ArchiveWriter out) {
  size_t leaves = 0;
  for (const Tree& tree : forest.trees) leaves += tree.leaves();
  // The archive copies each array, so only one at a time is gathered.
  const auto put = [&]<typename T>(std::string_view name, std::vector<T> array, size_t room,
                                   auto add_tree) {
    array.reserve(room);
    for (const Tree& tree : forest.trees) add_tree(tree, array);
    out.Put(name, array);
  };
  out.Put("base", forest.base);
  out.PutScalar<uint64_t>("leaf_width", forest.leaf_width);
  put("split_counts", std::vector<uint32_t>(), forest.trees.size(),
      [](const Tree& tree, auto& counts) { counts.push_back(tree.splits.size()); });
  put("split_leaves", std::vector<uint32_t>(), leaves, [](const Tree& tree, auto& divided) {
    for (const Split& split : tree.splits) divided.push_back(split.leaf);
  });
  put("split_tests", std::vector<uint32_t>(), leaves, [](const Tree& tree, auto& tests) {
    for (const Split& split : tree.splits) {
      tests.push_back(2 * split.feature + (split.missing_right ? 1 : 0));
    }
  });
  put("thresholds", std::vector<double>(), leaves, [](const Tree& tree, auto& thresholds) {
    for (const Split& split : tree.splits) {
      if (split.category_set == Split::kNumeric) thresholds.push_back(split.threshold);
    }
  });
  put("level_sets", std::vector<uint8_t>(), 0, [](const Tree& tree, auto& bytes) {
    for (const Split& split : tree.splits) {
      if (split.category_set != Split::kNumeric)
        AppendCategorySet(tree.category_sets[split.category_set], bytes);
    }
  });
  put("leaf_values", std::vector<double>(), leaves * forest.leaf_width,
      [](const Tree& tree, auto& values) {
        values.insert(values.end(), tree.leaf_values.begin(), tree.leaf_values.end());
      });
  put("leaf_shares", std::vector<float>(), leaves, [](const Tree& tree, auto& fractions) {
    fractions.insert(fractions.end(), tree.leaf_fractions.begin(), tree.leaf_fractions.end());
  });
  if (forest.has_linear_leaves()) SaveLinearLeaves(forest, out.Section("terms"));
}

absl::StatusOr<Forest> LoadForest(const ArchiveReader& in, std::span<const FeatureInfo> features,
                                  size_t outputs) {
  Forest forest{.first_sparse = CountDense(features)};
  FITD_ASSIGN_OR_RETURN(forest.base, in.GetFinite("base", outputs));
  FITD_ASSIGN_OR_RETURN(forest.leaf_width, in.GetScalar<uint64_t>("leaf_width"));
  if (forest.leaf_width != 1 && forest.leaf_width != outputs) {
    return in.Damaged("leaf_width", "is out of range");
  }
  FITD_ASSIGN_OR_RETURN(const auto counts, in.Get<uint32_t>("split_counts"));
  const size_t splits = std::accumulate(counts.begin(), counts.end(), size_t{0});
  const size_t leaves = splits + counts.size();
  if (leaves > std::numeric_limits<int32_t>::max()) {
    return in.Damaged("split_counts", "is out of range");
  }
  StoredSplits stored;
  FITD_ASSIGN_OR_RETURN(stored.leaves, in.Get<uint32_t>("split_leaves", splits));
  FITD_ASSIGN_OR_RETURN(stored.tests, in.Get<uint32_t>("split_tests", splits));
  FITD_ASSIGN_OR_RETURN(stored.thresholds, in.Get<double>("thresholds"));
  FITD_ASSIGN_OR_RETURN(stored.category_sets, in.Get<uint8_t>("level_sets"));
  FITD_ASSIGN_OR_RETURN(auto values, in.Get<double>("leaf_values", leaves * forest.leaf_width));
  FITD_ASSIGN_OR_RETURN(auto fractions, in.Get<float>("leaf_shares", leaves));
  if (!std::ranges::all_of(fractions,
                           [](float fraction) { return fraction >= 0 && fraction <= 1; })) {
    return in.Damaged("leaf_shares", "is out of range");
  }

  forest.trees.resize(counts.size());
  for (size_t t = 0; t < counts.size(); ++t) {
    Tree& tree = forest.trees[t];
    FITD_RETURN_IF_ERROR(TakeSplits(in, features, counts[t], stored, tree));
    const auto own_values = Take(values, tree.leaves() * forest.leaf_width);
    tree.leaf_values.assign(own_values.begin(), own_values.end());
    const auto own_fractions = Take(fractions, tree.leaves());
    tree.leaf_fractions.assign(own_fractions.begin(), own_fractions.end());
  }
  if (!stored.thresholds.empty()) return in.Damaged("thresholds", "has the wrong size");
  if (!stored.category_sets.empty()) return in.Damaged("level_sets", "has the wrong size");
  if (in.Has("terms/ranges"))
    FITD_RETURN_IF_ERROR(LoadLinearLeaves(in.Section("terms"), leaves, forest));
  if (!forest.IsBounded()) return in.Damaged("leaf_values", "has no finite sum");
  return forest;
}

}  // namespace fitd
