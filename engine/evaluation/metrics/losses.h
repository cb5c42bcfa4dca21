// A model's scores for some rows, and what each row costs it.
#pragma once

#include <span>
#include <vector>

#include "engine/runtime/output_spec.h"

namespace fitd {

// A view. With a stride of 0 it is one prediction for every row, as the baseline gives.
struct Predictions {
  const double* values;
  size_t outputs;
  size_t stride;

  static Predictions Of(std::span<const double> scores, size_t outputs) {
    return {scores.data(), outputs, outputs};
  }

  std::span<const double> operator[](size_t row) const { return {values + row * stride, outputs}; }
};

// What a baseline predicts for some rows: a constant, times each row's exposure if they have any.
class BaselinePredictions {
 public:
  BaselinePredictions(std::span<const double> constant, const Labels& ground_truth);

  Predictions view() const {
    return {values_.data(), outputs_, values_.size() > outputs_ ? outputs_ : 0};
  }

 private:
  SpillVector<double> values_;
  size_t outputs_;
};

// The loss that a model of this spec was trained for; without probabilities, its mistakes.
RowLoss TrainedLoss(const OutputSpec& output_spec);

// Whether a loss of numbers has a value for this target, and for this prediction.
bool SuitsTarget(RowLoss loss, double actual);
bool SuitsPrediction(RowLoss loss, double predicted);

// A class that the model lacks has the probability 0. A target that does not suit the loss gives
// NaN, and such a prediction counts as one of nearly 0, so that models can still be compared.
SpillVector<double> RowLosses(RowLoss loss, const OutputSpec& output_spec,
                              const Labels& ground_truth, const Predictions& predictions);

// RowLosses(), scaled so that their plain mean is the one weighted by the spec's class weights,
// and by the rows' `weights` if there are any.
SpillVector<double> WeightedLosses(RowLoss loss, const OutputSpec& output_spec,
                                   const Labels& ground_truth, const Predictions& predictions,
                                   std::vector<double> weights = {});

// Those that depend on the sign of a numeric target.
inline constexpr RowLoss kRatioLosses[] = {RowLoss::kRelative, RowLoss::kSquaredLog,
                                           RowLoss::kPoisson, RowLoss::kGamma, RowLoss::kTweedie};

// The metric that the mean of such losses is reported as, and its value.
std::string MetricOf(RowLoss loss, const OutputSpec& output_spec);
double MetricValue(RowLoss loss, const OutputSpec& output_spec, std::span<const double> losses);

// The one prediction that suits these rows best: the classes' frequencies, or each target's mean,
// geometric mean or quantile. With exposures it is a rate.
std::vector<double> BestConstant(const OutputSpec& output_spec, const Labels& ground_truth);

// Turns probabilities that were fitted under the class weights `from` into those that suit `to`. By
// Bayes' rule, a class's weight multiplies its odds. Empty weights are all 1.
void ChangeClassWeights(std::span<const double> from, std::span<const double> to,
                        std::span<double> probabilities);

// A baseline as it would be if it had been fitted under the spec's class weights.
std::vector<double> WithClassWeights(std::span<const double> baseline,
                                     const OutputSpec& output_spec);

// The mean of some values, with their sample standard deviation.
struct Mean {
  double value = 0;
  double spread = 0;
  size_t count = 0;

  static Mean Of(std::span<const double> values);
  double std_error() const;
};

inline constexpr double kOneSidedZ = 1.645;

// Whether the losses `own` are lower than the same rows' `other`, by more than chance would make
// them one time in twenty. See Labels::DesignEffect().
bool IsClearlyLower(std::span<const double> own, std::span<const double> other,
                    double design_effect = 1);

// To about four digits, for a sentence.
std::string Rounded(double value);

}  // namespace fitd
