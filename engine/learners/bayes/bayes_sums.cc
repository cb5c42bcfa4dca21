#include "engine/learners/bayes/bayes_sums.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// The log of part / whole, where smoothing by 0 or a class without rows may have left either at 0.
double LogFraction(double part, double whole) {
  return std::log(whole > 0 ? std::max(part / whole, 1e-300) : 1e-300);
}

struct Moments {
  double weight = 0;
  double mean = 0;
  double deviation = 0;

  // Of the rows of both. It squares nothing, so nothing overflows.
  Moments With(const Moments& other) const {
    if (weight <= 0 || other.weight <= 0) return weight <= 0 ? other : *this;
    const double fraction = other.weight / (weight + other.weight);
    const double apart = std::sqrt(fraction * (1 - fraction));
    return {weight + other.weight, std::lerp(mean, other.mean, fraction),
            std::hypot(std::sqrt(1 - fraction) * deviation, std::sqrt(fraction) * other.deviation,
                       apart * mean - apart * other.mean)};
  }
};

Moments MomentsOf(const BayesSums& sums, size_t j, size_t k) {
  return {sums.number_weights[j * sums.tables.classes + k], sums.tables.entry(j, 0)[k],
          sums.tables.entry(j, 1)[k]};
}

void FinishNumber(const BayesSums& sums, size_t j, double variance_fraction, BayesTables& out) {
  Moments all;
  for (size_t k = 0; k < out.classes; ++k) all = all.With(MomentsOf(sums, j, k));
  // Of this feature's own variance, so that a column's unit does not affect the others.
  const double floor = std::sqrt(std::max(variance_fraction, 1e-30)) * all.deviation;
  for (size_t k = 0; k < out.classes; ++k) {
    const Moments own = MomentsOf(sums, j, k).weight > 0 ? MomentsOf(sums, j, k) : all;
    out.entry(j, 0)[k] = own.mean;
    out.entry(j, 1)[k] = all.deviation == 0 ? 0
                                            : std::clamp(std::hypot(own.deviation, floor),
                                                         std::numeric_limits<double>::min(),
                                                         std::numeric_limits<double>::max());
  }
}

// The entries share out each class's total among them.
void FinishFractions(std::span<const size_t> entries, double alpha, BayesTables& out) {
  std::vector<double> totals(out.classes);
  for (const size_t entry : entries) {
    for (size_t k = 0; k < out.classes; ++k)
      totals[k] += out.values[entry * out.classes + k] + alpha;
  }
  ParallelBlocks(entries.size(), 16'384, [&](size_t begin, size_t end) {
    for (const size_t entry : entries.subspan(begin, end - begin)) {
      double* values = &out.values[entry * out.classes];
      for (size_t k = 0; k < out.classes; ++k)
        values[k] = LogFraction(values[k] + alpha, totals[k]);
    }
  });
}

// Bernoulli: x log p + (1 - x) log (1 - p), whose constant part goes to the bias.
void FinishIndicator(std::span<const double> class_weights, size_t j, double alpha,
                     BayesTables& out) {
  for (size_t k = 0; k < out.classes; ++k) {
    double& value = out.entry(j)[k];
    const double rows = class_weights[k];
    const double absent = LogFraction(std::max(rows - value, 0.0) + alpha, rows + 2 * alpha);
    value = LogFraction(value + alpha, rows + 2 * alpha) - absent;
    out.biases[k] += absent;
  }
}

}  // namespace

BayesTables::BayesTables(const ModelShape& shape)
    : classes(shape.outputs), starts{0}, biases(classes) {
  for (const FeatureInfo& feature : shape.features) {
    starts.push_back(starts.back() + (feature.kind == FeatureKind::kNumber     ? 2
                                      : feature.kind == FeatureKind::kCategory ? feature.categories
                                                                               : 1));
  }
}

BayesSums::BayesSums(const ModelShape& shape)
    : tables(shape), number_weights(CountDense(shape.features) * shape.outputs) {
  tables.values.resize(tables.starts.back() * shape.outputs);
}

void BayesSums::Add(const BayesSums& other, std::span<const FeatureInfo> features) {
  const double factor = std::min(other.unit / unit, 1e200);
  for (size_t k = 0; k < tables.classes; ++k) {
    tables.biases[k] += factor * other.tables.biases[k];
    for (size_t j = 0; j < features.size(); ++j) {
      if (features[j].kind != FeatureKind::kNumber) {
        for (size_t i = 0; i < tables.starts[j + 1] - tables.starts[j]; ++i)
          tables.entry(j, i)[k] += factor * other.tables.entry(j, i)[k];
        continue;
      }
      Moments theirs = MomentsOf(other, j, k);
      theirs.weight *= factor;
      const Moments both = MomentsOf(*this, j, k).With(theirs);
      number_weights[j * tables.classes + k] = both.weight;
      tables.entry(j, 0)[k] = both.mean;
      tables.entry(j, 1)[k] = both.deviation;
    }
  }
}

BayesTables ToLikelihoods(const BayesSums& sums, std::span<const FeatureInfo> features,
                          const BayesSmoothing& smoothing) {
  BayesTables out = sums.tables;
  const std::vector<double>& class_weights = sums.tables.biases;
  const double total = std::accumulate(class_weights.begin(), class_weights.end(), 0.0);
  for (size_t k = 0; k < out.classes; ++k) {
    out.biases[k] = smoothing.fit_prior ? LogFraction(class_weights[k], total) : 0;
    // A class without rows must lose whatever the features say.
    if (class_weights[k] <= 0) out.biases[k] = -1e250;
  }
  const double alpha = std::min(smoothing.alpha / sums.unit, 1e280);
  // The words of each text are one multinomial, and all columns of counts together are another.
  std::map<int64_t, std::vector<size_t>> counts;
  for (size_t j = 0; j < features.size(); ++j) {
    const FeatureInfo& feature = features[j];
    if (feature.kind == FeatureKind::kNumber)
      FinishNumber(sums, j, smoothing.variance_fraction, out);
    if (feature.kind == FeatureKind::kIndicator) FinishIndicator(class_weights, j, alpha, out);
    if (feature.kind == FeatureKind::kCount)
      counts[feature.sparse ? feature.column : int64_t{-1}].push_back(out.starts[j]);
    if (feature.kind != FeatureKind::kCategory) continue;
    std::vector<size_t> categories(feature.categories);
    std::iota(categories.begin(), categories.end(), out.starts[j]);
    FinishFractions(categories, alpha, out);
  }
  for (const auto& [column, entries] : counts) FinishFractions(entries, alpha, out);
  return out;
}

}  // namespace fitd
