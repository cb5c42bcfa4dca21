#include "client/fitctl/spec_flags.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/flag_values.h"
#include "client/fitctl/selection_flags.h"
#include "client/fitctl/spec_file.h"
#include "client/fitctl/text/terminal.h"

namespace fitd::fitctl {
namespace {

using google::protobuf::Value;

void SetColumnList(const Arguments& arguments, const std::string& flag,
                   google::protobuf::RepeatedPtrField<std::string>& names) {
  if (arguments.Has(flag)) names.Clear();
  for (const std::string& name : ColumnNames(flag, arguments.All(flag))) *names.Add() = name;
}

using ValueParser = Value (*)(const std::string&);

// Applies KEY=VALUE.
void Assign(const std::string& flag, const std::string& assignment, ValueParser parse,
            google::protobuf::Map<std::string, Value>& values) {
  const size_t equals = assignment.find('=');
  if (equals == 0 || equals == std::string::npos) {
    FailUsage(fmt::format("{} needs KEY=VALUE, not \"{}\"", flag, assignment));
  }
  values[assignment.substr(0, equals)] = parse(assignment.substr(equals + 1));
}

// Applies NAME:KEY=VALUE,... to the entry of that name, which it adds if need be. Both a name and a
// value may hold colons, but a key cannot.
template <typename Entry>
void SetOptions(const std::string& flag, std::string_view example, const std::string& text,
                ValueParser parse, google::protobuf::RepeatedPtrField<Entry>& entries) {
  const size_t equals = text.find('=', text.find(':'));
  const size_t colon = equals == std::string::npos ? 0 : text.rfind(':', equals);
  if (colon == 0) {
    FailUsage(fmt::format("{} needs NAME:KEY=VALUE, as in {}, not \"{}\"", flag, example, text));
  }
  const std::string name = text.substr(0, colon);
  const auto known = std::find_if(entries.begin(), entries.end(),
                                  [&](const Entry& entry) { return entry.name() == name; });
  Entry& entry = known != entries.end() ? *known : *entries.Add();
  entry.set_name(name);
  for (const std::string& option : SplitAtCommas(text.substr(colon + 1))) {
    Assign(flag, option, parse, *entry.mutable_options());
  }
}

v1::Task ParseTask(const std::string& task) {
  if (task == "classification") return v1::TASK_CLASSIFICATION;
  if (task == "regression") return v1::TASK_REGRESSION;
  FailUsage(fmt::format("--task takes classification or regression, not \"{}\"", task));
}

}  // namespace

Parameters SpecFlags() {
  constexpr Occurs kRepeated = Occurs::kRepeated;
  const Parameters model = {
      {"--target", "COLUMN", "The column to predict; repeat it for several", kRepeated},
      {"--task", "classification|regression",
       "The kind of prediction (default: inferred from the target)"},
      {"--positive", "LABEL",
       "The positive class for precision and recall, in binary classification"},
      {"--learner", "LEARNER", "One from `fitctl learners` (default: gradient_boosting)"},
      {"--param", "KEY=VALUE", "A hyperparameter from `fitctl learners LEARNER`; repeatable",
       kRepeated},
      {"--features", "A,B", "Learn only from these columns", kRepeated},
      {"--ignore", "A,B", "Do not learn from these columns", kRepeated},
      {"--column", "COLUMN:KEY=VALUE,...", "Options for a column, or '*' for all; repeatable",
       kRepeated},
      {"--step", "STEP[:KEY=VALUE,...]",
       "Transform the encoded features, as by polynomial; repeatable", kRepeated},
      {"--weight-column", "COLUMN", "The column of sample weights"},
      {"--target-transform", "log|none",
       "Fit the target's logarithm; predictions and scores stay in its own units"},
      {"--exposure-column", "COLUMN",
       "The column, such as years insured, that a count or amount is proportional to"},
      {"--seed", "N", "The seed of every random choice (default: 0)"}};
  return Join({model,
               SplittingFlags(),
               SearchFlags(),
               DecisionFlags(),
               FittedDecisionFlags(),
               {SegmentFlag()},
               {{"--spec", "FILE", "All of the above as JSON; flags override it"}}});
}

v1::Spec SpecFrom(const Arguments& arguments) {
  v1::Spec spec = arguments.Has("--spec") ? ReadSpec(arguments.Text("--spec")) : v1::Spec();
  if (arguments.Has("--target")) spec.clear_targets();
  for (const std::string& target : arguments.All("--target")) spec.add_targets(target);
  if (arguments.Has("--task")) spec.set_task(ParseTask(arguments.Text("--task")));
  if (arguments.Has("--positive")) spec.set_positive_label(arguments.Text("--positive"));
  if (arguments.Has("--learner")) spec.set_learner(arguments.Text("--learner"));
  for (const std::string& param : arguments.All("--param")) {
    Assign("--param", param, ParseHyperparameter, *spec.mutable_params());
  }
  SetColumnList(arguments, "--features", *spec.mutable_features());
  SetColumnList(arguments, "--ignore", *spec.mutable_ignored_columns());
  for (const std::string& column : arguments.All("--column")) {
    SetOptions("--column", "age:impute=median", column, ParseValue, *spec.mutable_columns());
  }
  if (arguments.Has("--step")) spec.clear_steps();
  for (const std::string& step : arguments.All("--step")) {
    if (step.find_first_of(":=") == std::string::npos) {
      spec.add_steps()->set_name(step);
    } else {
      SetOptions("--step", "polynomial:degree=3", step, ParseHyperparameter, *spec.mutable_steps());
    }
  }
  if (arguments.Has("--weight-column")) spec.set_weight_column(arguments.Text("--weight-column"));
  if (const std::string name = arguments.Text("--target-transform");
      arguments.Has("--target-transform")) {
    if (name != "log" && name != "none")
      FailUsage(fmt::format("--target-transform takes log or none, not \"{}\"", name));
    spec.set_target_transform(name == "log" ? v1::TARGET_TRANSFORM_LOG
                                            : v1::TARGET_TRANSFORM_UNSPECIFIED);
  }
  if (arguments.Has("--exposure-column"))
    spec.set_exposure_column(ColumnName(arguments, "--exposure-column"));
  if (arguments.Has("--refit")) spec.set_refit(true);
  if (const auto seed = arguments.Whole("--seed", UINT64_MAX)) spec.set_seed(*seed);
  ApplySelectionFlags(arguments, spec);
  return spec;
}

}  // namespace fitd::fitctl
