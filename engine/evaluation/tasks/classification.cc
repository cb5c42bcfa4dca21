#include "engine/base/wording.h"
#include "engine/evaluation/metrics/classification_metrics.h"
#include "engine/evaluation/metrics/confidence_intervals.h"
#include "engine/evaluation/metrics/curves.h"
#include "engine/evaluation/tasks/supervised.h"

namespace fitd {
namespace {

class ClassificationEvaluation final : public SupervisedEvaluation {
 public:
  // bayes_error is left out, since it never looks at the ground truth.
  absl::StatusOr<std::vector<std::string>> SearchMetrics(const TrainingPlan& plan) const override {
    std::vector<std::string> names = {"log_loss", "brier",  "accuracy", "balanced_accuracy",
                                      "roc_auc",  "pr_auc", "mcc",      "calibration_error"};
    if (plan.output_spec.positive < 0) {
      names.insert(names.end(), {"precision_macro", "recall_macro", "f1_macro", "precision_micro",
                                 "recall_micro", "f1_micro"});
      return names;
    }
    names.insert(names.end(), {"precision", "recall", "specificity", "false_positive_rate", "f1"});
    std::ranges::move(TopMetrics(plan.resolved.spec.decision()), std::back_inserter(names));
    if (Costs::Of(plan.resolved.spec.decision())) names.emplace_back("cost_sensitive_accuracy");
    return names;
  }

  void AddMetrics(const ScoredRows& rows, bool ranks, v1::Evaluation& out) const override {
    MeasureClasses(WithThreshold(rows.spec, rows.decision), rows.ground_truth, rows.predictions,
                   rows.decision, ranks, out);
  }

  void DescribeModel(const OutputSpec& spec, v1::Evaluation& out) const override {
    out.set_baseline_meaning("The baseline always predicts the training rows' class frequencies.");
    if (spec.has_probabilities) return;
    for (const char* name : {"log_loss", "brier", "bayes_error", "calibration_error"}) {
      out.mutable_metrics()->erase(name);
      (*out.mutable_undefined_metrics())[name] = "the model gives no probabilities";
    }
  }

  // With a rare class, always predicting the other is nearly always right.
  void ChooseMainMetric(const OutputSpec& spec, std::span<const double> baseline,
                        v1::Evaluation& out) const override {
    constexpr double kRareFraction = 0.2;
    if (spec.positive < 0 || std::ranges::min(baseline) >= kRareFraction) return;
    const char* metric = baseline[spec.positive] < kRareFraction ? "pr_auc" : "roc_auc";
    if (out.metrics().contains(metric)) out.set_main_metric(metric);
  }

  void AddDetails(const ScoredRows& rows, std::span<const double> baseline, bool is_better,
                  v1::Evaluation& out) const override {
    const OutputSpec spec = WithThreshold(rows.spec, rows.decision);
    AddClassificationIntervals(spec, rows.ground_truth, rows.predictions, out);
    AddCurves(spec, rows.ground_truth, rows.predictions, Costs::Of(rows.decision), out);
    const bool is_more_accurate =
        IsClearlyLower(RowLosses(RowLoss::kMistake, spec, rows.ground_truth, rows.predictions),
                       RowLosses(RowLoss::kMistake, spec, rows.ground_truth,
                                 BaselinePredictions(baseline, rows.ground_truth).view()),
                       rows.ground_truth.DesignEffect());
    out.set_summary(fmt::format(
        "{}It is right for {:.1f}% of {}; always predicting {} is right for {:.1f}%.{}",
        SummarizeRareClass(out), 100 * out.metrics().at("accuracy"), Count(out.rows(), "row"),
        Quote(spec.labels[spec.Decide(baseline)]), 100 * out.baseline().at("accuracy"),
        is_more_accurate ? "" : RemarkOnAccuracy(spec, is_better, out)));
  }

  absl::StatusOr<ComparisonLoss> LossToCompare(const OutputSpec& candidate,
                                               const OutputSpec& incumbent) const override {
    const bool by_log = candidate.has_probabilities && incumbent.has_probabilities;
    return ComparisonLoss{by_log ? RowLoss::kLog : RowLoss::kMistake, &candidate};
  }

 private:
  static std::string SummarizeRareClass(const v1::Evaluation& out) {
    if (out.main_metric() != "pr_auc") return "";
    const auto interval = out.intervals().find("pr_auc");
    return fmt::format(
        "The class {} is rare, so judge it by its pr_auc: {:.3g}{}, where chance has {:.3g}. ",
        Quote(out.positive_label()), out.metrics().at("pr_auc"),
        interval == out.intervals().end()
            ? ""
            : fmt::format(" ({:.3g} to {:.3g})", interval->second.lower(),
                          interval->second.upper()),
        out.baseline().at("pr_auc"));
  }

  // For a model whose accuracy is not significantly above the baseline's.
  static std::string_view RemarkOnAccuracy(const OutputSpec& spec, bool is_better,
                                           const v1::Evaluation& out) {
    if (is_better && !spec.class_weights.empty())
      return " Its class weights trade accuracy for recall, so judge it by balanced_accuracy.";
    if (is_better && out.main_metric() == "pr_auc") {
      return spec.threshold ? "" : " To find more of that class, choose a threshold.";
    }
    if (is_better) {
      return spec.threshold ? " Its probabilities are clearly the better, so judge it by them."
                            : " Its probabilities are clearly the better, so judge it by them, or "
                              "set a threshold from costs.";
    }
    if (out.intervals().contains("roc_auc") && out.intervals().at("roc_auc").lower() > 0.5)
      return " Only its ranking of the rows is clearly better than chance.";
    return kNoBetter;
  }
};

}  // namespace

const TaskEvaluation* NewClassificationEvaluation() { return new ClassificationEvaluation; }

}  // namespace fitd
