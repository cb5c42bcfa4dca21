#include "engine/learners/trees/cart/cart_grower.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/learners/trees/binning/bins.h"
#include "engine/learners/trees/cart/cart_criteria.h"
#include "engine/learners/trees/cart/cart_search.h"
#include "engine/learners/trees/cart/pruning.h"
#include "engine/learners/trees/unit.h"

namespace fitd {
namespace {

// The product of two of these, and of a rounding error, is still a normal double.
constexpr double kLeastWeight = 0x1p-400;
// Searching this many values takes several times as long as handing them to another thread.
constexpr size_t kValuesPerTask = 2048;

// The growth of one tree.
template <typename Criterion>
class Growth {
 public:
  // The limits on impurity in `rules` are in the criterion's units.
  Growth(const RankedFeatures& data, const CartRules& rules, size_t leaf_width,
         std::span<const Example> examples, std::span<RowIndex> rows, Criterion criterion,
         Random& random)
      : data_(data),
        rules_(rules),
        leaf_width_(leaf_width),
        examples_(examples),
        rows_(rows),
        criterion_(std::move(criterion)),
        random_(random),
        features_(data.features()),
        moved_(rows.size()) {
    std::iota(features_.begin(), features_.end(), 0);
    for (const RowIndex row : rows) total_weight_ += examples[row].weight;
  }

  // Depth first, which keeps a subtree's rows in the cache; but best first if leaves are limited.
  CartTree Run() && {
    AddLeaf();
    Open(0, rows_, 0);
    while (!open_.empty() && tree().leaves() < rules_.max_leaf_nodes) {
      ThrowIfCancelled();
      if (is_best_first()) std::ranges::pop_heap(open_, {}, GainOf);
      const OpenLeaf leaf = open_.back();
      open_.pop_back();
      Divide(leaf);
    }
    if (rules_.ccp_alpha > 0) Prune(rules_.ccp_alpha, grown_, leaf_weights_);
    tree().leaf_fractions.reserve(leaf_weights_.size());
    for (const double weight : leaf_weights_) {
      tree().leaf_fractions.push_back(static_cast<float>(std::min(1.0, weight / total_weight_)));
    }
    tree().splits.shrink_to_fit();
    tree().leaf_values.shrink_to_fit();
    return std::move(grown_);
  }

 private:
  struct OpenLeaf {
    uint32_t leaf;
    std::span<RowIndex> rows;
    size_t depth;
    CartSplit split;
  };

  static double GainOf(const OpenLeaf& leaf) { return leaf.split.gain; }
  bool is_best_first() const { return rules_.max_leaf_nodes != CartRules::kNoLimit; }
  Tree& tree() { return grown_.tree; }

  void AddLeaf() {
    leaf_weights_.push_back(0);
    for (size_t k = 0; k < leaf_width_; ++k) tree().leaf_values.push_back(0);
  }

  // Gives `leaf` its value and weight, and queues its best split if it may have one.
  void Open(uint32_t leaf, std::span<RowIndex> rows, size_t depth) {
    const NodeSummary summary =
        criterion_.Prepare(examples_.data(), rows, &tree().leaf_values[leaf * leaf_width_]);
    leaf_weights_[leaf] = summary.weight;
    const CartNode node{data_,
                        rows,
                        rules_.min_samples_leaf,
                        rules_.min_weight_fraction_leaf * total_weight_,
                        rules_.exact_thresholds,
                        rules_.random_thresholds ? std::optional(random_.Next()) : std::nullopt};
    if (summary.is_pure || depth >= rules_.max_depth || rows.size() < rules_.min_samples_split ||
        rows.size() < 2 * node.min_child_rows || summary.weight < 2 * node.min_child_weight) {
      return;
    }
    const CartSplit split = BestSplit(node);
    // A split that gains nothing is made too: its children's splits may, as in exclusive or.
    if (split.gain < rules_.min_impurity_decrease * total_weight_) return;
    open_.push_back({leaf, rows, depth, split});
    if (is_best_first()) std::ranges::push_heap(open_, {}, GainOf);
  }

