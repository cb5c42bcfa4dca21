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
    double chances = 0;
    double positives = 0;
    uint32_t rows = 0;
  };
  std::array<Bin, kCalibrationBins> bins;
  for (const std::vector<double>* list : {&scores.positives, &scores.negatives}) {
    for (const double chance : *list) {
      Bin& bin = bins[static_cast<size_t>(
          std::clamp(chance * kCalibrationBins, 0.0, kCalibrationBins - 1.0))];
      bin.chances += chance;
      bin.positives += list == &scores.positives ? 1 : 0;
      ++bin.rows;
    }
  }
  for (const Bin& bin : bins) {
    if (bin.rows == 0) continue;
    curve.add_predicted(bin.chances / bin.rows);
    curve.add_actual(bin.positives / bin.rows);
    curve.add_rows(bin.rows);
  }
}

void AddCurves(const Outcome& outcome, const Truth& truth, const Answers& answers,
               const std::optional<Costs>& costs, v1::Evaluation& out) {
  const bool two = outcome.positive >= 0;
  ParallelFor(two ? 1 : std::min(outcome.outputs(), kMaxCurves), [&](size_t i) {
    const size_t k = two ? outcome.positive : i;
    const RankedScores scores = RankedScores::Of(truth, answers, k);
    if (two && costs && outcome.has_probabilities)
      out.set_best_threshold(CheapestThreshold(scores, *costs));
    if (scores.positives.empty() || scores.negatives.empty()) return;
    v1::ClassScores& own = *out.mutable_classes(static_cast<int>(k));
    TraceCurve(scores, *own.mutable_curve());
    if (outcome.has_probabilities) TraceCalibration(scores, *own.mutable_calibration());
  });
}

void AddResiduals(const Outcome& outcome, const Truth& truth, const Answers& answers,
                  v1::Evaluation& out) {
  const size_t count = std::min(truth.rows(), kMaxResiduals);
  for (size_t k = 0; k < std::min(outcome.outputs(), kMaxCurves); ++k) {
    v1::Residuals& residuals = *out.add_residuals();
    residuals.set_target(outcome.targets[k]);
    for (size_t i = 0; i < count; ++i) {
      const size_t row = i * truth.rows() / count;
      residuals.add_actual(truth.targets[k][row]);
      residuals.add_predicted(answers[row][k]);
    }
  }
}

constexpr std::string_view kNoBetter = " These rows do not show it to be better.";

std::string SummarizeQuantile(const Outcome& outcome, const Truth& truth, const Answers& answers,
                              const v1::Evaluation& out) {
  size_t covered = 0;
  for (size_t row = 0; row < truth.rows(); ++row)
    covered += truth.targets[0][row] <= answers[row][0] ? 1 : 0;
  return fmt::format(
      "The target is at or below its prediction in {:.1f}% of {}, where it aims for {:.4g}%. Its "
      "pinball loss is {}; always answering the {} has {}.",
      100 * static_cast<double>(covered) / static_cast<double>(truth.rows()),
      Count(truth.rows(), "row"), 100 * outcome.loss.quantile,
      Rounded(out.metrics().at("pinball_loss")), StatisticOf(outcome),
      Rounded(out.baseline().at("pinball_loss")));
}

std::string Summarize(const Outcome& outcome, const Truth& truth, const Answers& answers,
                      std::span<const double> baseline, const v1::Evaluation& out) {
  const bool is_better =
      IsClearlyLower(WeightedLosses(TrainedLoss(outcome), outcome, truth, answers),
                     WeightedLosses(TrainedLoss(outcome), outcome, truth,
                                    Answers::Constant(WithClassWeights(baseline, outcome))),
                     truth.DesignEffect());
  const std::string rows = Count(truth.rows(), "row");
  std::string_view remark = is_better ? "" : kNoBetter;
  if (!outcome.classifies()) {
    const bool is_pinball = outcome.loss.kind == RowLoss::kPinball;
    const char* metric = is_pinball ? "pinball_loss" : "mae";
    if (!out.metrics().contains(metric) || !out.baseline().contains(metric)) return "";
    if (is_pinball) return SummarizeQuantile(outcome, truth, answers, out) + std::string(remark);
    return fmt::format("On {} it is off by {} on average; always answering the {} is off by {}.{}",
                       rows, Rounded(out.metrics().at("mae")), StatisticOf(outcome),
                       Rounded(out.baseline().at("mae")), remark);
  }
  if (IsClearlyLower(RowLosses(RowLoss::kMistake, outcome, truth, answers),
                     RowLosses(RowLoss::kMistake, outcome, truth, Answers::Constant(baseline)),
                     truth.DesignEffect())) {
    remark = "";
  } else if (is_better && !outcome.class_weights.empty()) {
    remark = " Its class weights trade accuracy for recall, so judge it by balanced_accuracy.";
  } else if (is_better) {
    remark = outcome.threshold ? " Its probabilities are clearly the better, so judge it by them."
                               : " Its probabilities are clearly the better, so judge it by them, "
                                 "or set a threshold from costs.";
  } else if (out.intervals().contains("roc_auc") && out.intervals().at("roc_auc").lower() > 0.5) {
    remark = " Only its ranking of the rows is clearly better than chance.";
  }
  return fmt::format("It is right for {:.1f}% of {}; always answering {} is right for {:.1f}%.{}",
                     100 * out.metrics().at("accuracy"), rows,
                     Quote(outcome.labels[outcome.Decide(baseline)]),
                     100 * out.baseline().at("accuracy"), remark);
}

}  // namespace

v1::Evaluation MeasureFully(const Outcome& outcome, const Truth& truth,
                            std::span<const double> scores, std::span<const double> baseline,
                            const v1::DecisionOptions& decision) {
  v1::Evaluation out = Measure(outcome, truth, scores, baseline, decision);
  const Answers answers = Answers::Of(scores, outcome.outputs());
  AddIntervals(outcome, truth, answers, out);
  if (outcome.classifies()) {
    AddCurves(outcome, truth, answers, Costs::Of(decision), out);
  } else {
    AddResiduals(outcome, truth, answers, out);
  }
  out.set_summary(Summarize(WithThreshold(outcome, decision), truth, answers, baseline, out));
  return out;
}

}  // namespace fitd
