#include "engine/training/spec/learner_list.h"

#include <cmath>

#include "engine/training/spec/automl_spec.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

v1::ParameterType ToMessage(ParamType type) {
  switch (type) {
    case ParamType::kBoolean:
      return v1::PARAMETER_TYPE_BOOLEAN;
    case ParamType::kInteger:
      return v1::PARAMETER_TYPE_INTEGER;
    case ParamType::kNumber:
      return v1::PARAMETER_TYPE_NUMBER;
    case ParamType::kChoice:
      return v1::PARAMETER_TYPE_CHOICE;
    case ParamType::kText:
      return v1::PARAMETER_TYPE_TEXT;
    case ParamType::kTexts:
      return v1::PARAMETER_TYPE_TEXTS;
    case ParamType::kIntegers:
      return v1::PARAMETER_TYPE_INTEGERS;
    case ParamType::kNamedNumbers:
      return v1::PARAMETER_TYPE_NAMED_NUMBERS;
  }
  return v1::PARAMETER_TYPE_UNSPECIFIED;
}

v1::Parameter ToMessage(const ParamSpec& spec) {
  v1::Parameter parameter;
  parameter.set_name(spec.name);
  parameter.set_type(ToMessage(spec.type));
  *parameter.mutable_default_value() = ToValue(spec.default_value);
  if (std::isfinite(spec.range.low)) parameter.set_min(spec.range.low);
  if (std::isfinite(spec.range.high)) parameter.set_max(spec.range.high);
  parameter.mutable_choices()->Assign(spec.choices.begin(), spec.choices.end());
  parameter.set_log_scale(spec.log_scale);
  parameter.set_allowed(DescribeAllowed(spec));
  parameter.set_help(spec.help);
  if (spec.search) {
    parameter.mutable_search()->set_key(spec.name);
    parameter.mutable_search()->set_low(spec.search->low);
    parameter.mutable_search()->set_high(spec.search->high);
  }
  return parameter;
}

}  // namespace

std::vector<v1::Learner> DescribeLearners() {
  std::vector<v1::Learner> learners;
  for (const LearnerListing& spec : ListedLearners()) {
    v1::Learner& learner = learners.emplace_back();
    learner.set_name(spec.name);
    learner.set_summary(spec.summary);
    for (const Task task : spec.traits.tasks) learner.add_tasks(ToMessage(task));
    learner.set_several_targets(spec.traits.several_targets);
    learner.set_continues(spec.traits.warm_starts);
    learner.set_row_weights(spec.traits.row_weights);
    learner.set_explainability(ToMessage(spec.traits.explainability));
    for (const ParamSpec& param : spec.params) *learner.add_params() = ToMessage(param);
  }
  return learners;
}

}  // namespace fitd
