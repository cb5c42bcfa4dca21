#include "engine/learners/trees/boosting/regression_losses.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/learners/trees/boosting/weighted_loss.h"
#include "engine/learners/trees/unit.h"
#include "engine/math/deviance.h"
#include "engine/math/weighted_quantile.h"

namespace fitd {
namespace {

class RegressionLoss : public WeightedLoss {
 public:
  double score_unit() const override { return unit_; }

 protected:
  explicit RegressionLoss(const TrainingData& training)
      : WeightedLoss(training),
        unit_(UnitOf(training.ranks.Gather(std::vector{UnitOf(training.targets)}))),
        per_unit_(1 / unit_) {}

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

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    return Encode(0, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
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

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    // At a residual of 0 any value between the two slopes is a subgradient. Taking 0 tells those
    // rows from both kinds of miss, so a target with many ties can still be split.
    const double too_high = slope_ * (1 - alpha_);
    const double too_low = -slope_ * alpha_;
    return Encode(0, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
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

// Squared up to a size of residual that each round takes anew, and absolute beyond it (Friedman,
// 2001, algorithm 4). In place of the second derivative, which is 0 out there, a row has that of
// the parabola that touches its loss from above, so no step can overshoot.
class HuberLoss : public RegressionLoss {
 public:
  HuberLoss(const TrainingData& training, double alpha) : RegressionLoss(training), alpha_(alpha) {
    constexpr size_t kSampledRows = 2048;
    const size_t size = std::min(training.rows(), kSampledRows);
    Random random(0);
    for (size_t i = 0; i < size; ++i)
      sample_.push_back(i * training.rows() / size + random.Below(training.rows() / size));
  }

  std::vector<double> BaseScores() const override {
    return {WeightedQuantile(data().targets, data().weights, 0.5) / score_unit()};
  }

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    const double bend = Bend(scores);
    return Encode(0, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      for (size_t i = 0; i < count; ++i) {
        const double error = scores[first + i] - Target(first + i);
        h[i] = bend / (0.5 * (bend + std::abs(error) + std::abs(bend - std::abs(error))));
        g[i] = h[i] * error;
      }
    });
  }

  // The loss itself changes with the bend, so it could not compare one round with another.
  double RowLoss(Scores scores, size_t row) const override {
    return std::abs(Target(row) - scores[row]);
  }
  double gradient_unit() const override { return score_unit(); }
  double loss_unit() const override { return score_unit(); }

 private:
  // A quantile of the residuals that are not 0, of which a target with many ties may have few.
  double Bend(Scores scores) const {
    std::vector<WeightedValue> sizes;
    for (const size_t row : sample_) {
      if (const double size = RowLoss(scores, row); size > 0)
        sizes.push_back({size, data().weight(row)});
    }
    return sizes.empty() ? 1 : std::max(WeightedQuantile(sizes, alpha_), 1e-300);
  }

  double alpha_;
  std::vector<size_t> sample_;
};

// Half the Tweedie deviance of the mean m = exp(score). With y and m in units of the mean target,
// its derivatives by the score are m^(2-p) - y m^(1-p) and (2-p) m^(2-p) + (p-1) y m^(1-p).
class DevianceLoss : public WeightedLoss {
 public:
  DevianceLoss(const TrainingData& training, double power)
      : WeightedLoss(training),
        power_(power),
        mean_(BaselinePrediction(training)[0]),
        log_mean_(std::log(mean_)) {}

  std::vector<double> BaseScores() const override { return {log_mean_}; }

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    return Encode(0, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
      Derive(scores.subspan(first, count), first, g, h);
    });
  }

  double RowLoss(Scores scores, size_t row) const override {
    const double predicted = std::exp(std::clamp(scores[row] - log_mean_, -100.0, 100.0));
    return TweedieDeviance(data().targets[row] / mean_, predicted, power_);
  }
  double loss_unit() const override { return std::pow(mean_, 2 - power_); }

 private:
  void Raise(Scores scores, double exponent, Chunk& powers) const {
    if (exponent == 0) return powers.fill(1);
    for (size_t i = 0; i < scores.size(); ++i) powers[i] = exponent * (scores[i] - log_mean_);
    Exponentiate(powers, scores.size());
  }

  void Derive(Scores scores, size_t first, Chunk& g, Chunk& h) const {
    const size_t count = scores.size();
    const double power = power_;
    const double mean = mean_;
    const double* targets = &data().targets[first];
    Raise(scores, 2 - power, g);
    Raise(scores, 1 - power, h);
    for (size_t i = 0; i < count; ++i) {
      const double predicted = g[i];
      const double actual = h[i] * (targets[i] / mean);
      g[i] = predicted - actual;
      h[i] = (2 - power) * predicted + (power - 1) * actual;
    }
  }

  double power_;
  double mean_;
  double log_mean_;
};

}  // namespace

std::unique_ptr<BoostingLoss> MakeSquaredLoss(const TrainingData& data) {
  return std::make_unique<SquaredLoss>(data);
}

std::unique_ptr<BoostingLoss> MakeQuantileLoss(const TrainingData& data, double alpha,
                                               double slope) {
  return std::make_unique<QuantileLoss>(data, alpha, slope);
}

std::unique_ptr<BoostingLoss> MakeHuberLoss(const TrainingData& data, double alpha) {
  return std::make_unique<HuberLoss>(data, alpha);
}

std::unique_ptr<BoostingLoss> MakeDevianceLoss(const TrainingData& data, double power) {
  return std::make_unique<DevianceLoss>(data, power);
}

}  // namespace fitd
