#include "engine/evaluation/diagnosis/verdict.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/settings.h"
#include "engine/evaluation/splits.h"
#include "engine/pipeline/auto_spec.h"
#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

constexpr size_t kFewestScoredTrainingRows = 250;
// A model's skill is the share of the baseline's loss that it removes. These are differences of it.
constexpr double kLargeGap = 0.15;
constexpr double kNotableGain = 0.03;

// The held-out losses of a small, quick boosted model. They show what the data allow, which neither
// the training error nor the baseline can. Empty if it cannot be fitted.
std::vector<double> Probe(const TrainingPlan& plan, const ErrorScorer& scorer,
                          std::span<const RowIndex> training, std::span<const RowIndex> held_out,
                          const WorkContext& context) {
  const size_t rows = std::clamp<size_t>(
      250'000 / (plan.resolved.inputs.size() * plan.outcome.outputs() + 1), 200, 5000);
  const std::vector<RowIndex> sample = Sample(plan, training, rows);
  const auto probe = ApplySettings(plan, {{"learner", "gradient_boosting"},
                                          {"steps", "none"},
                                          {"n_estimators", sample.size() < 1000 ? 30.0 : 60.0},
                                          {"learning_rate", 0.12}});
  if (!probe.ok()) return {};
  const absl::StatusOr<FittedPipeline> fitted =
      FitPipeline(plan, *probe, sample, context.ForFit(plan));
  return fitted.ok() ? scorer.Losses(fitted->pipeline, held_out).value_or(std::vector<double>())
                     : std::vector<double>();
}

double SkillOf(std::span<const double> losses, std::span<const double> baseline) {
  const double base = Mean::Of(baseline).value;
  return base > 0 ? 1 - Mean::Of(losses).value / base : 0;
}

void Advise(const TrainingPlan& plan, const Selected& model, bool overfits, v1::Diagnosis& out) {
  const v1::Spec& spec = plan.resolved.spec;
  const bool is_auto = spec.learner() == kAutoLearner;
  const LearnerSpec& learner =
      *(is_auto ? plan.resolved : model.choice.parts[0].resolved).learner.spec;
  const std::string& own = overfits ? learner.if_overfit : learner.if_underfit;
  if (!own.empty()) out.add_advice(own);
  if (overfits) {
    const bool searchable = std::ranges::any_of(
        learner.params, [](const ParamSpec& param) { return param.search.has_value(); });
    if (searchable && !spec.has_search())
      out.add_advice("let --search bayes choose the parameters");
    out.add_advice(
        "add rows, or leave out columns that say little; --learning-curve and "
        "--permutation-importance show which helps");
    return;
  }
  if (!is_auto) out.add_advice("let --learner auto try more flexible models");
  out.add_advice(fmt::format("add columns that say more about {}", QuoteAll(plan.outcome.targets)));
}

}  // namespace

v1::Diagnosis Judge(const TrainingPlan& plan, const Selected& model,
                    std::span<const RowIndex> held_out, std::span<const double> scores,
                    const WorkContext& context) {
  const Pipeline& pipeline = model.fitted.pipeline;
  const ErrorScorer scorer(plan, pipeline.outcome);
  const auto baseline_on = [&](std::span<const RowIndex> rows) {
    return scorer.Losses(pipeline.outcome, rows, Answers::Constant(pipeline.baseline));
  };
  const std::vector<RowIndex> seen =
      Thin(model.fitted.rows,
           std::clamp(held_out.size(), kFewestScoredTrainingRows, kMaxScoredTrainingRows));
  const std::vector<double> training =
      scorer.Losses(pipeline, seen).value_or(std::vector<double>{NAN});
  const std::vector<double> own =
      scorer.Losses(pipeline.outcome, held_out, Answers::Of(scores, plan.outcome.outputs()));
  const std::vector<double> baseline = baseline_on(held_out);
  const double errors[] = {scorer.ErrorOf(training), scorer.ErrorOf(own), scorer.ErrorOf(baseline)};

  v1::Diagnosis out;
  out.set_metric(scorer.metric());
  out.set_verdict(v1::VERDICT_UNKNOWN);
  if (!std::ranges::all_of(errors, [](double error) { return std::isfinite(error); })) {
    out.set_summary("Its errors are too large to square, so its fit cannot be judged.");
    return out;
  }
  out.set_training_error(errors[0]);
  if (held_out.size() < kFewestHeldOutRows) {
    out.set_summary(fmt::format("With {} held out, nothing tells how it does on new ones.",
                                Count(held_out.size(), "row")));
    out.add_advice("score it with cross-validate, or hold rows out with --holdout");
    return out;
  }
  out.set_held_out_error(errors[1]);
  out.set_baseline_error(errors[2]);
  const std::string figures = fmt::format(
      "its {} is {} on training rows and {} on held-out rows, where the baseline has {}",
      out.metric(), Rounded(errors[0]), Rounded(errors[1]), Rounded(errors[2]));
  const double skill = SkillOf(own, baseline);
  const bool has_gap =
      SkillOf(training, baseline_on(seen)) - skill > kLargeGap && errors[1] > 1.15 * errors[0];
  if (!IsClearlyLower(own, baseline)) {
    out.set_verdict(v1::VERDICT_NO_BETTER_THAN_BASELINE);
    out.set_summary(fmt::format("It is no better than the baseline{}: {}.",
                                has_gap ? ", and it overfits" : "", figures));
    Advise(plan, model, has_gap, out);
    return out;
  }

  const std::vector<double> probe = Probe(plan, scorer, model.fitted.rows, held_out, context);
  const bool beats_probe = !probe.empty() && IsClearlyLower(own, probe);
  if (has_gap && !beats_probe) {
    out.set_verdict(v1::VERDICT_OVERFIT);
    out.set_summary(fmt::format("It overfits: {}.", figures));
    Advise(plan, model, /*overfits=*/true, out);
  } else if (!probe.empty() && IsClearlyLower(probe, own) &&
             SkillOf(probe, baseline) - skill > kNotableGain) {
    // Of two models that lose to the probe, the one that does far better on its own rows overfits.
    const bool overfits = errors[0] < scorer.ErrorOf(probe) && errors[1] > 1.15 * errors[0];
    out.set_verdict(overfits ? v1::VERDICT_OVERFIT : v1::VERDICT_UNDERFIT);
    out.set_summary(fmt::format("It {}: {}, and a small boosted model {}.",
                                overfits ? "overfits" : "underfits", figures,
                                Rounded(scorer.ErrorOf(probe))));
    Advise(plan, model, overfits, out);
  } else {
    out.set_verdict(v1::VERDICT_GOOD_FIT);
    out.set_summary(
        fmt::format("It fits well: {}.{}", figures,
                    has_gap ? " The gap is wide, but a more cautious model did worse." : ""));
  }
  return out;
}

}  // namespace fitd
