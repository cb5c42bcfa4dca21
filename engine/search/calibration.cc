#include "engine/search/calibration.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/cancellation.h"
#include "engine/math/lbfgs.h"
#include "engine/math/softmax.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr double kLeastSlope = 1e-4;  // Above 0, so that no two rows come to tie.

struct CalibrationRows {
  size_t outputs;
  std::vector<double> evidence;  // Row after row.
  std::vector<int32_t> classes;
  std::vector<double> fractions;  // Of the weight.
};

// The mean log loss, of the slopes and then the biases. A prior of a tenth of a row draws them
// towards no change, which keeps them finite where the classes are separated.
class CalibrationLoss : public ConvexObjective {
 public:
  CalibrationLoss(const CalibrationRows& rows, const Calibrator& shape)
      : rows_(rows),
        pieces_(shape.slopes.size()),
        is_fixed_(pieces_),
        prior_(0.1 / static_cast<double>(rows.classes.size())) {
    for (const double evidence : rows.evidence) {
      for (size_t j = 0; j < pieces_; ++j) reaches_.push_back(shape.Reach(j, evidence));
    }
  }

  // Holds each slope that is too low at the least, and says whether there was one.
  bool FixLowSlopes(std::span<double> x) {
    bool any = false;
    for (size_t j = 0; j < pieces_; ++j) {
      if (x[j] >= kLeastSlope) continue;
      x[j] = kLeastSlope;
      any = is_fixed_[j] = true;
    }
    return any;
  }

  double Evaluate(std::span<const double> x, std::span<double> gradient) override {
    ThrowIfCancelled();
    double loss = 0;
    for (size_t j = 0; j < x.size(); ++j) {
      const double change = x[j] - (j < pieces_ ? 1 : 0);
      loss += prior_ * change * change / 2;
      gradient[j] = prior_ * change;
    }
    diagonal_.assign(x.size(), prior_);
    std::vector<double> probabilities(rows_.outputs);
    for (size_t row = 0; row < rows_.classes.size(); ++row)
      loss += AddRow(row, x, probabilities, gradient);
    for (size_t j = 0; j < pieces_; ++j) gradient[j] = is_fixed_[j] ? 0 : gradient[j];
    return loss;
  }

  Curvature EstimateCurvature(std::span<const double> x) override {
    std::vector<double> gradient(x.size());
    Evaluate(x, gradient);
    preconditioner_ = diagonal_;
    return {.complete = false, .steps_to_keep = 20};
  }

  void Precondition(std::span<double> v) const override {
    std::ranges::transform(v, preconditioner_, v.begin(), std::divides());
  }

 private:
  double AddRow(size_t row, std::span<const double> x, std::span<double> p,
                std::span<double> gradient) {
    const double* reaches = &reaches_[row * p.size() * pieces_];
    const size_t actual = rows_.classes[row];
    const double fraction = rows_.fractions[row];
    for (size_t k = 0; k < p.size(); ++k)
      p[k] =
          std::inner_product(x.data(), x.data() + pieces_, reaches + k * pieces_, x[pieces_ + k]);
    const size_t top = std::ranges::max_element(p) - p.begin();
    const double behind = p[top] - p[actual];
    Softmax(p);
    for (size_t k = 0; k < p.size(); ++k) {
      const double miss = fraction * (p[k] - (k == actual ? 1 : 0));
      gradient[pieces_ + k] += miss;
      diagonal_[pieces_ + k] += fraction * p[k] * (1 - p[k]);
      for (size_t j = 0; j < pieces_; ++j) {
        const double reach = reaches[k * pieces_ + j] - reaches[top * pieces_ + j];
        gradient[j] += miss * reach;
        diagonal_[j] += (fraction * p[k] + std::abs(miss)) * reach * reach;
      }
    }
    return fraction * (behind - std::log(p[top]));
  }

  const CalibrationRows& rows_;
  size_t pieces_;
  std::vector<bool> is_fixed_;
  double prior_;
  std::vector<double> reaches_;  // For each row, class and piece.
  std::vector<double> diagonal_;
  std::vector<double> preconditioner_;
};

