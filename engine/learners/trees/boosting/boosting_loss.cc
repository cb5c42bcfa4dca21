#include "engine/learners/trees/boosting/boosting_loss.h"

#include <hwy/highway.h>
// Must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/learners/trees/unit.h"
#include "engine/math/weighted_quantile.h"

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kTaskRows = RowPartition::kShardRows;
constexpr size_t kChunkRows = 512;
// A value for each row of a chunk. Steps pass these on within the first-level cache.
using Chunk = std::array<double, kChunkRows>;

// Replaces the first `count` values, none above 0, by their exponentials.
void Exponentiate(Chunk& values, size_t count) {
  const hn::CappedTag<double, 8> d;
  const size_t lanes = hn::Lanes(d);
  std::fill(values.begin() + count, values.begin() + BlockCount(count, lanes) * lanes, 0.0);
  for (size_t i = 0; i < count; i += lanes) {
    const auto exponent = hn::Max(hn::LoadU(d, &values[i]), hn::Set(d, -100));
    hn::StoreU(hn::Exp(d, exponent), d, &values[i]);
  }
}

// Calls body(first_row, count) for each chunk, in parallel.
void ForEachChunk(size_t rows, absl::FunctionRef<void(size_t, size_t)> body) {
  ParallelBlocks(rows, kTaskRows, [&](size_t begin, size_t end) {
    for (size_t row = begin; row < end; row += kChunkRows)
      body(row, std::min(kChunkRows, end - row));
  });
}

// What all losses share: weighting the derivatives and putting them into fixed point.
class WeightedLoss : public BoostingLoss {
 protected:
  explicit WeightedLoss(const TrainingData& data) : data_(data), total_weight_(TotalWeight(data)) {}

  // derive(first_row, count, gradients, hessians) gives a chunk's derivatives, within the bounds.
  GradientScale Encode(double gradient_bound, double hessian_bound, std::span<GradientSum> out,
                       absl::FunctionRef<void(size_t, size_t, Chunk&, Chunk&)> derive) const {
    const GradientScale scale(out.size(), gradient_bound * total_weight_,
                              hessian_bound * total_weight_);
    ForEachChunk(out.size(), [&](size_t first, size_t count) {
      Chunk gradients, hessians;
      derive(first, count, gradients, hessians);
      for (size_t i = 0; i < count && !data_.weights.empty(); ++i) {
        gradients[i] *= data_.weights[first + i];
        hessians[i] *= data_.weights[first + i];
      }
      const GradientScale own = scale;  // A copy that the stores cannot alias.
      GradientSum* sums = &out[first];
      for (size_t i = 0; i < count; ++i) sums[i] = own.Encode(gradients[i], hessians[i]);
    });
    return scale;
  }

  const TrainingData& data() const { return data_; }

 private:
  TrainingData data_;
  double total_weight_;
};

class BinaryLoss : public WeightedLoss {
 public:
  explicit BinaryLoss(const TrainingData& training) : WeightedLoss(training) {}

  std::vector<double> BaseScores() const override {
    const std::vector<double> priors = LogPriors(data());
    return {priors[1] - priors[0]};
  }

  GradientScale Differentiate(Scores scores, size_t /*output*/,
                              std::span<GradientSum> out) override {
    return Encode(1, 0.25, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      const double* score = &scores[first];
      const int32_t* label = &data().classes[first];
      for (size_t i = 0; i < count; ++i) g[i] = -std::abs(score[i]);
      Exponentiate(g, count);
      for (size_t i = 0; i < count; ++i) {
        const double lesser = g[i] / (1 + g[i]);  // The probability of the less likely class.
        g[i] = std::copysign(0.5 - lesser, score[i]) + (0.5 - label[i]);
        h[i] = lesser * (1 - lesser);
      }
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    const double against = scores[row] * (1 - 2 * data().classes[row]);
    return std::max(against, 0.0) + std::log(1 + std::exp(-std::abs(against)));
  }
};

class SoftmaxLoss : public WeightedLoss {
 public:
  explicit SoftmaxLoss(const TrainingData& training)
      : WeightedLoss(training), rows_(training.rows()), log_totals_(rows_) {}

  std::vector<double> BaseScores() const override { return LogPriors(data()); }

  GradientScale Differentiate(Scores scores, size_t output, std::span<GradientSum> out) override {
    // All classes step at once, and their scores have one degree of freedom too many: Friedman
    // (2001, algorithm 6) shortens each step by (K - 1) / K.
    const auto classes = static_cast<double>(data().outputs);
    const double factor = classes / (classes - 1);
    return Encode(1, 0.25 * factor, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      if (output == 0) Normalize(scores, first, count);
      const double* score = &scores[output * rows_ + first];
      const int32_t* label = &data().classes[first];
      for (size_t i = 0; i < count; ++i) g[i] = score[i] - log_totals_[first + i];
      Exponentiate(g, count);
      for (size_t i = 0; i < count; ++i) {
        h[i] = factor * g[i] * (1 - g[i]);
        g[i] -= static_cast<int32_t>(label[i] == static_cast<int32_t>(output));
      }
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    double largest = scores[row];
    for (size_t at = row; at < scores.size(); at += rows_) largest = std::max(largest, scores[at]);
    double total = 0;
    for (size_t at = row; at < scores.size(); at += rows_) total += std::exp(scores[at] - largest);
    return largest + std::log(total) - scores[data().classes[row] * rows_ + row];
  }

 private:
  // Stores log(sum_k exp(score_k)) for a chunk of rows.
  void Normalize(Scores scores, size_t first, size_t count) {
    Chunk largest, terms, totals{};
    std::copy_n(&scores[first], count, largest.begin());
    for (size_t at = first; at < scores.size(); at += rows_) {
      for (size_t i = 0; i < count; ++i) largest[i] = std::max(largest[i], scores[at + i]);
    }
    for (size_t at = first; at < scores.size(); at += rows_) {
      for (size_t i = 0; i < count; ++i) terms[i] = scores[at + i] - largest[i];
      Exponentiate(terms, count);
      for (size_t i = 0; i < count; ++i) totals[i] += terms[i];
    }
    for (size_t i = 0; i < count; ++i) log_totals_[first + i] = largest[i] + std::log(totals[i]);
  }

  size_t rows_;
  Buffer<double> log_totals_;
};

class RegressionLoss : public WeightedLoss {
 public:
  double score_unit() const override { return unit_; }

