#include "engine/evaluation/diagnosis/unsupervised_verdict.h"

#include <cmath>

#include "engine/evaluation/diagnosis/advice.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr double kLeastGainKept = 0.7;  // Of its gain over the baseline on the training rows.

struct Losses {
  std::vector<double> own;
  std::vector<double> baseline;

  Losses(const Pipeline& pipeline, const Table& table, std::span<const RowIndex> rows) {
    const std::vector<double> both =
        pipeline.graph.ScoreAuxiliary(AuxiliaryOutput::kLosses, table, Rows::Ascending(rows));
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

v1::Diagnosis TooFewRows() {
  return Verdict(v1::VERDICT_UNKNOWN, "Too few rows were held out to tell how it does on new ones.",
                 "score it with `CrossValidate`, or hold out more rows with `holdout_fraction`");
}

}  // namespace

v1::Diagnosis DiagnoseByMetric(const HoldoutFit& fit, const v1::Evaluation& holdout,
                               const MetricTest& test) {
  if (fit.held_out.size() < kFewestHeldOutRows) return TooFewRows();
  const std::string& metric = test.metric;
  v1::Diagnosis out = Verdict(v1::VERDICT_UNKNOWN, "The held-out rows cannot tell how good it is.");
  if (holdout.metrics().contains(metric) &&
      (test.baseline || holdout.baseline().contains(metric))) {
    const double own = holdout.metrics().at(metric);
    const double baseline = test.baseline ? *test.baseline : holdout.baseline().at(metric);
    const double at_least =
        holdout.intervals().contains(metric) ? holdout.intervals().at(metric).lower() : own;
    const std::string figures =
        fmt::format("its {} is {} on held-out rows, where {} has {}.", metric, Rounded(own),
                    test.baseline_name, Rounded(baseline));
    if (at_least <= baseline) {
      out = Verdict(v1::VERDICT_NO_BETTER_THAN_BASELINE,
                    "It is no better than the baseline: " + figures);
    } else if (own < test.least_useful) {
      out = Verdict(
          v1::VERDICT_NEGLIGIBLE_SKILL,
          fmt::format("It beats {} by too little to be of use: {}", test.baseline_name, figures));
    } else {
      return Verdict(v1::VERDICT_GOOD_FIT, "It beats the baseline: " + figures);
    }
  } else if (fit.plan.output_spec.targets.empty()) {
    out.add_advice(std::string(test.without_targets));
  }
  AdviseOnLearner(fit.plan, fit.model, Fault::kUnderfit, out);
  return out;
}

v1::Diagnosis DiagnoseByLosses(const HoldoutFit& fit, const LossTest& test) {
  const auto& [plan, model, held_out, scores] = fit;
  if (held_out.size() < kFewestHeldOutRows) return TooFewRows();
  const Losses training(model.fitted.pipeline, plan.table,
                        Thin(model.fitted.rows, kMaxScoredTrainingRows));
  const Losses unseen(model.fitted.pipeline, plan.table,
                      Thin(held_out, 10 * kMaxScoredTrainingRows));
  if (!std::isfinite(training.gain() + unseen.gain()))
    return Verdict(v1::VERDICT_UNKNOWN, "Its errors are too large to add up.");
  const double errors[] = {Mean::Of(training.own).value, Mean::Of(unseen.own).value,
                           Mean::Of(unseen.baseline).value};
  const std::string figures = fmt::format(
      "its {} is {} on training rows and {} on held-out rows, where the baseline has {}.",
      test.metric, Rounded(errors[0]), Rounded(errors[1]), Rounded(errors[2]));
  const bool overfits =
      unseen.gain() < kLeastGainKept * training.gain() &&
      Mean::Of(unseen.own).value > errors[0] + 2 * Mean::Of(unseen.own).std_error();
  v1::Diagnosis out = Verdict(v1::VERDICT_GOOD_FIT, "It holds for new rows: " + figures);
  if (!IsClearlyLower(unseen.own, unseen.baseline)) {
    out = Verdict(v1::VERDICT_NO_BETTER_THAN_BASELINE,
                  "It is no better than the baseline: " + figures);
    AdviseOnLearner(plan, model, overfits ? Fault::kOverfit : Fault::kUnderfit, out);
  } else if (overfits) {
    out = Verdict(v1::VERDICT_OVERFIT, "It overfits: " + figures);
    AdviseOnLearner(plan, model, Fault::kOverfit, out);
  } else if (!test.weakness.empty()) {
    out = Verdict(v1::VERDICT_NEGLIGIBLE_SKILL,
                  fmt::format("{}, although {}", test.weakness, figures), test.remedy);
  } else if (test.has_true_zero && SkillOf(unseen.own, unseen.baseline) < kNegligibleSkill) {
    out = Verdict(v1::VERDICT_NEGLIGIBLE_SKILL,
                  "It beats the baseline by too little to be of use: " + figures);
    AdviseOnLearner(plan, model, Fault::kUnderfit, out);
  }
  out.set_metric(test.metric);
  out.set_training_error(errors[0]);
  out.set_held_out_error(errors[1]);
  out.set_baseline_error(errors[2]);
  return out;
}

}  // namespace fitd