// At even quantiles of the evidence. Of many classes nearly all are unlikely, so there the actual
// classes count as much as all the others.
std::vector<double> KnotsFor(const CalibrationRows& rows, size_t pieces) {
  std::vector<double> values;
  for (size_t row = 0; row < rows.classes.size(); ++row) {
    const double* own = &rows.evidence[row * rows.outputs];
    values.push_back(own[rows.outputs == 2 ? 1 : row % rows.outputs]);
    if (rows.outputs > 2) values.push_back(own[rows.classes[row]]);
  }
  std::ranges::sort(values);
  std::vector<double> knots;
  for (size_t j = 1; j < pieces; ++j) {
    // Just past any ties, so that those rows can get a level of their own.
    const auto next = std::ranges::upper_bound(values, values[j * values.size() / pieces]);
    if (next != values.end() && (knots.empty() || *next > knots.back())) knots.push_back(*next);
  }
  return knots;
}

// Returns the mean loss.
double FitSlopesAndBiases(const CalibrationRows& rows, Calibrator& calibrator) {
  calibrator.slopes.assign(calibrator.knots.size() + 1, 1);
  CalibrationLoss loss(rows, calibrator);
  // From small slopes, since the loss is nearly linear where a model is sure and wrong.
  std::vector<double> x(calibrator.slopes.size(), 0.1);
  x.resize(x.size() + rows.outputs);
  double value = 0;
  do {
    value = MinimizeLbfgs(loss, x, {.max_iterations = 200, .tolerance = 1e-4}).value;
  } while (loss.FixLowSlopes(x));
  const auto first_bias = x.begin() + std::ssize(calibrator.slopes);
  calibrator.slopes.assign(x.begin(), first_bias);
  calibrator.biases.assign(first_bias, x.end());
  return value;
}

}  // namespace

Calibrator FitCalibrator(const Predictions& predictions, std::span<const int32_t> classes,
                         std::span<const double> weights) {
  constexpr size_t kEnoughRows = 100'000;
  constexpr size_t kMostScores = 2'000'000;
  Random random(0);
  const std::vector<RowIndex> sample = DrawSpread(
      Rows::All(classes.size()), std::min(kEnoughRows, kMostScores / predictions.outputs), random);

  // A probability of 0, as a forest gives, counts as half the least one above 0.
  double least = 1e-3;
  long double total = 0;
  for (const RowIndex row : sample) {
    total += weights[row];
    for (const double probability : predictions[row]) {
      if (probability > 0) least = std::min(least, probability);
    }
  }
  Calibrator best{.limit = std::log(2.0) - std::log(least)};
  CalibrationRows rows{predictions.outputs};
  for (const RowIndex row : sample) {
    for (size_t k = 0; k < rows.outputs; ++k)
      rows.evidence.push_back(best.Evidence(predictions[row], k));
    rows.classes.push_back(classes[row]);
    rows.fractions.push_back(static_cast<double>(weights[row] / total));
  }

  const auto count = static_cast<double>(sample.size());
  double lowest = HUGE_VAL;
  for (const size_t pieces : {1, 3, 8}) {
    Calibrator own{best.limit, KnotsFor(rows, pieces)};
    const double criterion = 2 * count * FitSlopesAndBiases(rows, own) +
                             std::log(count) * static_cast<double>(own.knots.size());
    if (pieces > 1 && !(criterion < lowest)) continue;
    lowest = criterion;
    best = std::move(own);
  }
  return best;
}

// Newton's method. The log likelihood is concave in the sharpness: its slope is the true class's
// log probability less the expected one, and its curvature is their variance.
double FitSharpness(const Predictions& predictions, std::span<const int32_t> classes) {
  constexpr double kLeastProbability = 1e-4;  // A forest's 0 would otherwise decide everything.
  constexpr double kSignificantSquare = 4;
  std::vector<double> logarithms;
  for (size_t row = 0; row < classes.size(); ++row) {
    for (const double p : predictions[row])
      logarithms.push_back(std::log(std::max(p, kLeastProbability)));
  }
  const Predictions logs = Predictions::Of(logarithms, predictions.outputs);
  double sharpness = 1;
  for (int step = 0; step < 3; ++step) {
    double slope = 0;
    double curvature = 0;
    for (size_t row = 0; row < classes.size(); ++row) {
      double moments[3] = {};
      for (const double log : logs[row]) {
        const double odds = std::exp(sharpness * log);
        moments[0] += odds;
        moments[1] += odds * log;
        moments[2] += odds * log * log;
      }
      const double mean = moments[1] / moments[0];
      slope += logs[row][classes[row]] - mean;
      curvature += moments[2] / moments[0] - mean * mean;
    }
    if (!(curvature > 0) || (step == 0 && slope * slope < kSignificantSquare * curvature)) break;
    sharpness = std::clamp(sharpness + slope / curvature, 0.5, 2.0);
  }
  return sharpness;
}

}  // namespace fitd