 protected:
  explicit RegressionLoss(const TrainingData& training)
      : WeightedLoss(training), unit_(UnitOf(training.targets)), per_unit_(1 / unit_) {}

  double Target(size_t row) const { return data().targets[row] * per_unit_; }

 private:
  double unit_;
  double per_unit_;
};

class SquaredLoss : public RegressionLoss {
 public:
  explicit SquaredLoss(const TrainingData& training) : RegressionLoss(training) {}

  std::vector<double> BaseScores() const override {
    return {BaselinePrediction(data())[0] / score_unit()};
  }

  GradientScale Differentiate(Scores scores, size_t /*output*/,
                              std::span<GradientSum> out) override {
    // The bits of magnitudes order them, and an integer maximum vectorizes.
    std::vector<int64_t> largest(BlockCount(scores.size(), kTaskRows));
    ParallelBlocks(scores.size(), kTaskRows, [&](size_t begin, size_t end) {
      int64_t bits = 0;
      for (size_t row = begin; row < end; ++row) {
        bits = std::max(bits, std::bit_cast<int64_t>(std::abs(scores[row] - Target(row))));
      }
      largest[begin / kTaskRows] = bits;
    });
    const auto bound = std::bit_cast<double>(std::ranges::max(largest));
    return Encode(bound, 1, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      for (size_t i = 0; i < count; ++i) g[i] = scores[first + i] - Target(first + i);
      h.fill(1);
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    const double residual = Target(row) - scores[row];
    return residual * residual;
  }

  double gradient_unit() const override { return score_unit(); }
};

// The pinball loss has no curvature. Trees are fitted to its gradient by least squares, and each
// leaf then takes the quantile of its residuals (Friedman, 2001, algorithm 3).
class QuantileLoss : public RegressionLoss {
 public:
  QuantileLoss(const TrainingData& training, double alpha, double slope)
      : RegressionLoss(training), alpha_(alpha), slope_(slope) {}

  std::vector<double> BaseScores() const override {
    std::vector<WeightedValue> targets(data().rows());
    for (size_t row = 0; row < targets.size(); ++row)
      targets[row] = {Target(row), data().weight(row)};
    return {WeightedQuantile(targets, alpha_)};
  }

  GradientScale Differentiate(Scores scores, size_t /*output*/,
                              std::span<GradientSum> out) override {
    // At a residual of 0 any value between the two slopes is a subgradient. Taking 0 tells those
    // rows from both kinds of miss, so a target with many ties can still be split.
    const double too_high = slope_ * (1 - alpha_);
    const double too_low = -slope_ * alpha_;
    return Encode(slope_, 1, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      for (size_t i = 0; i < count; ++i) {
        const double error = scores[first + i] - Target(first + i);
        g[i] = (error > 0 ? too_high : 0) + (error < 0 ? too_low : 0);
      }
      h.fill(1);
    });
  }

  void RefitLeaves(Scores scores, const RowPartition& rows, Tree& tree) const override {
    ParallelFor(tree.leaves(), [&](size_t leaf) {
      std::vector<WeightedValue> residuals;
      residuals.reserve(rows.SampledCount(leaf));
      rows.ForEachSampled(leaf, [&](size_t row) {
        residuals.push_back({Target(row) - scores[row], data().weight(row)});
      });
      tree.leaf_values[leaf] = WeightedQuantile(residuals, alpha_);
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    const double residual = Target(row) - scores[row];
    return slope_ * std::max(alpha_ * residual, (alpha_ - 1) * residual);
  }

 private:
  double alpha_;
  double slope_;
};

}  // namespace

std::unique_ptr<BoostingLoss> MakeLogLoss(const TrainingData& data) {
  if (data.outputs == 2) return std::make_unique<BinaryLoss>(data);
  return std::make_unique<SoftmaxLoss>(data);
}

std::unique_ptr<BoostingLoss> MakeSquaredLoss(const TrainingData& data) {
  return std::make_unique<SquaredLoss>(data);
}

std::unique_ptr<BoostingLoss> MakeQuantileLoss(const TrainingData& data, double alpha,
                                               double slope) {
  return std::make_unique<QuantileLoss>(data, alpha, slope);
}

std::vector<double> LogPriors(const TrainingData& data) {
  std::vector<double> priors = BaselinePrediction(data);
  for (double& prior : priors)
    prior = std::log(prior > 0 ? prior : 0.01 / static_cast<double>(data.rows()));
  return priors;
}

double TotalWeight(const TrainingData& data) {
  if (data.weights.empty()) return static_cast<double>(data.rows());
  return std::accumulate(data.weights.begin(), data.weights.end(), 0.0);
}

}  // namespace fitd
