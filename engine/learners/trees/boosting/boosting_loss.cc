#include "engine/learners/trees/boosting/boosting_loss.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/buffer.h"
#include "engine/base/spill.h"
#include "engine/learners/trees/boosting/weighted_loss.h"

namespace fitd {
namespace {

class BinaryLoss : public WeightedLoss {
 public:
  explicit BinaryLoss(const TrainingData& training) : WeightedLoss(training) {}

  std::vector<double> BaseScores() const override {
    const std::vector<double> priors = LogPriors(data());
    return {priors[1] - priors[0]};
  }

  GradientScale Differentiate(Scores scores, size_t /*output*/, Gradients& out) override {
    return Encode(0, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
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
      : WeightedLoss(training), rows_(training.rows()), log_totals_(SpillBuffer<double>(rows_)) {}

  std::vector<double> BaseScores() const override { return LogPriors(data()); }

  GradientScale Differentiate(Scores scores, size_t output, Gradients& out) override {
    // All classes step at once, and their scores have one degree of freedom too many: Friedman
    // (2001, algorithm 6) shortens each step by (K - 1) / K.
    const auto classes = static_cast<double>(data().outputs);
    const double factor = classes / (classes - 1);
    return Encode(output, out, [&](size_t first, size_t count, Chunk& g, Chunk& h) {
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

}  // namespace

std::unique_ptr<BoostingLoss> MakeLogLoss(const TrainingData& data) {
  if (data.outputs == 2) return std::make_unique<BinaryLoss>(data);
  return std::make_unique<SoftmaxLoss>(data);
}

std::vector<double> LogPriors(const TrainingData& data) {
  std::vector<double> priors = BaselinePrediction(data);
  for (double& prior : priors)
    prior = std::log(prior > 0 ? prior : 0.01 / static_cast<double>(data.all_rows()));
  return priors;
}

double TotalWeight(const TrainingData& data) {
  if (data.weights.empty()) return static_cast<double>(data.all_rows());
  return data.ranks.InTurn(std::vector<double>(1), [&](std::vector<double>& sum) {
    for (const double weight : data.weights.first(data.rows())) sum[0] += weight;
  })[0];
}

}  // namespace fitd