  // Draws max_features features, and then more until one of them can split the node. The first
  // drawn wins a tie.
  CartSplit BestSplit(const CartNode& node) {
    CartSplit best;
    const size_t all = features_.size();
    size_t drawn = 0;
    for (size_t count = std::min(rules_.max_features, all); drawn < all && best.gain < 0;
         count = 1) {
      for (size_t i = drawn; i < drawn + count; ++i) {
        std::swap(features_[i], features_[i + random_.Below(all - i)]);
      }
      Search(node, std::span(features_).subspan(drawn, count), best);
      drawn += count;
    }
    return best;
  }

  void Search(const CartNode& node, std::span<const uint32_t> features, CartSplit& best) const {
    if (features.size() <= kFeaturesPerSearch)
      return SearchSplits(node, criterion_, features, best);
    const size_t groups = BlockCount(features.size(), kFeaturesPerSearch);
    const auto group = [&](size_t i) {
      const size_t begin = features.size() * i / groups;
      return features.subspan(begin, features.size() * (i + 1) / groups - begin);
    };
    if (node.rows.size() * kFeaturesPerSearch < kValuesPerTask) {
      for (size_t i = 0; i < groups; ++i) SearchSplits(node, criterion_, group(i), best);
      return;
    }
    std::vector<CartSplit> found(groups);
    ParallelFor(groups, [&](size_t i) { SearchSplits(node, criterion_, group(i), found[i]); });
    best = *std::ranges::max_element(found, {}, &CartSplit::gain);
  }

  // Moves the rows for which goes_right() is true to the end, keeping their order, and returns how
  // many stay. Each is written to both sides, since a branch here could not be predicted.
  template <typename GoesRight>
  size_t PartitionBy(std::span<RowIndex> rows, GoesRight goes_right) {
    RowIndex* moved = moved_.data();
    size_t right = 0;
    for (size_t i = 0; i < rows.size(); ++i) {
      const RowIndex row = rows[i];
      rows[i - right] = row;
      moved[right] = row;
      right += goes_right(row);
    }
    std::copy_n(moved, right, rows.last(right).begin());
    return rows.size() - right;
  }

  size_t Partition(std::span<RowIndex> rows, const CartSplit& split) {
    const uint8_t* bins = data_.bins() + split.feature;
    const size_t stride = data_.row_bytes();
    if (split.kind == CartSplit::Kind::kCategories) {
      return PartitionBy(
          rows, [&](size_t row) { return split.right_categories.Contains(bins[row * stride]); });
    }
    // Missing values have the highest code, so the codes that go right are one run: one unsigned
    // comparison.
    const uint32_t missing_count = split.missing_right ? 1 : 0;
    if (split.kind == CartSplit::Kind::kBins) {
      const uint32_t first = split.below + 1;
      const uint32_t count = kMissingCategoryCode - first + missing_count;
      return PartitionBy(rows, [=](size_t row) { return bins[row * stride] - first < count; });
    }
    const uint32_t* ranks = data_.feature(split.feature).ranks.data();
    const uint32_t first = ranks[split.below] + 1;
    const uint32_t count = RankedFeatures::kMissingRank - first + missing_count;
    return PartitionBy(rows, [=](size_t row) { return ranks[row] - first < count; });
  }

  double ThresholdOf(const CartSplit& split) const {
    if (split.above == CartSplit::kOnlyMissing) return std::numeric_limits<double>::max();
    const auto& ranges = data_.feature(split.feature).ranges;
    const bool by_rows = split.kind == CartSplit::Kind::kRows;
    const double below =
        by_rows ? data_.Value(split.feature, split.below) : ranges[split.below].highest;
    const double above =
        by_rows ? data_.Value(split.feature, split.above) : ranges[split.above].lowest;
    // A draw within a bin moves to its edge.
    return split.drawn >= below && split.drawn < above ? split.drawn : CutBetween(below, above);
  }

