#include "engine/training/variants/search_space.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"
#include "engine/table/summary.h"
#include "engine/training/target_scale.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

absl::StatusOr<std::vector<ParamValue>> ValuesOf(const v1::Dimension& dimension) {
  std::vector<ParamValue> values;
  for (const google::protobuf::Value& message : dimension.values()) {
    ValueMap one;
    one[dimension.key()] = message;
    FITD_ASSIGN_OR_RETURN(const ParamMap value, ToParams(one));
    if (value.empty())
      return Error(reason::kInvalidParameter, "the space of {} holds a null",
                   Quote(dimension.key()));
    values.push_back(value.begin()->second);
  }
  return values;
}

void RemoveRepeats(std::vector<ParamValue>& values) {
  for (auto value = values.begin(); value != values.end();)
    value = std::find(values.begin(), value, *value) == value ? value + 1 : values.erase(value);
}

// The target's scale counts only to the nearest power of ten. That keeps the ends easy to read, and
// all but independent of the rows that are held out.
SearchRange DefaultRange(const TrainingPlan& plan, const ParamSpec& param) {
  const SearchRange range = *param.search;
  if (range.unit == nullptr || !plan.output_spec.traits().has_numeric_targets) return range;
  double deviation = HUGE_VAL;
  for (size_t k = 0; k < plan.ground_truth.targets.size(); ++k) {
    const SpillVector<double> target = LearnerTarget(plan, k, Rows::Ascending(plan.rows));
    const double own = SummarizeNumbers(target, Rows::All(target.size())).std_deviation;
    if (own > 0) deviation = std::min(deviation, own);
  }
  if (!std::isfinite(deviation)) return range;
  const double exponent = std::clamp(std::round(std::log10(range.unit(deviation))), -290.0, 290.0);
  const auto scaled = [&](double end) {
    return *ParseNumber(fmt::format("{:.3e}", end * std::pow(10, exponent)));
  };
  return {scaled(range.low), scaled(range.high)};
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
        return Error(reason::kInvalidRequest, "the space varies {}, so add `spec.steps={}`",
                     Quote(key), owner);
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
  axis.fractions = IsCountOrFraction(param) && range.high == 1;
  return absl::OkStatus();
}

absl::Status Complete(const TrainingPlan& plan, const v1::Dimension& dimension,
                      const ParamSpec& param, Axis& axis) {
  if (dimension.has_low()) return SetRange(param, {dimension.low(), dimension.high()}, axis);
  for (ParamValue& value : axis.values) value = ReadDecimalOne(param, value);
  if (!axis.values.empty()) return absl::OkStatus();
  if (param.search) return SetRange(param, DefaultRange(plan, param), axis);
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
    if (param == nullptr || !param->search || IsGiven(plan, key)) continue;
    Axis axis{key};
    FITD_RETURN_IF_ERROR(SetRange(*param, DefaultRange(plan, *param), axis));
    // The given parameters may rule it out, as a linear kernel does gamma.
    if (ApplyHyperparameters(plan, {{key, axis.At(0.37)}}).ok()) axes.push_back(std::move(axis));
  }
  if (!axes.empty()) return axes;
  return Error(reason::kInvalidRequest,
               "the search space is empty: {} has no parameter left to vary; name what to vary "
               "with `spec.search.space`",
               learner.name);
}

}  // namespace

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
    FITD_RETURN_IF_ERROR(Complete(plan, space[i], *param, axes[i]));
  }
  for (Axis& axis : axes) RemoveRepeats(axis.values);
  return axes;
}

absl::Status CheckSpecIsKept(const TrainingPlan& plan, std::span<const Axis> axes) {
  const v1::Spec& spec = plan.resolved.spec;
  for (const Axis& axis : axes) {
    if (axis.key == kLearnerKey) {
      if (spec.params().empty() || std::ranges::count(axis.values, ParamValue(spec.learner())) > 0)
        continue;
      return Error(
          reason::kInvalidRequest,
          "`spec.params` is for {}, which the space does not try; name one that it tries with "
          "`spec.learner`, or leave out `spec.params`",
          spec.learner());
    }
    if (axis.key == kStepsKey) {
      for (const v1::Step& step : spec.steps()) {
        const auto has_step = [&](const ParamValue& value) {
          return std::ranges::count(StepsIn(value), step.name()) > 0;
        };
        if (std::ranges::any_of(axis.values, has_step)) continue;
        return Error(reason::kInvalidRequest,
                     "the space of steps replaces `spec.steps={}`; list it there, or leave it out",
                     step.name());
      }
    } else if (IsGiven(plan, axis.key)) {
      return Error(reason::kInvalidRequest,
                   "{} is both set and varied by the space; leave out one of them",
                   Quote(axis.key));
    }
  }
  return absl::OkStatus();
}

}  // namespace fitd
