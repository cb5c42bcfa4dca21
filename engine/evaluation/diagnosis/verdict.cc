#include "engine/evaluation/diagnosis/verdict.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/evaluation/diagnosis/advice.h"
#include "engine/evaluation/diagnosis/scorer.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/learners/families.h"
#include "engine/table/spread_rows.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr size_t kFewestScoredTrainingRows = 250;
// Differences of skill.
constexpr double kLargeGap = 0.15;
constexpr double kNotableGain = 0.03;
constexpr double kUsefulRocAuc = 0.65;

// A small, quick boosted model with the same loss. It shows what the data allow, which neither the
// training error nor the baseline can.
absl::StatusOr<FittedPipeline> FitProbe(const TrainingPlan& plan, const FittedPipeline& model,
                                        const WorkContext& context) {
  const size_t rows = std::clamp<size_t>(
      250'000 / (plan.resolved.inputs.size() * plan.output_spec.outputs() + 1), 200, 5000);
  const std::vector<RowIndex> sample = Sample(plan, model.rows, rows);
  ParamMap params = {{"n_estimators", sample.size() < 1000 ? 30.0 : 60.0}, {"learning_rate", 0.12}};
  const TrainingLoss& loss = model.pipeline.output_spec.loss;
  if (loss.predicts_quantile())
    params.insert({{"objective", "quantile"}, {"alpha", loss.quantile}});
  if (loss.is_deviance())
    params.insert({{"objective", std::string(FamilyOf(loss))},
                   {"tweedie_variance_power", loss.tweedie_power}});
  if (const auto weights = model.params.find(kClassWeight); weights != model.params.end())
    params.insert(*weights);
  v1::Spec spec = plan.resolved.spec;
  spec.set_learner("gradient_boosting");
  spec.clear_steps();
  spec.clear_params();
  PutParams(params, *spec.mutable_params());
  // An option such as `distribution` means nothing to boosting.
  for (v1::ColumnOptions& column : *spec.mutable_columns()) {
    for (const std::string option : kLearnerOptions) {
      if (option != "monotonic") column.mutable_options()->erase(option);
    }
  }
  FITD_ASSIGN_OR_RETURN(const ResolvedSpec probe, ResolveVariant(plan, spec));
  return FitPipeline(plan, probe, sample, context.Here().ForFit(plan));
}

class SupervisedDiagnosis {
 public:
  SupervisedDiagnosis(const TrainingPlan& plan, const Selected& model,
                      std::span<const RowIndex> held_out, std::span<const double> scores,
                      const v1::Evaluation& holdout)
      : plan_(plan),
        model_(model),
        pipeline_(model.fitted.pipeline),
        held_out_(held_out),
        predictions_(Predictions::Of(scores, plan.output_spec.outputs())),
        holdout_(holdout),
        scorer_(plan, pipeline_.output_spec),
        // Later rows may lie at another level than the training rows, and a model that has merely
        // found that level tells nothing about any one of them.
        constant_(plan.times.empty() || held_out.empty()
                      ? pipeline_.baseline
                      : BestConstant(pipeline_.output_spec, LabelsOfRows(plan, held_out))),
        own_(scorer_.Losses(held_out, predictions_)),
        baseline_(scorer_.BaselineLosses(constant_, held_out)),
        skill_(SkillOf(own_, baseline_)) {}

  v1::Diagnosis Conclude(const WorkContext& context) && {
    out_.set_metric(scorer_.metric());
    out_.set_verdict(v1::VERDICT_UNKNOWN);
    if (!MeasureErrors()) return out_;
    // An error rate says little about overfitting, or about a good ranking of a rare class.
    const bool has_probabilities = pipeline_.output_spec.has_probabilities;
    const bool beats_baseline = scorer_.IsClearlyLower(held_out_, own_, baseline_) ||
                                (has_probabilities && skill_ > 0 && RanksWell());
    if (beats_baseline) {
      Compare(context);
    } else if (has_probabilities && RanksWell() && has_generalization_gap_) {
      Find(v1::VERDICT_OVERFIT, fmt::format("It overfits: {}.", figures_), Fault::kOverfit);
    } else if (RanksWell()) {
      BlameCalibration(figures_);
    } else if (has_generalization_gap_ && !plan_.times.empty()) {
      Find(v1::VERDICT_NO_BETTER_THAN_BASELINE,
           fmt::format("What it has learned does not hold for later rows: {}.", figures_));
      out_.add_advice(
          "if the target drifts over time, add columns with its recent values, or predict its "
          "change");
      AdviseOnLearner(plan_, model_, Fault::kOverfit, out_);
    } else {
      Find(v1::VERDICT_NO_BETTER_THAN_BASELINE,
           fmt::format("It is no better than the baseline{}: {}.",
                       has_generalization_gap_ ? ", and it overfits" : "", figures_),
           has_generalization_gap_ ? Fault::kOverfit : Fault::kUnderfit);
    }
    return out_;
  }

 private:
  // False if there are not enough of them for a verdict.
  bool MeasureErrors() {
    const std::vector<RowIndex> seen =
        Thin(model_.fitted.rows,
             std::clamp(held_out_.size(), kFewestScoredTrainingRows, kMaxScoredTrainingRows));
    const SpillVector<double> training =
        scorer_.Losses(pipeline_, seen).value_or(SpillVector<double>{NAN});
    const double errors[] = {scorer_.ErrorOf(training), scorer_.ErrorOf(own_),
                             scorer_.ErrorOf(baseline_)};
    if (!std::ranges::all_of(errors, [](double error) { return std::isfinite(error); })) {
      out_.set_summary("Its errors are too large to square, so its fit cannot be judged.");
      return false;
    }
    out_.set_training_error(errors[0]);
    if (held_out_.size() < kFewestHeldOutRows) {
      out_.set_summary(fmt::format("With {} held out, nothing tells how it does on new ones.",
                                   Count(held_out_.size(), "row")));
      out_.add_advice(
          "score it with `CrossValidate`, or hold out more rows with `holdout_fraction`");
      return false;
    }
    out_.set_held_out_error(errors[1]);
    out_.set_baseline_error(errors[2]);
    figures_ = fmt::format(
        "its {}{} is {} on training rows and {} on held-out rows, where {} has {}",
        scorer_.is_weighted() ? "weighted " : "", out_.metric(), Rounded(errors[0]),
        Rounded(errors[1]), plan_.times.empty() ? "the baseline" : "the best constant for them",
        Rounded(errors[2]));
    has_generalization_gap_ =
        SkillOf(training, scorer_.BaselineLosses(pipeline_.baseline, seen)) - skill_ > kLargeGap &&
        DoesWorseOnNewRows();
    return true;
  }

  bool DoesWorseOnNewRows() const { return out_.held_out_error() > 1.15 * out_.training_error(); }

  // With a rare class, this is often plain while the losses are still too noisy to tell.
  bool RanksWell() const {
    if (!holdout_.metrics().contains("roc_auc")) return false;
    const double area = holdout_.metrics().at("roc_auc");
    const auto interval = holdout_.intervals().find("roc_auc");
    // A perfect ranking has no interval, and is luck only with very few rows of a class.
    if (interval == holdout_.intervals().end())
      return area == 1 &&
             std::ranges::min(holdout_.classes(), {}, &v1::ClassScores::rows).rows() > 2;
    return area >= kUsefulRocAuc && interval->second.lower() > 0.5;
  }

  // For a model that beats the baseline.
  void Compare(const WorkContext& context) {
    const SpillVector<double> probe = ProbeLosses(context);
    const double shortfall = probe.empty() ? 0 : SkillOf(probe, baseline_) - skill_;
    const bool loses = shortfall > kNotableGain && scorer_.IsClearlyLower(held_out_, probe, own_);
    const std::string beside_probe = probe.empty()
                                         ? figures_
                                         : fmt::format("{}, and a small boosted model {}", figures_,
                                                       Rounded(scorer_.ErrorOf(probe)));
    // Of two models that lose to the probe, the one that does far better on its own rows overfits.
    if (loses ? out_.training_error() < scorer_.ErrorOf(probe) && DoesWorseOnNewRows()
              : has_generalization_gap_ && shortfall > kNotableGain) {
      return Find(v1::VERDICT_OVERFIT, fmt::format("It overfits: {}.", beside_probe),
                  Fault::kOverfit);
    }
    // On few rows, the baseline may be off by luck, as a negative r2 shows.
    const std::vector<double> best =
        BestConstant(pipeline_.output_spec, LabelsOfRows(plan_, held_out_));
    double skill = std::min(skill_, SkillOf(own_, scorer_.BaselineLosses(best, held_out_)));
    if (plan_.output_spec.classifies() && TrainedLoss(pipeline_.output_spec) == RowLoss::kSquared) {
      // The Brier score understates skill at a rare class, and forgives being sure and wrong.
      const ErrorScorer by_log(plan_, pipeline_.output_spec, RowLoss::kLog);
      const SpillVector<double> own = by_log.Losses(held_out_, predictions_);
      const SpillVector<double> baseline = by_log.BaselineLosses(constant_, held_out_);
      skill = std::max(skill, SkillOf(own, baseline));
      if (skill >= kNegligibleSkill && SkillOf(own, baseline) < kNegligibleSkill / 2) {
        return BlameCalibration(
            fmt::format("its log_loss is {} on held-out rows, where the baseline has {}",
                        Rounded(by_log.ErrorOf(own)), Rounded(by_log.ErrorOf(baseline))));
      }
    }
    if (loses) {
      Find(v1::VERDICT_UNDERFIT, fmt::format("It underfits: {}.", beside_probe), Fault::kUnderfit);
    } else if (skill >= kNegligibleSkill) {
      Find(v1::VERDICT_GOOD_FIT, fmt::format("It fits well: {}.{}", figures_,
                                             has_generalization_gap_ && !probe.empty()
                                                 ? " The generalization gap is wide, but a more "
                                                   "regularized model is not much better."
                                                 : ""));
    } else if (!pipeline_.output_spec.has_probabilities && RanksWell()) {
      BlameCalibration(figures_);
    } else {
      Find(v1::VERDICT_NEGLIGIBLE_SKILL,
           fmt::format("It beats the baseline by too little to be of use: {}.", figures_),
           has_generalization_gap_ ? Fault::kOverfit : Fault::kUnderfit);
    }
  }

  // Empty if it cannot be fitted, and for AutoML, which has tried better ones.
  SpillVector<double> ProbeLosses(const WorkContext& context) const {
    if (plan_.resolved.automl) return {};
    const absl::StatusOr<FittedPipeline> probe = FitProbe(plan_, model_.fitted, context);
    if (!probe.ok()) return {};
    return scorer_.Losses(probe->pipeline, held_out_).value_or(SpillVector<double>());
  }

  void BlameCalibration(const std::string& figures) {
    const bool has_probabilities = pipeline_.output_spec.has_probabilities;
    const auto area = holdout_.metrics().find("roc_auc");
    Find(v1::VERDICT_POORLY_CALIBRATED,
         fmt::format(
             "It tells the classes apart{}, but its {} are not clearly better than the baseline's: "
             "{}.",
             area == holdout_.metrics().end()
                 ? ""
                 : fmt::format(", with a roc_auc of {}", Rounded(area->second)),
             has_probabilities ? "probabilities" : "labels", figures));
    if (!has_probabilities) {
      if (pipeline_.output_spec.class_weights.empty())
        out_.add_advice("use class_weight=balanced, so that it also predicts the rarer classes");
      out_.add_advice(
          fmt::format("choose a threshold, which needs probabilities: {}", kNoProbabilities));
      return;
    }
    const bool by_log = TrainedLoss(pipeline_.output_spec) == RowLoss::kLog;
    if (has_generalization_gap_ || by_log) AdviseOnLearner(plan_, model_, Fault::kOverfit, out_);
    if (!plan_.resolved.spec.decision().calibrate() && plan_.parent == nullptr)
      out_.add_advice("calibrate its probabilities with `spec.decision.calibrate`");
    if (!by_log) {
      out_.add_advice(
          "for probabilities that can be relied on, use logistic_regression or gradient_boosting");
    }
  }

  void Find(v1::Verdict verdict, const std::string& summary, std::optional<Fault> fault = {}) {
    out_.set_verdict(verdict);
    out_.set_summary(summary);
    if (fault) Advise(plan_, model_, *fault, out_);
  }

  const TrainingPlan& plan_;
  const Selected& model_;
  const Pipeline& pipeline_;
  const std::span<const RowIndex> held_out_;
  const Predictions predictions_;
  const v1::Evaluation& holdout_;
  const ErrorScorer scorer_;
  const std::vector<double> constant_;
  const SpillVector<double> own_;  // The losses on the held-out rows.
  const SpillVector<double> baseline_;
  const double skill_;
  std::string figures_;
  bool has_generalization_gap_ = false;  // Whether it has far more skill on its training rows.
  v1::Diagnosis out_;
};

void AdviseFirst(const std::string& advice, v1::Diagnosis& diagnosis) {
  diagnosis.add_advice(advice);
  auto& all = *diagnosis.mutable_advice();
  std::rotate(all.begin(), all.end() - 1, all.end());
}

}  // namespace