  void Divide(const OpenLeaf& parent) {
    const CartSplit& found = parent.split;
    const size_t left_rows = Partition(parent.rows, found);
    const auto right = static_cast<uint32_t>(leaf_weights_.size());
    AddLeaf();
    Open(right, parent.rows.subspan(left_rows), parent.depth + 1);
    Open(parent.leaf, parent.rows.first(left_rows), parent.depth + 1);

    // What the node has not seen goes the way of most of its weight.
    const bool right_is_heavier = leaf_weights_[right] > leaf_weights_[parent.leaf];
    Split split{.leaf = parent.leaf,
                .feature = found.feature,
                .missing_right = found.has_missing ? found.missing_right : right_is_heavier};
    if (found.kind == CartSplit::Kind::kCategories) {
      split.category_set = static_cast<int32_t>(tree().category_sets.size());
      CategorySet& set = tree().category_sets.emplace_back();
      const auto categories = static_cast<uint8_t>(data_.feature(found.feature).categories);
      for (uint8_t category = 0; category < categories; ++category) {
        if (right_is_heavier ? !found.left_categories.Contains(category)
                             : found.right_categories.Contains(category)) {
          set.Add(category);
        }
      }
    } else {
      split.threshold = ThresholdOf(found);
    }
    tree().splits.push_back(split);
    grown_.gains.push_back(found.gain / total_weight_);
  }

  const RankedFeatures& data_;
  const CartRules& rules_;
  size_t leaf_width_;
  std::span<const Example> examples_;
  std::span<RowIndex> rows_;  // Those of each leaf are one run, ascending.
  Criterion criterion_;
  Random& random_;
  std::vector<uint32_t> features_;
  std::vector<RowIndex> moved_;
  double total_weight_ = 0;
  std::vector<OpenLeaf> open_;
  CartTree grown_;
  std::vector<double> leaf_weights_;
};

}  // namespace

void CartTree::AddImportances(double weight, std::span<double> importances) const {
  const double total = std::accumulate(gains.begin(), gains.end(), 0.0);
  for (size_t i = 0; i < gains.size() && total > 0; ++i) {
    importances[tree.splits[i].feature] += weight * (gains[i] / total);
  }
}

CartGrower::CartGrower(const TrainingData& data, const CartRules& rules)
    : data_(data),
      rules_(rules),
      features_(data.features),
      leaf_width_(ScoreCount(data.task, data.outputs)),
      weights_(data.rows(), 1) {
  const double weight_unit = UnitOf(data.weights);
  for (size_t row = 0; row < data.weights.size(); ++row) {
    weights_[row] = std::max(data.weights[row] / weight_unit, kLeastWeight);
  }
  const bool is_binary_gini = data.outputs == 2 && !rules.entropy;
  if (data.task == Task::kRegression) target_unit_ = UnitOf(data.targets);
  for (double* limit : {&rules_.min_impurity_decrease, &rules_.ccp_alpha}) {
    *limit = *limit / target_unit_ / target_unit_ / (is_binary_gini ? 2 : 1);
  }
}

double CartGrower::EstimateBytes(size_t rows, const ModelShape& shape) {
  return static_cast<double>(rows) * static_cast<double>(2 * shape.features.size() + 40);
}

CartTree CartGrower::Grow(std::span<const double> weights, Random& random) const {
  const bool classifies = data_.task == Task::kClassification;
  std::vector<Example> examples(data_.rows());
  std::vector<RowIndex> rows(data_.rows());
  const double per_unit = 1 / target_unit_;
  size_t count = 0;
  for (RowIndex row = 0; row < examples.size(); ++row) {
    examples[row] = {std::max(weights[row], kLeastWeight),
                     classifies ? data_.classes[row] : data_.targets[row] * per_unit};
    rows[count] = row;
    count += weights[row] > 0;
  }
  const auto grow = [&](auto criterion) {
    return Growth(features_, rules_, leaf_width_, examples, std::span(rows).first(count),
                  std::move(criterion), random)
        .Run();
  };
  if (leaf_width_ > 1 || rules_.entropy) {
    return grow(ClassCriterion(count, data_.outputs, rules_.entropy));
  }
  CartTree grown = grow(VarianceCriterion(count));
  for (double& value : grown.tree.leaf_values) value *= target_unit_;
  return grown;
}

}  // namespace fitd
