#include "engine/evaluation/unlabelled/unlabelled_verdict.h"

#include <cmath>

#include "engine/evaluation/diagnosis/advice.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/unlabelled/cluster_measures.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr double kLeastGainKept = 0.7;  // Of its gain over the baseline on the training rows.
constexpr double kNegligibleRocAuc = 0.6;

struct Losses {
  std::vector<double> own;
  std::vector<double> baseline;

  Losses(const Pipeline& pipeline, const Table& table, std::span<const RowIndex> rows) {
    const std::vector<double> both =
        pipeline.ScoreAuxiliary(AuxiliaryOutput::kLosses, table, Rows::Ascending(rows));
    for (size_t at = 0; at < both.size(); at += 2) {
      own.push_back(both[at]);
      baseline.push_back(both[at + 1]);
    }
  }

  double gain() const { return Mean::Of(baseline).value - Mean::Of(own).value; }
};

v1::Diagnosis Verdict(v1::Verdict verdict, const std::string& summary,
                      const std::string& advice = "") {
  v1::Diagnosis out;
  out.set_verdict(verdict);
  out.set_summary(summary);
  if (!advice.empty()) out.add_advice(advice);
  return out;
}

v1::Diagnosis DiagnoseByHoldout(const TrainingPlan& plan, const Selected& model,
                                const v1::Evaluation& holdout) {
  const bool is_policy = plan.output_spec.task == Task::kPolicy;
  const std::string metric = is_policy ? "policy_value" : "roc_auc";
  v1::Diagnosis out = Verdict(v1::VERDICT_UNKNOWN, "The held-out rows cannot tell how good it is.");
  if (holdout.metrics().contains(metric) && (!is_policy || holdout.baseline().contains(metric))) {
    const double own = holdout.metrics().at(metric);
    const double baseline = is_policy ? holdout.baseline().at(metric) : 0.5;
    const double at_least =
        holdout.intervals().contains(metric) ? holdout.intervals().at(metric).lower() : own;
    const std::string figures =
        fmt::format("its {} is {} on held-out rows, where {} has {}.", metric, Rounded(own),
                    is_policy ? "the log's own way" : "chance", Rounded(baseline));
    if (at_least <= baseline) {
      out = Verdict(v1::VERDICT_NO_BETTER_THAN_BASELINE,
                    "It is no better than the baseline: " + figures);
    } else if (!is_policy && own < kNegligibleRocAuc) {
      out = Verdict(v1::VERDICT_NEGLIGIBLE_SKILL,
                    "It beats chance by too little to be of use: " + figures);
    } else {
      return Verdict(v1::VERDICT_GOOD_FIT, "It beats the baseline: " + figures);
    }
  } else if (plan.output_spec.targets.empty()) {
    out.add_advice("name a column that marks known outliers with `spec.targets`");
  }
  AdviseOnLearner(plan, model, Fault::kUnderfit, out);
  return out;
}

}  // namespace

v1::Diagnosis DiagnoseWithoutLabels(const TrainingPlan& plan, const Selected& model,
                                    std::span<const RowIndex> held_out,
                                    const v1::Evaluation& holdout) {
  if (held_out.size() < kFewestHeldOutRows) {
    return Verdict(v1::VERDICT_UNKNOWN,
                   "Too few rows were held out to tell how it does on new ones.",
                   "score it with `CrossValidate`, or hold out more rows with `holdout_fraction`");
  }
  const Task task = plan.output_spec.task;
  if (task == Task::kPolicy || task == Task::kOutliers)
    return DiagnoseByHoldout(plan, model, holdout);
  const Losses training(model.fitted.pipeline, plan.table,
                        Thin(model.fitted.rows, kMaxScoredTrainingRows));
  const Losses unseen(model.fitted.pipeline, plan.table,
                      Thin(held_out, 10 * kMaxScoredTrainingRows));
  if (!std::isfinite(training.gain() + unseen.gain()))
    return Verdict(v1::VERDICT_UNKNOWN, "Its errors are too large to add up.");
  const std::string metric = task == Task::kClustering   ? "mean_cost"
                             : task == Task::kProjection ? "reconstruction_error"
                                                         : "negative_log_likelihood";
  const double errors[] = {Mean::Of(training.own).value, Mean::Of(unseen.own).value,
                           Mean::Of(unseen.baseline).value};
  const std::string figures = fmt::format(
      "its {} is {} on training rows and {} on held-out rows, where the baseline has {}.", metric,
      Rounded(errors[0]), Rounded(errors[1]), Rounded(errors[2]));
  const bool overfits =
      unseen.gain() < kLeastGainKept * training.gain() &&
      Mean::Of(unseen.own).value > errors[0] + 2 * Mean::Of(unseen.own).std_error();
  v1::Diagnosis out = Verdict(v1::VERDICT_GOOD_FIT, "It holds for new rows: " + figures);
  const auto silhouette = holdout.metrics().find("silhouette");
  if (!IsClearlyLower(unseen.own, unseen.baseline)) {
    out = Verdict(v1::VERDICT_NO_BETTER_THAN_BASELINE,
                  "It is no better than the baseline: " + figures);
    AdviseOnLearner(plan, model, overfits ? Fault::kOverfit : Fault::kUnderfit, out);
  } else if (overfits) {
    out = Verdict(v1::VERDICT_OVERFIT, "It overfits: " + figures);
    AdviseOnLearner(plan, model, Fault::kOverfit, out);
  } else if (task == Task::kClustering && silhouette != holdout.metrics().end() &&
             silhouette->second <= kWeakSilhouette) {
    // Any cuts lower the cost, whether or not there are clusters.
    out = Verdict(v1::VERDICT_NEGLIGIBLE_SKILL,
                  fmt::format("It has found no distinct clusters, with a silhouette of {:.2f}, "
                              "although {}",
                              silhouette->second, figures),
                  "try other values of n_clusters, or leave out columns that say little");
  } else if (task != Task::kDensity && SkillOf(unseen.own, unseen.baseline) < kNegligibleSkill) {
    out = Verdict(v1::VERDICT_NEGLIGIBLE_SKILL,
                  "It beats the baseline by too little to be of use: " + figures);
    AdviseOnLearner(plan, model, Fault::kUnderfit, out);
  }
  out.set_metric(metric);
  out.set_training_error(errors[0]);
  out.set_held_out_error(errors[1]);
  out.set_baseline_error(errors[2]);
  return out;
}

}  // namespace fitd
