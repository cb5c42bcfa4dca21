#include "engine/features/target_statistics/cross_fitting.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/random.h"
#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

// A part whose mean square is below this is only the rounding error of floats.
constexpr double kRoundingSquare = 1e-9;

struct SumAccumulator {
  double weight = 0;
  double sum = 0;  // Of the weighted deviations from the overall mean.

  void Add(double row_weight, double deviation) {
    weight += row_weight;
    sum += row_weight * deviation;
  }
  double Shrunk(double smooth) const { return weight + smooth > 0 ? sum / (weight + smooth) : 0; }
};

// The variance within categories over that between them, which makes the value the best linear
// predictor of a category's mean. Both come from the mean squares of a one-way analysis of
// variance.
double EstimateSmooth(std::span<const SumAccumulator> categories, double weight, double squares) {
  double between = 0;
  double crowding = 0;
  double count = 0;
  for (const SumAccumulator& category : categories) {
    if (category.weight == 0) continue;
    between += category.sum * category.sum / category.weight;
    crowding += category.weight * category.weight / weight;
    ++count;
  }
  const double within_variance = (squares - between) / (weight - count);
  const double between_variance = (between - (count - 1) * within_variance) / (weight - crowding);
  constexpr double kMostSmooth = 100;
  if (weight <= count || !(between_variance > 0)) return kMostSmooth;
  return std::clamp(within_variance / between_variance, 0.0, kMostSmooth);
}

void RemoveComponent(std::span<const float> unit, std::span<float> values) {
  const auto direction = View(unit.data(), unit.size());
  auto own = View(values.data(), values.size());
  own -= own.dot(direction) * direction;
}

}  // namespace

CrossFitting::CrossFitting(const EncoderTargets& targets, size_t rows, size_t fold_count)
    : count(fold_count), weights(targets.weights.begin(), targets.weights.end()) {
  weights.resize(rows, 1);
  for (size_t i = 0; i < targets.classes.size(); ++i) {
    if (targets.classes[i] < 0) weights[i] = 0;
  }
  for (size_t i = 0; i < rows; ++i) folds.push_back(i % count);
  Random(targets.seed).Shuffle(std::span(folds));
  for (size_t i = 0; i < targets.groups.size(); ++i)
    folds[i] = Random(targets.seed, targets.groups[i]).Below(count);
}

double CrossFitting::MeanOf(std::span<const double> values) const {
  const double weight = std::accumulate(weights.begin(), weights.end(), 0.0);
  double mean = 0;
  for (size_t i = 0; i < values.size(); ++i) mean += weights[i] / weight * values[i];
  return mean;
}

std::vector<std::string> TargetSuffixes(const EncoderTargets& targets) {
  if (!HasTargets(targets)) return {};
  if (targets.positive >= 0 || targets.names.size() == 1) return {""};
  std::vector<std::string> suffixes;
  for (const std::string& output : targets.names) suffixes.push_back(":" + output);
  return suffixes;
}

SpillVector<double> TargetValues(const EncoderTargets& targets, size_t index, size_t rows) {
  if (targets.classes.empty()) {
    const std::span<const double> numbers = targets.numbers.subspan(index * rows, rows);
    return {numbers.begin(), numbers.end()};
  }
  const int32_t wanted = targets.positive >= 0 ? targets.positive : static_cast<int32_t>(index);
  SpillVector<double> hits(rows);
  for (size_t i = 0; i < rows; ++i) hits[i] = targets.classes[i] == wanted;
  return hits;
}

GroupMeans FitGroupMeans(const CrossFitting& rows, std::span<const int32_t> ids, size_t groups,
                         std::span<const double> target, std::optional<double> smooth) {
  GroupMeans means{rows.MeanOf(target)};
  std::vector<SumAccumulator> sums(groups + 1);
  double weight = 0;
  double squares = 0;
  std::vector<SpillVector<RowIndex>> of_fold(rows.count);
  for (RowIndex i = 0; i < target.size(); ++i) {
    const double deviation = target[i] - means.overall;
    sums[ids[i]].Add(rows.weights[i], deviation);
    weight += rows.weights[i];
    squares += rows.weights[i] * deviation * deviation;
    of_fold[rows.folds[i]].push_back(i);
  }
  const double prior = smooth ? *smooth : EstimateSmooth(sums, weight, squares);
  for (size_t id = 0; id < groups; ++id)
    means.of_group.push_back(means.overall + sums[id].Shrunk(prior));

  // The sums over the earlier folds, and then those over the later ones. Subtracting a fold from
  // the total would leave a trace of its targets in the rounding error.
  SpillVector<SumAccumulator> others(target.size());
  for (int direction = 0; direction < 2; ++direction) {
    std::ranges::fill(sums, SumAccumulator());
    for (const std::span<const RowIndex> fold : of_fold) {
      for (const RowIndex i : fold) {
        others[i].weight += sums[ids[i]].weight;
        others[i].sum += sums[ids[i]].sum;
      }
      for (const RowIndex i : fold) sums[ids[i]].Add(rows.weights[i], target[i] - means.overall);
      sums.back() = {};
    }
    std::ranges::reverse(of_fold);
  }
  means.cross_fitted.reserve(target.size());
  for (const SumAccumulator& own : others)
    means.cross_fitted.push_back(means.overall + own.Shrunk(prior));
  return means;
}

Residuals::Residuals(const CrossFitting& rows, std::span<const double> target) {
  const double largest = std::ranges::max(rows.weights);
  for (const double weight : rows.weights) roots_.push_back(std::sqrt(weight / largest));
  residuals_.resize(rows.rows());
  Take({roots_.begin(), roots_.end()});
  residuals_ = NewPartOf(target);
}

std::vector<float> Residuals::NewPartOf(std::span<const double> feature) const {
  // Floats hold it once it is shifted and scaled to lie between 0 and 1.
  const auto [low, high] = std::ranges::minmax(feature);
  std::vector<float> part(feature.size());
  if (!std::isnormal(high - low)) return part;
  for (size_t i = 0; i < part.size(); ++i)
    part[i] = static_cast<float>(roots_[i] * ((feature[i] - low) / (high - low)));
  for (const std::vector<float>& unit : taken_) RemoveComponent(unit, part);
  return part;
}

void Residuals::Update(std::vector<float>& part) const { RemoveComponent(taken_.back(), part); }

double Residuals::Significance(std::span<const float> part) const {
  const auto own = View(part.data(), part.size());
  if (own.squaredNorm() < kRoundingSquare * static_cast<double>(part.size())) return 0;
  const auto products = own.cwiseProduct(View(residuals_.data(), residuals_.size()));
  const double spread = products.norm();
  return spread > 0 ? products.sum() / spread : 0;
}

void Residuals::Take(std::vector<float> part) {
  auto own = View(part.data(), part.size());
  if (own.squaredNorm() < kRoundingSquare * static_cast<double>(part.size())) own.setZero();
  own.normalize();
  RemoveComponent(taken_.emplace_back(std::move(part)), residuals_);
}

}  // namespace fitd
