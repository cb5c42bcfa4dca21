#include "engine/evaluation/full_evaluation.h"

#include <algorithm>
#include <array>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/evaluation/decision.h"
#include "engine/evaluation/intervals.h"

namespace fitd {
namespace {

constexpr size_t kMaxCurvePoints = 200;
constexpr size_t kMaxCurves = 20;
constexpr size_t kMaxResiduals = 500;
constexpr size_t kCalibrationBins = 10;

// Keeps points that are evenly spaced along the ROC curve, so that a rare class keeps its detail.
void TraceCurve(const RankedScores& scores, v1::ThresholdCurve& curve) {
  const std::vector<Cut> cuts = CutsOf(scores);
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
  for (const std::vector<double>* list : {&scores.positives, &scores.negatives}) {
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

constexpr std::string_view kNoBetter = " These rows do not show it to be better.";

std::string SummarizeQuantile(const OutputSpec& output_spec, const Labels& ground_truth,
                              const Predictions& predictions, const v1::Evaluation& out) {
  size_t covered = 0;
  for (size_t row = 0; row < ground_truth.rows(); ++row)
    covered += ground_truth.targets[0][row] <= predictions[row][0] ? 1 : 0;
  return fmt::format(
      "The target is at or below its prediction in {:.1f}% of {}, where it aims for {:.4g}%. Its "
      "pinball loss is {}; always answering the {} has {}.",
      100 * static_cast<double>(covered) / static_cast<double>(ground_truth.rows()),
      Count(ground_truth.rows(), "row"), 100 * output_spec.loss.quantile,
      Rounded(out.metrics().at("pinball_loss")), StatisticOf(output_spec),
      Rounded(out.baseline().at("pinball_loss")));
}

std::string Summarize(const OutputSpec& output_spec, const Labels& ground_truth,
                      const Predictions& predictions, std::span<const double> baseline,
                      const v1::Evaluation& out) {
  const bool is_better = IsClearlyLower(
      WeightedLosses(TrainedLoss(output_spec), output_spec, ground_truth, predictions),
      WeightedLosses(TrainedLoss(output_spec), output_spec, ground_truth,
                     Predictions::Constant(WithClassWeights(baseline, output_spec))),
      ground_truth.DesignEffect());
  const std::string rows = Count(ground_truth.rows(), "row");
  std::string_view remark = is_better ? "" : kNoBetter;
  if (!output_spec.classifies()) {
    const bool is_pinball = output_spec.loss.kind == RowLoss::kPinball;
    const char* metric = is_pinball ? "pinball_loss" : "mae";
    if (!out.metrics().contains(metric) || !out.baseline().contains(metric)) return "";
    if (is_pinball)
      return SummarizeQuantile(output_spec, ground_truth, predictions, out) + std::string(remark);
    return fmt::format("On {} it is off by {} on average; always answering the {} is off by {}.{}",
                       rows, Rounded(out.metrics().at("mae")), StatisticOf(output_spec),
                       Rounded(out.baseline().at("mae")), remark);
  }
  if (IsClearlyLower(
          RowLosses(RowLoss::kMistake, output_spec, ground_truth, predictions),
          RowLosses(RowLoss::kMistake, output_spec, ground_truth, Predictions::Constant(baseline)),
          ground_truth.DesignEffect())) {
    remark = "";
  } else if (is_better && !output_spec.class_weights.empty()) {
    remark = " Its class weights trade accuracy for recall, so judge it by balanced_accuracy.";
  } else if (is_better) {
    remark = output_spec.threshold
                 ? " Its probabilities are clearly the better, so judge it by them."
                 : " Its probabilities are clearly the better, so judge it by them, "
                   "or set a threshold from costs.";
  } else if (out.intervals().contains("roc_auc") && out.intervals().at("roc_auc").lower() > 0.5) {
    remark = " Only its ranking of the rows is clearly better than chance.";
  }
  return fmt::format("It is right for {:.1f}% of {}; always answering {} is right for {:.1f}%.{}",
                     100 * out.metrics().at("accuracy"), rows,
                     Quote(output_spec.labels[output_spec.Decide(baseline)]),
                     100 * out.baseline().at("accuracy"), remark);
}

}  // namespace

v1::Evaluation MeasureFully(const OutputSpec& output_spec, const Labels& ground_truth,
                            std::span<const double> scores, std::span<const double> baseline,
                            const v1::DecisionOptions& decision) {
  v1::Evaluation out = Measure(output_spec, ground_truth, scores, baseline, decision);
  const Predictions predictions = Predictions::Of(scores, output_spec.outputs());
  AddIntervals(output_spec, ground_truth, predictions, out);
  if (output_spec.classifies()) {
    AddCurves(output_spec, ground_truth, predictions, Costs::Of(decision), out);
  } else {
    AddResiduals(output_spec, ground_truth, predictions, out);
  }
  out.set_summary(
      Summarize(WithThreshold(output_spec, decision), ground_truth, predictions, baseline, out));
  return out;
}

}  // namespace fitd
