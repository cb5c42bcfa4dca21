#include "engine/evaluation/search_space.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/pipeline/messages.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr char kLearnerKey[] = "learner";
constexpr char kStepsKey[] = "steps";
constexpr std::string_view kBasePrefix = "base__";

// "age:bins" as its owner and its option; a parameter has no owner.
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
  if (base == nullptr || !name.starts_with(kBasePrefix)) return FindIn(learner.params, name);
  const auto given = plan.resolved.learner.params.find("base");
  const auto inner = FindLearner(
      Spell(given == plan.resolved.learner.params.end() ? base->default_value : given->second));
  return inner.ok() ? FindIn((*inner)->params, name.substr(kBasePrefix.size())) : nullptr;
}

// A column of the same name wins, unless the spec has that step.
bool IsStep(const TrainingPlan& plan, const std::string& owner) {
  const v1::Spec& spec = plan.resolved.spec;
  return FindStep(owner).ok() && (std::ranges::count(spec.features(), owner) == 0 ||
                                  std::ranges::count(spec.steps(), owner, &v1::Step::name) > 0);
}

std::vector<std::string> StepsIn(const ParamValue& value) {
  if (const auto* names = std::get_if<std::vector<std::string>>(&value)) return *names;
  return Spell(value) == "none" ? std::vector<std::string>() : std::vector{Spell(value)};
}

absl::StatusOr<std::vector<ParamValue>> ValuesOf(const v1::Dimension& dimension) {
  std::vector<ParamValue> values;
  for (const google::protobuf::Value& message : dimension.values()) {
    ValueMap one;
    one[dimension.key()] = message;
    FITD_ASSIGN_OR_RETURN(const ParamMap value, ToParams(one));
    if (value.empty())
      return Error(reason::kInvalidParameter, "the space of {} holds a null",
                   Quote(dimension.key()));
    if (std::ranges::count(values, value.begin()->second) == 0)
      values.push_back(value.begin()->second);
  }
  return values;
}

// Finds the declarations of a space's keys.
class Declarations {
 public:
  explicit Declarations(const TrainingPlan& plan)
      : plan_(plan), learners_{plan.resolved.learner.spec} {
    for (const v1::Step& step : plan.resolved.spec.steps()) steps_.push_back(step.name());
  }

