#include "engine/evaluation/diagnosis/advice.h"

#include <algorithm>
#include <numeric>

#include "engine/base/wording.h"
#include "engine/training/variants/hyperparameters.h"

namespace fitd {
namespace {

// Another value of the hyperparameter in the remedy's direction, unless there can be none.
std::optional<ParamValue> ValueToTry(const Remedy& remedy, const ParamSpec& param,
                                     const ParamValue& present) {
  if (remedy.kind == Remedy::Kind::kSet) return remedy.choice;
  const bool raises = remedy.kind != Remedy::Kind::kLower;
  const double* number = std::get_if<double>(&present);
  if (number == nullptr) {
    const bool unlimited = present == ParamValue("none") || present == ParamValue("all");
    if (raises && unlimited) return std::nullopt;
    return std::clamp(param.type == ParamType::kInteger ? 2.0 : 0.5, param.range.low,
                      param.range.high);
  }
  if (param.type == ParamType::kInteger) return *number + (raises ? 1 : -1);
  return raises ? std::min(std::max(2 * *number, 1e-3), std::midpoint(*number, param.range.high))
                : std::midpoint(*number, std::max(param.range.low, 0.0));
}

bool WouldChange(const Remedy& remedy, const TrainingPlan& plan, const Selected& model) {
  if (remedy.kind == Remedy::Kind::kOther) return true;
  const Choice::Part& part = model.choice.parts[0];
  if (remedy.kind == Remedy::Kind::kAddStep)
    return std::ranges::count(part.resolved.spec.steps(), remedy.subject, &v1::Step::name) == 0;
  if (remedy.kind == Remedy::Kind::kRunLonger &&
      model.fitted.report.stop_reason != StopReason::kIterationLimit) {
    return false;
  }
  const ParamSpec* param = FindIn(part.resolved.learner.spec->params, remedy.subject);
  // A search has already tried other values of what it chose.
  if (param == nullptr || part.hyperparameters.contains(remedy.subject)) return false;
  const ParamValue& present = model.fitted.params.at(remedy.subject);
  const std::optional<ParamValue> other = ValueToTry(remedy, *param, present);
  if (!other || *other == present || *other == part.resolved.learner.params.at(remedy.subject))
    return false;
  // The learner refuses a value that is out of range or has no effect.
  ParamMap hyperparameters = part.hyperparameters;
  hyperparameters[remedy.subject] = *other;
  return ApplyHyperparameters(plan, hyperparameters).ok();
}

std::string_view VerbOf(Remedy::Kind kind) {
  switch (kind) {
    case Remedy::Kind::kRaise:
    case Remedy::Kind::kRunLonger:
      return "raise ";
    case Remedy::Kind::kLower:
      return "lower ";
    case Remedy::Kind::kSet:
      return "use ";
    case Remedy::Kind::kAddStep:
      return "add ";
    case Remedy::Kind::kOther:
      break;
  }
  return "";
}

std::string ObjectOf(const Remedy& remedy) {
  if (remedy.kind == Remedy::Kind::kAddStep) return fmt::format("`spec.steps={}`", remedy.subject);
  return remedy.choice.empty() ? remedy.subject : remedy.subject + "=" + remedy.choice;
}

}  // namespace

void AdviseOnLearner(const TrainingPlan& plan, const Selected& model, Fault fault,
                     v1::Diagnosis& out) {
  if (plan.resolved.automl) {
    if (fault == Fault::kUnderfit) out.add_advice("raise `spec.search.time_limit`");
    return;
  }
  const LearnerSpec& learner = *model.choice.parts[0].resolved.learner.spec;
  std::string text;
  std::string_view last_verb;
  for (const Remedy& remedy : fault == Fault::kOverfit ? learner.if_overfit : learner.if_underfit) {
    if (!WouldChange(remedy, plan, model)) continue;
    const std::string_view verb = VerbOf(remedy.kind);
    const bool shares_verb = !verb.empty() && verb == last_verb;
    if (!text.empty()) text += shares_verb ? " or " : ", or ";
    text += fmt::format("{}{}", shares_verb ? "" : verb, ObjectOf(remedy));
    last_verb = verb;
  }
  if (!text.empty()) out.add_advice(text);
}

void Advise(const TrainingPlan& plan, const Selected& model, Fault fault, v1::Diagnosis& out) {
  AdviseOnLearner(plan, model, fault, out);
  const v1::Spec& spec = plan.resolved.spec;
  const bool is_auto = plan.resolved.automl.has_value();
  if (fault == Fault::kUnderfit) {
    if (!is_auto && !plan.output_spec.loss.predicts_quantile())
      out.add_advice("let `spec.learner=auto` try more flexible models");
    out.add_advice(
        fmt::format("add columns that say more about {}", QuoteAll(plan.output_spec.targets)));
    return;
  }
  const bool searchable = std::ranges::any_of(
      plan.resolved.learner.spec->params,
      [&](const ParamSpec& param) { return param.search && !IsGiven(plan, param.name); });
  if (searchable && !is_auto && !spec.has_search() && plan.parent == nullptr)
    out.add_advice("let `spec.search.method=SEARCH_METHOD_BAYES` choose the hyperparameters");
  out.add_advice(fmt::format(
      "add rows{}", spec.diagnosis().learning_curve()
                        ? " if the learning curve still falls"
                        : "; `spec.diagnosis.learning_curve` shows whether that would help"));
  if (plan.resolved.inputs.size() > 1) {
    out.add_advice(fmt::format("leave out columns that say little{}",
                               spec.diagnosis().permutation_importance()
                                   ? ""
                                   : "; `spec.diagnosis.permutation_importance` shows which"));
  }
}

}  // namespace fitd
