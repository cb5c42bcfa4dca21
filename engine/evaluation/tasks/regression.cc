#include "engine/base/wording.h"
#include "engine/evaluation/metrics/confidence_intervals.h"
#include "engine/evaluation/metrics/curves.h"
#include "engine/evaluation/metrics/regression_metrics.h"
#include "engine/evaluation/tasks/supervised.h"

namespace fitd {
namespace {

std::string BaselineName(const OutputSpec& spec) {
  return StatisticOf(spec) + (spec.exposure ? " rate times the exposure" : "");
}

std::string SummarizeQuantile(const OutputSpec& output_spec, const Labels& ground_truth,
                              const Predictions& predictions, const v1::Evaluation& out) {
  size_t covered = 0;
  for (size_t row = 0; row < ground_truth.rows(); ++row)
    covered += ground_truth.targets[0][row] <= predictions[row][0] ? 1 : 0;
  return fmt::format(
      "The target is at or below its prediction in {:.1f}% of {}, where it aims for {:.4g}%. Its "
      "pinball loss is {}; always predicting the {} has {}.",
      100 * static_cast<double>(covered) / static_cast<double>(ground_truth.rows()),
      Count(ground_truth.rows(), "row"), 100 * output_spec.loss.quantile,
      Rounded(out.metrics().at("pinball_loss")), StatisticOf(output_spec),
      Rounded(out.baseline().at("pinball_loss")));
}

class RegressionEvaluation final : public SupervisedEvaluation {
 public:
  absl::StatusOr<std::vector<std::string>> SearchMetrics(const TrainingPlan& plan) const override {
    std::vector<std::string> names = {"rmse", "mse", "mae", "r2"};
    for (const RowLoss loss : kRatioLosses) {
      const auto suits = [&](std::span<const double> target) {
        return std::ranges::all_of(plan.rows,
                                   [&](RowIndex row) { return SuitsTarget(loss, target[row]); });
      };
      if (std::ranges::all_of(plan.ground_truth.targets, suits))
        names.push_back(MetricOf(loss, plan.output_spec));
    }
    const std::string trained = MetricOf(plan.output_spec.loss.kind, plan.output_spec);
    std::erase(names, trained);
    names.insert(names.begin(), trained);
    return names;
  }

  void AddMetrics(const ScoredRows& rows, bool ranks, v1::Evaluation& out) const override {
    MeasureNumbers(rows.spec, rows.ground_truth, rows.predictions, out);
    if (ranks) MeasureRatios(rows.spec, rows.ground_truth, rows.predictions, out);
  }

  void DescribeModel(const OutputSpec& spec, v1::Evaluation& out) const override {
    out.set_baseline_meaning(
        fmt::format("The baseline always predicts the training {}.", BaselineName(spec)));
  }

  void ChooseMainMetric(const OutputSpec& spec, std::span<const double> /*baseline*/,
                        v1::Evaluation& out) const override {
    const std::string metric = MetricOf(spec.loss.kind, spec);
    if (spec.loss.kind != RowLoss::kSquared && out.metrics().contains(metric))
      out.set_main_metric(metric);
  }

  void AddDetails(const ScoredRows& rows, std::span<const double> /*baseline*/, bool is_better,
                  v1::Evaluation& out) const override {
    const OutputSpec& spec = rows.spec;
    AddRegressionIntervals(spec, rows.ground_truth, rows.predictions, out);
    AddResiduals(spec, rows.ground_truth, rows.predictions, out);
    const bool is_pinball = spec.loss.kind == RowLoss::kPinball;
    const char* metric = is_pinball ? "pinball_loss" : "mae";
    if (!out.metrics().contains(metric) || !out.baseline().contains(metric)) return;
    out.set_summary(
        is_pinball ? SummarizeQuantile(spec, rows.ground_truth, rows.predictions, out)
                   : fmt::format(
                         "On {} it is off by {} on average; always predicting the {} is off by {}.",
                         Count(out.rows(), "row"), Rounded(out.metrics().at("mae")),
                         BaselineName(spec), Rounded(out.baseline().at("mae"))));
    // The absolute error of a rare count is least for a prediction of 0.
    if (const std::string& own = out.main_metric();
        spec.loss.is_deviance() && out.baseline().contains(own)) {
      out.set_summary(fmt::format("On {} its {} is {}; always predicting the {} has {}.",
                                  Count(out.rows(), "row"), own, Rounded(out.metrics().at(own)),
                                  BaselineName(spec), Rounded(out.baseline().at(own))));
    }
    if (!is_better) *out.mutable_summary() += kNoBetter;
  }

  // The incumbent's quantile counts too, since its callers rely on it.
  absl::StatusOr<ComparisonLoss> LossToCompare(const OutputSpec& candidate,
                                               const OutputSpec& incumbent) const override {
    if (candidate.loss.predicts_quantile() && incumbent.loss.predicts_quantile() &&
        candidate.loss.quantile != incumbent.loss.quantile) {
      return Error(reason::kInvalidRequest,
                   "the versions cannot be compared: one predicts the {}, and the other the {}",
                   StatisticOf(candidate), StatisticOf(incumbent));
    }
    const OutputSpec& source = candidate.loss.predicts_quantile() ? candidate : incumbent;
    // A deviance needs predictions above 0, which only a log link promises.
    if (source.loss.is_deviance() && !candidate.loss.is_deviance() && !candidate.log_target)
      return ComparisonLoss{RowLoss::kSquared, &source};
    return ComparisonLoss{source.loss.kind, &source};
  }
};

}  // namespace

const TaskEvaluation* NewRegressionEvaluation() { return new RegressionEvaluation; }

}  // namespace fitd
