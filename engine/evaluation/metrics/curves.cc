#include "engine/evaluation/metrics/curves.h"

#include <algorithm>
#include <array>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

constexpr size_t kMaxCurvePoints = 200;
constexpr size_t kMaxCurves = 20;
constexpr size_t kMaxResiduals = 500;
constexpr size_t kCalibrationBins = 10;

// Keeps points that are evenly spaced along the ROC curve, so that a rare class keeps its detail.
void TraceCurve(const RankedScores& scores, v1::ThresholdCurve& curve) {
  const SpillVector<Cut> cuts = CutsOf(scores);
  double next = 0;
  for (const Cut& cut : cuts) {
    const auto caught = static_cast<double>(cut.positives);
    const auto alarms = static_cast<double>(cut.negatives);
    const double recall = caught / static_cast<double>(scores.positives.size());
    const double alarm_rate = alarms / static_cast<double>(scores.negatives.size());
    if (cuts.size() > kMaxCurvePoints && recall + alarm_rate < next && &cut != &cuts.back())
      continue;
    next = recall + alarm_rate + 2.0 / (kMaxCurvePoints - 2);
    curve.add_thresholds(cut.score);
    curve.add_recall(recall);
    curve.add_false_positive_rate(alarm_rate);
    curve.add_precision(caught / (caught + alarms));
  }
}

void TraceCalibration(const RankedScores& scores, v1::CalibrationCurve& curve) {
  struct Bin {
    double probabilities = 0;
    double positives = 0;
    uint32_t rows = 0;
  };
  std::array<Bin, kCalibrationBins> bins;
  for (const auto* list : {&scores.positives, &scores.negatives}) {
    for (const double probability : *list) {
      Bin& bin = bins[static_cast<size_t>(
          std::clamp(probability * kCalibrationBins, 0.0, kCalibrationBins - 1.0))];
      bin.probabilities += probability;
      bin.positives += list == &scores.positives ? 1 : 0;
      ++bin.rows;
    }
  }
  for (const Bin& bin : bins) {
    if (bin.rows == 0) continue;
    curve.add_predicted(bin.probabilities / bin.rows);
    curve.add_actual(bin.positives / bin.rows);
    curve.add_rows(bin.rows);
  }
}

}  // namespace

void AddCurves(const OutputSpec& output_spec, const Labels& ground_truth,
               const Predictions& predictions, const std::optional<Costs>& costs,
               v1::Evaluation& out) {
  const bool two = output_spec.positive >= 0;
  ParallelFor(two ? 1 : std::min(output_spec.outputs(), kMaxCurves), [&](size_t i) {
    const size_t k = two ? output_spec.positive : i;
    const RankedScores scores = RankedScores::Of(ground_truth, predictions, k);
    if (two && costs && output_spec.has_probabilities)
      out.set_best_threshold(CheapestThreshold(scores, *costs));
    if (scores.positives.empty() || scores.negatives.empty()) return;
    v1::ClassScores& own = *out.mutable_classes(static_cast<int>(k));
    TraceCurve(scores, *own.mutable_curve());
    if (output_spec.has_probabilities) TraceCalibration(scores, *own.mutable_calibration());
  });
}

void AddResiduals(const OutputSpec& output_spec, const Labels& ground_truth,
                  const Predictions& predictions, v1::Evaluation& out) {
  const size_t count = std::min(ground_truth.rows(), kMaxResiduals);
  for (size_t k = 0; k < std::min(output_spec.outputs(), kMaxCurves); ++k) {
    v1::Residuals& residuals = *out.add_residuals();
    residuals.set_target(output_spec.targets[k]);
    for (size_t i = 0; i < count; ++i) {
      const size_t row = i * ground_truth.rows() / count;
      residuals.add_actual(ground_truth.targets[k][row]);
      residuals.add_predicted(predictions[row][k]);
    }
  }
}

}  // namespace fitd
