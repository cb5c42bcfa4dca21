#include "engine/learners/trees/boosting/linear_leaves.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

using TermVector = Eigen::Matrix<double, LinearLeaves::kMaxTerms, 1>;
using TermMatrix = Eigen::Matrix<double, LinearLeaves::kMaxTerms, LinearLeaves::kMaxTerms>;

// This fraction of the values at either end lies outside a feature's range.
constexpr double kTailFraction = 0.002;

// Empty unless there are three or more distinct values: a split already tells two apart.
std::optional<FeatureRange> RangeOf(std::vector<double> values) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  if (values.empty()) return std::nullopt;
  const auto tail = static_cast<ptrdiff_t>(kTailFraction * static_cast<double>(values.size()));
  std::ranges::nth_element(values, values.begin() + tail);
  const double low = values[tail];
  std::ranges::nth_element(values, values.end() - 1 - tail);
  const double high = *(values.end() - 1 - tail);
  const auto is_between = [&](double value) { return value > low && value < high; };
  if (!std::isnormal(high - low) || std::ranges::none_of(values, is_between)) return std::nullopt;
  return FeatureRange{low, high - low};
}

}  // namespace

LinearLeaves::LinearLeaves(const FeatureSource& source)
    : ranges_(CountDense(source.features())),
      variances_(ranges_.size()),
      positions_(source.rows() * ranges_.size()) {
  ParallelFor(ranges_.size(), [&](size_t feature) {
    if (source.features()[feature].kind != FeatureKind::kNumber) return;
    std::vector<double> values(source.rows());
    source.Read(feature, Rows::All(values.size()), values.data());
    const std::optional<FeatureRange> range = RangeOf(values);
    if (!range) return;
    ranges_[feature] = *range;
    double count = 0;
    double sum = 0;
    double squares = 0;
    for (size_t row = 0; row < values.size(); ++row) {
      const double position = range->PositionOf(values[row]);
      positions_[row * ranges_.size() + feature] = static_cast<float>(position);
      if (std::isnan(position)) continue;
      ++count;
      sum += position;
      squares += position * position;
    }
    variances_[feature] = (squares - sum * sum / count) / count;
  });
}

std::vector<std::vector<uint32_t>> LinearLeaves::ChooseFeatures(const Tree& tree) const {
  std::vector<std::vector<uint32_t>> of_leaf(tree.leaves());
  for (size_t i = 0; i < tree.splits.size(); ++i) {
    const uint32_t feature = tree.splits[i].feature;
    std::vector<uint32_t>& own = of_leaf[tree.splits[i].leaf];
    if (feature < variances_.size() && variances_[feature] > 0) {
      std::erase(own, feature);
      if (own.size() == kMaxTerms) own.erase(own.begin());
      own.push_back(feature);
    }
    of_leaf[i + 1] = own;
  }
  return of_leaf;
}

// With x centered on its hessian-weighted mean in the leaf, the slopes are independent of the
// leaf's value, and the Newton step is -(sum h x x' + penalty)^-1 sum g x. A missing value takes
// the mean.
void LinearLeaves::Fit(const GrowthTask& task, const RowPartition& rows, Rules rules,
                       Tree& tree) const {
  const std::vector<std::vector<uint32_t>> features = ChooseFeatures(tree);
  tree.term_starts.assign(1, 0);
  for (const std::vector<uint32_t>& own : features)
    tree.term_starts.push_back(tree.term_starts.back() + own.size());
  tree.terms.resize(tree.term_starts.back());

  const auto fit_leaf = [&](size_t leaf) {
    const std::vector<uint32_t>& own = features[leaf];
    const auto count = std::ssize(own);
    if (count == 0) return;
    TermVector sums = TermVector::Zero();
    TermVector weights = TermVector::Zero();
    rows.ForEachSampled(leaf, [&](size_t row) {
      const double hessian = task.scale.Hessian(task.gradients[row]);
      for (ptrdiff_t j = 0; j < count; ++j) {
        const float position = PositionsOf(row)[own[j]];
        sums[j] += std::isnan(position) ? 0 : hessian * position;
        weights[j] += std::isnan(position) ? 0 : hessian;
      }
    });
    const TermVector means = (sums.array() / weights.array().max(1)).cast<float>().cast<double>();

    TermMatrix gram = TermMatrix::Zero();
    TermVector pull = TermVector::Zero();
    rows.ForEachSampled(leaf, [&](size_t row) {
      TermVector x = TermVector::Zero();
      for (ptrdiff_t j = 0; j < count; ++j) {
        const float position = PositionsOf(row)[own[j]];
        x[j] = std::isnan(position) ? 0 : position - means[j];
      }
      const double hessian = task.scale.Hessian(task.gradients[row]);
      for (ptrdiff_t j = 0; j < count; ++j) gram.col(j) += hessian * x[j] * x;
      pull -= GradientScale::Gradient(task.gradients[row]) * x;
    });
    gram /= task.scale.per_hessian();
    for (ptrdiff_t j = 0; j < gram.rows(); ++j)
      gram(j, j) += j < count ? rules.penalty * variances_[own[j]] + 1e-9 * gram(j, j) : 1;
    TermVector slopes = gram.llt().solve(pull / task.scale.per_gradient());
    if (!slopes.allFinite()) slopes.setZero();

    const double reach = slopes.cwiseAbs().dot(means.cwiseMax(TermVector::Ones() - means));
    if (rules.max_step > 0 && reach > rules.max_step) slopes *= rules.max_step / reach;
    tree.leaf_values[leaf] -= slopes.dot(means);
    for (ptrdiff_t j = 0; j < count; ++j)
      tree.terms[tree.term_starts[leaf] + j] = {own[j], static_cast<float>(means[j]), slopes[j]};
  };
  ParallelBlocks(tree.leaves(), BlockCount(tree.leaves(), rows.shards()),
                 [&](size_t begin, size_t end) {
                   for (size_t leaf = begin; leaf < end; ++leaf) fit_leaf(leaf);
                 });
}

void LinearLeaves::AddToScores(const Tree& tree, const RowPartition& rows, double* scores) const {
  ParallelFor(rows.shards(), [&](size_t shard) {
    for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) {
      const std::span<const LeafTerm> terms = tree.TermsOf(leaf);
      for (const auto offsets : {rows.Sampled(leaf, shard), rows.Others(leaf, shard)}) {
        for (const uint16_t offset : offsets) {
          const size_t row = shard * RowPartition::kShardRows + offset;
          double sum = 0;
          for (const LeafTerm& term : terms) {
            const float position = PositionsOf(row)[term.feature];
            sum += term.slope * (std::isnan(position) ? term.fill : position);
          }
          scores[row] += sum;
        }
      }
    }
  });
}

}  // namespace fitd
