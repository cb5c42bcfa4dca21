#include "engine/training/variants/hyperparameters.h"

#include <algorithm>

#include "engine/table/spelling.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr std::string_view kBaseParamPrefix = "base__";

}  // namespace

std::pair<std::string, std::string> SplitKey(const std::string& key) {
  const size_t colon = key.rfind(':');
  if (colon == std::string::npos) return {"", key};
  return {key.substr(0, colon), key.substr(colon + 1)};
}

const ParamSpec* FindIn(std::span<const ParamSpec> table, std::string_view name) {
  const auto found = std::ranges::find(table, name, &ParamSpec::name);
  return found == table.end() ? nullptr : &*found;
}

const ParamSpec* FindParam(const TrainingPlan& plan, const LearnerSpec& learner,
                           std::string_view name) {
  const ParamSpec* base = FindIn(learner.params, "base");
  if (base == nullptr || !name.starts_with(kBaseParamPrefix)) return FindIn(learner.params, name);
  const auto given = plan.resolved.learner.params.find("base");
  const auto inner = FindLearner(
      Spell(given == plan.resolved.learner.params.end() ? base->default_value : given->second));
  return inner.ok() ? FindIn((*inner)->params, name.substr(kBaseParamPrefix.size())) : nullptr;
}

bool IsStep(const TrainingPlan& plan, const std::string& owner) {
  const v1::Spec& spec = plan.resolved.spec;
  return FindStep(owner).ok() && (std::ranges::count(spec.features(), owner) == 0 ||
                                  std::ranges::count(spec.steps(), owner, &v1::Step::name) > 0);
}

std::vector<std::string> StepsIn(const ParamValue& value) {
  if (const auto* names = std::get_if<std::vector<std::string>>(&value)) return *names;
  return Spell(value) == "none" ? std::vector<std::string>() : std::vector{Spell(value)};
}

bool IsGiven(const TrainingPlan& plan, const std::string& key) {
  const v1::Spec& spec = plan.resolved.spec;
  if (key == kStepsKey) return !spec.steps().empty();
  const std::pair<std::string, std::string> parts = SplitKey(key);
  const auto has_option = [&](const ValueMap& options) {
    const auto found = options.find(parts.second);
    return found != options.end() && !found->second.has_null_value();
  };
  const auto sets_it = [&](const auto& entry) {
    return FoldSpelling(entry.name()) == FoldSpelling(parts.first) && has_option(entry.options());
  };
  if (parts.first.empty()) return has_option(spec.params());
  return IsStep(plan, parts.first) ? std::ranges::any_of(spec.steps(), sets_it)
                                   : std::ranges::any_of(spec.columns(), sets_it);
}

void DropInactiveHyperparameters(const TrainingPlan& plan, ParamMap& hyperparameters) {
  const LearnerSpec* learner = nullptr;
  if (hyperparameters.contains(kLearnerKey))
    learner = FindLearner(Spell(hyperparameters[kLearnerKey])).value_or(nullptr);
  std::optional<std::vector<std::string>> steps;
  if (hyperparameters.contains(kStepsKey)) steps = StepsIn(hyperparameters[kStepsKey]);
  std::erase_if(hyperparameters, [&](const auto& hyperparameter) {
    if (hyperparameter.first == kLearnerKey || hyperparameter.first == kStepsKey) return false;
    const auto [owner, name] = SplitKey(hyperparameter.first);
    if (owner.empty()) return learner != nullptr && FindParam(plan, *learner, name) == nullptr;
    return steps && IsStep(plan, owner) && std::ranges::count(*steps, owner) == 0;
  });
}

void DropInactiveParams(const TrainingPlan& plan, ParamMap& hyperparameters) {
  // A hyperparameter that is inactive by itself stays, so that it is refused.
  while (hyperparameters.size() > 1) {
    const absl::Status status = ApplyHyperparameters(plan, hyperparameters).status();
    const auto is_refused = [&](const auto& hyperparameter) {
      std::string_view name = hyperparameter.first;
      if (name.starts_with(kBaseParamPrefix)) name.remove_prefix(kBaseParamPrefix.size());
      return MessageOf(status).starts_with(
          fmt::format("{}={} has no effect", name, Spell(hyperparameter.second)));
    };
    if (status.ok() || std::erase_if(hyperparameters, is_refused) == 0) return;
  }
}

absl::StatusOr<ResolvedSpec> ApplyHyperparameters(const TrainingPlan& plan,
                                                  const ParamMap& hyperparameters) {
  v1::Spec spec = plan.resolved.spec;
  if (const auto learner = hyperparameters.find(kLearnerKey); learner != hyperparameters.end()) {
    // The given parameters are for the given learner.
    if (spec.learner() != Spell(learner->second)) spec.clear_params();
    spec.set_learner(Spell(learner->second));
  }
  const auto step_named = [](auto& steps, const std::string& name) {
    return std::ranges::find(steps, name, &v1::Step::name);
  };
  if (const auto steps = hyperparameters.find(kStepsKey); steps != hyperparameters.end()) {
    const auto& given = plan.resolved.spec.steps();
    spec.clear_steps();
    for (const std::string& name : StepsIn(steps->second)) {
      v1::Step& step = *spec.add_steps();
      if (const auto same = step_named(given, name); same != given.end()) step = *same;
      step.set_name(name);
    }
  }
  for (const auto& [key, value] : hyperparameters) {
    if (key == kLearnerKey || key == kStepsKey) continue;
    const auto [owner, name] = SplitKey(key);
    ValueMap* options = spec.mutable_params();
    if (const auto step = step_named(*spec.mutable_steps(), owner);
        step != spec.mutable_steps()->end()) {
      options = step->mutable_options();
    } else if (!owner.empty()) {
      v1::ColumnOptions& column = *spec.add_columns();
      column.set_name(owner);
      options = column.mutable_options();
    }
    (*options)[name] = ToValue(value);
  }
  return ResolveVariant(plan, spec);
}

}  // namespace fitd