v1::Diagnosis Diagnose(const HoldoutFit& fit, const v1::Evaluation& holdout,
                       const WorkContext& context) {
  return SupervisedDiagnosis(fit.plan, fit.model, fit.held_out, fit.scores, holdout)
      .Conclude(context);
}

void WarnIfIncomplete(const absl::Status& diagnosed,
                      google::protobuf::RepeatedPtrField<v1::Warning>& warnings) {
  if (diagnosed.ok()) return;
  const Warning warning{"DIAGNOSIS_INCOMPLETE", std::string(MessageOf(diagnosed))};
  AddWarnings({&warning, 1}, warnings);
}

void Reconsider(const TrainingPlan& plan, const std::optional<LaterRowsCheck>& later,
                v1::Diagnosis& diagnosis) {
  const v1::Verdict verdict = diagnosis.verdict();
  if (verdict == v1::VERDICT_UNKNOWN || verdict == v1::VERDICT_NO_BETTER_THAN_BASELINE ||
      verdict == v1::VERDICT_NEGLIGIBLE_SKILL) {
    return;
  }
  if (later && later->is_much_worse) {
    diagnosis.set_verdict(v1::VERDICT_WORSE_ON_LATER_ROWS);
    diagnosis.set_summary(later->summary + ".");
    diagnosis.clear_advice();
    diagnosis.add_advice(later->advice);
    return;
  }
  std::vector<std::string> leaks;
  for (const Warning& warning : plan.warnings) {
    if (warning.reason == "TARGET_LEAK" && std::ranges::count(leaks, warning.column) == 0)
      leaks.push_back(warning.column);
  }
  if (!leaks.empty()) {
    diagnosis.set_verdict(v1::VERDICT_SUSPECTED_LEAK);
    diagnosis.set_summary(fmt::format(
        "{} {} all but decides the target. Its {} of {} on held-out rows holds only if that is "
        "known at the time of a prediction.",
        leaks.size() == 1 ? "Alone," : "Each of", QuoteAll(leaks), diagnosis.metric(),
        Rounded(diagnosis.held_out_error())));
    AdviseFirst(fmt::format("unless it is known by then, leave out {} with `spec.ignored_columns`",
                            QuoteAll(leaks)),
                diagnosis);
  }
  if (later) {
    *diagnosis.mutable_summary() += fmt::format(" {}.", later->summary);
    diagnosis.add_advice(later->advice);
  }
}

}  // namespace fitd
