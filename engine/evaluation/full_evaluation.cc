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

std::string Summarize(const Outcome& outcome, const Truth& truth, const Answers& answers,
                      std::span<const double> baseline, const v1::Evaluation& out) {
  const auto is_clearly_better = [&](RowLoss loss) {
    return IsClearlyLower(RowLosses(loss, outcome, truth, answers),
                          RowLosses(loss, outcome, truth, Answers::Constant(baseline)));
  };
  const std::string rows = Count(truth.rows(), "row");
  constexpr std::string_view kNoBetter = " These rows do not show it to be better.";
  if (!outcome.classifies()) {
    if (!out.metrics().contains("mae") || !out.baseline().contains("mae")) return "";
    return fmt::format(
        "On {} it is off by {} on average; always answering the mean is off by {}.{}", rows,
        Rounded(out.metrics().at("mae")), Rounded(out.baseline().at("mae")),
        is_clearly_better(RowLoss::kSquared) ? "" : kNoBetter);
  }
  std::string_view remark;
  if (!is_clearly_better(RowLoss::kMistake)) {
    remark = is_clearly_better(PlainLoss(outcome))
                 ? " Its probabilities are clearly the better, so judge it by them, or set a "
                   "threshold from costs."
                 : kNoBetter;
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