  // Takes note of the learners or steps that an axis brings into play.
  absl::Status Admit(const Axis& axis) {
    if (axis.key == kLearnerKey) learners_.clear();
    for (const ParamValue& value : axis.values) {
      if (axis.key == kLearnerKey) {
        FITD_ASSIGN_OR_RETURN(learners_.emplace_back(), FindLearner(Spell(value)));
        continue;
      }
      for (const std::string& name : StepsIn(value)) {
        FITD_RETURN_IF_ERROR(FindStep(name).status());
        steps_.push_back(name);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<const ParamSpec*> Find(const std::string& key) const {
    const auto [owner, name] = SplitKey(key);
    std::vector<std::span<const ParamSpec>> tables;
    if (owner.empty()) {
      for (const LearnerSpec* learner : learners_) {
        if (const ParamSpec* found = FindParam(plan_, *learner, name)) return found;
        tables.emplace_back(learner->params);
      }
    } else if (IsStep(plan_, owner)) {
      if (std::ranges::count(steps_, owner) == 0) {
        return Error(reason::kInvalidRequest, "the space varies {}, so add --step {}", Quote(key),
                     owner);
      }
      tables.emplace_back((*FindStep(owner))->options);
    } else {
      FITD_ASSIGN_OR_RETURN(tables, ColumnTables(owner));
    }
    std::vector<std::string> names;
    for (const std::span<const ParamSpec> table : tables) {
      if (const ParamSpec* found = FindIn(table, name)) return found;
      for (const ParamSpec& param : table) names.push_back(param.name);
    }
    return Error(reason::kUnknownParameter, "the space varies {}, but {} has no such {}; {}",
                 Quote(key), owner.empty() ? learners_.front()->name : Quote(owner),
                 owner.empty() ? "parameter" : "option",
                 names.empty() ? "it has none" : Suggest(name, names));
  }

 private:
  absl::StatusOr<std::vector<std::span<const ParamSpec>>> ColumnTables(
      const std::string& owner) const {
    std::vector<std::string> names;
    for (const ResolvedColumn& input : plan_.resolved.inputs) names.push_back(input.field.name);
    std::set<ColumnType> types;
    if (owner == "*") {
      for (const ResolvedColumn& input : plan_.resolved.inputs) types.insert(input.field.type);
    } else {
      FITD_ASSIGN_OR_RETURN(const size_t position, FindColumn(names, owner));
      types.insert(plan_.resolved.inputs[position].field.type);
    }
    std::vector<std::span<const ParamSpec>> tables;
    tables.reserve(types.size());
    for (const ColumnType type : types) tables.push_back(ColumnOptionTable(type));
    return tables;
  }

  const TrainingPlan& plan_;
  std::vector<const LearnerSpec*> learners_;
  std::vector<std::string> steps_;
};

absl::Status SetRange(const ParamSpec& param, SearchRange range, Axis& axis) {
  if (!(range.low < range.high) || !std::isfinite(range.high - range.low) ||
      !Allows(param, range.low) || !Allows(param, range.high)) {
    return Error(reason::kInvalidParameter,
                 "the space of {} cannot be {}..{}: a range must rise, and each end be {}",
                 Quote(axis.key), range.low, range.high, DescribeAllowed(param));
  }
  axis.low = range.low;
  axis.high = range.high;
  axis.log_scale = param.log_scale && range.low > 0;
  axis.whole = param.type == ParamType::kInteger || param.type == ParamType::kIntegers;
  return absl::OkStatus();
}

absl::Status Complete(const v1::Dimension& dimension, const ParamSpec& param, Axis& axis) {
  if (dimension.has_low()) return SetRange(param, {dimension.low(), dimension.high()}, axis);
  if (!axis.values.empty()) return absl::OkStatus();
  if (param.search) return SetRange(param, *param.search, axis);
  if (param.type == ParamType::kBoolean) axis.values = {false, true};
  if (param.type == ParamType::kChoice)
    axis.values.assign(param.choices.begin(), param.choices.end());
  if (!axis.values.empty()) return absl::OkStatus();
  return Error(reason::kInvalidParameter,
               "the space of {} is empty; give it values, as in A,B,C or LOW..HIGH",
               Quote(axis.key));
}

absl::StatusOr<std::vector<Axis>> DefaultSpace(const TrainingPlan& plan) {
  const LearnerSpec& learner = *plan.resolved.learner.spec;
  std::vector<Axis> axes;
  for (const auto& [key, value] : plan.resolved.learner.params) {
    const ParamSpec* param = FindParam(plan, learner, key);
    if (param == nullptr || !param->search || plan.resolved.spec.params().contains(key)) continue;
    Axis axis{key};
    FITD_RETURN_IF_ERROR(SetRange(*param, *param->search, axis));
    // The given parameters may rule it out, as a linear kernel does gamma.
    if (ApplySettings(plan, {{key, axis.At(0.37)}}).ok()) axes.push_back(std::move(axis));
  }
  if (!axes.empty()) return axes;
  return Error(
      reason::kInvalidRequest,
      "the search space is empty: {} has no parameter left to vary; name what to vary with --space",
      learner.name);
}

}  // namespace

ParamValue Axis::At(double place) const {
  if (!values.empty())
    return values[std::min(static_cast<size_t>(place * static_cast<double>(values.size())),
                           values.size() - 1)];
  // Each whole number owns the stretch that rounds to it.
  const double from = whole ? low - 0.499 : low;
  const double to = whole ? high + 0.499 : high;
  const double value = log_scale ? std::exp(std::lerp(std::log(from), std::log(to), place))
                                 : std::lerp(from, to, place);
  // Four digits are easy to type again, unless the range is too narrow for them.
  const double typed = ParseNumber(fmt::format("{:.3e}", value)).value_or(value);
  const bool narrow = high - low < 0.1 * std::abs(value);
  return std::clamp(whole ? std::round(value) : narrow ? value : typed, low, high);
}

double Axis::Snap(double place) const {
  if (values.empty()) return place;
  const auto count = static_cast<double>(values.size());
  return (std::min(std::floor(place * count), count - 1) + 0.5) / count;
}

std::vector<ParamValue> Axis::Grid(size_t count) const {
  if (!values.empty()) return values;
  Axis plain = *this;
  plain.whole = false;
  std::vector<ParamValue> grid;
  for (size_t i = 0; i < count; ++i) {
    double value =
        std::get<double>(plain.At(static_cast<double>(i) / static_cast<double>(count - 1)));
    if (i == 0 || i + 1 == count) value = i == 0 ? low : high;
    if (whole) value = std::round(value);
    if (grid.empty() || grid.back() != ParamValue(value)) grid.emplace_back(value);
  }
  return grid;
}

bool Axis::IsOrdered() const {
  return std::ranges::all_of(
             values,
             [](const ParamValue& value) { return std::holds_alternative<double>(value); }) &&
         std::is_sorted(values.begin(), values.end());
}

absl::StatusOr<std::vector<Axis>> ResolveSpace(
    const TrainingPlan& plan, const google::protobuf::RepeatedPtrField<v1::Dimension>& space) {
  if (space.empty()) return DefaultSpace(plan);
  Declarations declarations(plan);
  std::vector<Axis> axes;
  for (const v1::Dimension& dimension : space) {
    const std::string& key = dimension.key();
    if (std::ranges::count(axes, key, &Axis::key) > 0) {
      return Error(reason::kInvalidRequest, "the space names {} twice", Quote(key));
    }
    if (dimension.has_low() != dimension.has_high() ||
        (dimension.has_low() && !dimension.values().empty())) {
      return Error(reason::kInvalidRequest,
                   "the space of {} needs either values, or a low and a high", Quote(key));
    }
    FITD_ASSIGN_OR_RETURN(std::vector<ParamValue> values, ValuesOf(dimension));
    axes.push_back({key, std::move(values)});
    if (key != kLearnerKey && key != kStepsKey) continue;
    if (dimension.values().empty())
      return Error(reason::kInvalidRequest, "the space of {} needs a list of names", Quote(key));
    FITD_RETURN_IF_ERROR(declarations.Admit(axes.back()));
  }
  for (int i = 0; i < space.size(); ++i) {
    if (axes[i].key == kLearnerKey || axes[i].key == kStepsKey) continue;
    FITD_ASSIGN_OR_RETURN(const ParamSpec* param, declarations.Find(axes[i].key));
    FITD_RETURN_IF_ERROR(Complete(space[i], *param, axes[i]));
  }
  return axes;
}

void DropIdleSettings(const TrainingPlan& plan, ParamMap& settings) {
  const LearnerSpec* learner = nullptr;
  if (settings.contains(kLearnerKey))
    learner = FindLearner(Spell(settings[kLearnerKey])).value_or(nullptr);
  std::optional<std::vector<std::string>> steps;
  if (settings.contains(kStepsKey)) steps = StepsIn(settings[kStepsKey]);
  std::erase_if(settings, [&](const auto& setting) {
    if (setting.first == kLearnerKey || setting.first == kStepsKey) return false;
    const auto [owner, name] = SplitKey(setting.first);
    if (owner.empty()) return learner != nullptr && FindParam(plan, *learner, name) == nullptr;
    return steps && IsStep(plan, owner) && std::ranges::count(*steps, owner) == 0;
  });
}

absl::StatusOr<ResolvedSpec> ApplySettings(const TrainingPlan& plan, const ParamMap& settings) {
  v1::Spec spec = plan.resolved.spec;
  spec.clear_search();
  if (const auto learner = settings.find(kLearnerKey); learner != settings.end()) {
    // The given parameters are for the given learner.
    if (spec.learner() != Spell(learner->second)) spec.clear_params();
    spec.set_learner(Spell(learner->second));
  }
  const auto step_named = [](auto& steps, const std::string& name) {
    return std::ranges::find(steps, name, &v1::Step::name);
  };
  if (const auto steps = settings.find(kStepsKey); steps != settings.end()) {
    const auto& given = plan.resolved.spec.steps();
    spec.clear_steps();
    for (const std::string& name : StepsIn(steps->second)) {
      v1::Step& step = *spec.add_steps();
      if (const auto same = step_named(given, name); same != given.end()) step = *same;
      step.set_name(name);
    }
  }
  for (const auto& [key, value] : settings) {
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
