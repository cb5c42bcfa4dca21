#include "client/fitctl/selection_flags.h"

#include <fmt/core.h>

#include <cmath>

#include "client/fitctl/flag_values.h"
#include "client/fitctl/text/terminal.h"

namespace fitd::fitctl {
namespace {

void ApplySplittingFlags(const Arguments& arguments, v1::Splitting& splitting) {
  // One way of dividing the rows replaces the spec file's other way.
  if (arguments.Has("--folds") || arguments.Has("--fold-column") || arguments.Has("--validation")) {
    splitting.clear_folds();
    splitting.clear_validation_fraction();
    splitting.set_fold_column(ColumnName(arguments, "--fold-column"));
    splitting.set_leave_one_out(arguments.Text("--folds") == "loo");
  }
  if (arguments.Has("--folds") && !splitting.leave_one_out()) {
    if (!ParseNumber(arguments.Text("--folds"))) {
      FailUsage(fmt::format("--folds takes a whole number, or loo for leave-one-out, not \"{}\"",
                            arguments.Text("--folds")));
    }
    splitting.set_folds(static_cast<int>(*arguments.Whole("--folds")));
  }
  if (const auto fraction = arguments.Number("--validation"))
    splitting.set_validation_fraction(*fraction);
  if (const auto repeats = arguments.Whole("--repeats"))
    splitting.set_repeats(static_cast<int>(*repeats));
  if (arguments.Has("--group-column") || arguments.Has("--time-column")) {
    splitting.set_group_column(ColumnName(arguments, "--group-column"));
    splitting.set_time_column(ColumnName(arguments, "--time-column"));
  }
}

// Reads KEY, KEY=A,B,C or KEY=LOW..HIGH.
v1::Dimension ParseDimension(const std::string& flag, const std::string& text) {
  const auto refuse = [&] {
    FailUsage(fmt::format("{} needs KEY, KEY=A,B,C or KEY=LOW..HIGH, not \"{}\"", flag, text));
  };
  const size_t equals = text.find('=');
  v1::Dimension dimension;
  dimension.set_key(text.substr(0, equals));
  if (dimension.key().empty()) refuse();
  if (equals == std::string::npos) return dimension;

  const std::vector<std::string> parts = SplitAtCommas(text.substr(equals + 1));
  for (const std::string& part : parts) {
    if (part.empty()) refuse();
    const size_t dots = part.find("..");
    const bool dotted = dots != std::string::npos;
    const auto low = dotted ? ParseNumber(part.substr(0, dots)) : std::nullopt;
    const auto high = dotted ? ParseNumber(part.substr(dots + 2)) : std::nullopt;
    if (!low && !high) {
      *dimension.add_values() = ParseHyperparameter(part);
      continue;
    }
    // 0...5 could end at 5 or at .5.
    if (!low || !high || parts.size() > 1 || part[dots + 2] == '.') refuse();
    dimension.set_low(*low);
    dimension.set_high(*high);
  }
  return dimension;
}

v1::SearchMethod ParseMethod(const std::string& method) {
  if (method == "grid") return v1::SEARCH_METHOD_GRID;
  if (method == "random") return v1::SEARCH_METHOD_RANDOM;
  if (method == "bayes") return v1::SEARCH_METHOD_BAYES;
  FailUsage(fmt::format("--search takes grid, random or bayes, not \"{}\"", method));
}

void ApplySearchFlags(const Arguments& arguments, v1::Search& search) {
  if (arguments.Has("--search")) search.set_method(ParseMethod(arguments.Text("--search")));
  if (arguments.Has("--space")) search.clear_space();
  for (const std::string& text : arguments.All("--space")) {
    *search.add_space() = ParseDimension("--space", text);
  }
  if (const auto trials = arguments.Whole("--trials")) search.set_trials(static_cast<int>(*trials));
  if (arguments.Has("--metric")) search.set_metric(arguments.Text("--metric"));
  if (const auto seconds = arguments.Number("--time-limit")) {
    if (*seconds < 1e-3 || *seconds > 1e9) {
      FailUsage("--time-limit takes a number of seconds from 0.001 to 1e9");
    }
    const int64_t microseconds = std::llround(*seconds * 1e6);
    search.mutable_time_limit()->set_seconds(microseconds / 1'000'000);
    search.mutable_time_limit()->set_nanos(static_cast<int>(microseconds % 1'000'000) * 1000);
  }
}

void ApplyDiagnosisFlags(const Arguments& arguments, v1::DiagnosisOptions& diagnosis) {
  if (arguments.Has("--learning-curve")) diagnosis.set_learning_curve(true);
  if (arguments.Has("--validation-curve")) {
    *diagnosis.mutable_validation_curve() =
        ParseDimension("--validation-curve", arguments.Text("--validation-curve"));
  }
  if (arguments.Has("--bias-variance")) diagnosis.set_bias_variance(true);
  if (arguments.Has("--permutation-importance")) diagnosis.set_permutation_importance(true);
}

}  // namespace

// To the server an empty name is none, and the rows would be shuffled after all.
std::string ColumnName(const Arguments& arguments, const std::string& flag) {
  if (arguments.Has(flag) && arguments.Text(flag).empty())
    FailUsage(flag + " needs a column's name");
  return arguments.Text(flag);
}

Parameters SplittingFlags() {
  return {{"--folds", "K|loo", "The number of folds, or loo for leave-one-out (default: 5)"},
          {"--fold-column", "COLUMN", "A column whose values are the folds"},
          {"--validation", "FRACTION", "Score on this fraction of the rows, instead of folds"},
          {"--repeats", "N", "Draw the folds or the validation rows this many times"},
          {"--group-column", "COLUMN",
           "Keep rows with the same value in this column on one side of each split"},
          {"--time-column", "COLUMN", "Score only on rows later than those trained on"}};
}

Parameters SearchFlags() {
  return {{"--search", "grid|random|bayes", "Search for the best hyperparameters"},
          {"--space", "KEY[=A,B,C|=LOW..HIGH]",
           "What to try: a parameter, COLUMN:OPTION, STEP:OPTION, steps or learner; repeatable",
           Occurs::kRepeated},
          {"--trials", "N", "The maximum number of trials (default: a whole grid, or 30)"},
          {"--metric", "METRIC", "The metric that ranks the trials (default: log_loss or rmse)"},
          {"--time-limit", "SECONDS",
           "The approximate time budget of a search, or of AutoML (the learner auto)"}};
}

Parameters DecisionFlags() {
  return {{"--threshold", "T", "Predict the positive class at or above this probability"},
          {"--cost-fp", "C", "The cost of a false positive (default: 1)"},
          {"--cost-fn", "C", "The cost of a false negative (default: 1)"},
          {"--top-percent", "K", "Also report precision and lift in the top K% of the rows"}};
}

Parameters FittedDecisionFlags() {
  return {{"--calibrate", "", "Calibrate the probabilities on out-of-fold predictions"},
          {"--min-precision", "P", "Choose the threshold with the most recall at this precision"},
          {"--min-recall", "R", "Choose the highest threshold that has this recall"}};
}

Parameter SegmentFlag() {
  return {"--by", "COLUMN", "Also score each value or range of this column apart; repeatable",
          Occurs::kRepeated};
}

Parameters ColumnEffectFlags() {
  return {{"--partial-dependence", "COLUMN",
           "Show the mean prediction as this column varies; repeatable", Occurs::kRepeated},
          {"--shap-summary", "", "Show the size of each column's contributions (SHAP values)"}};
}

Parameters DiagnosisFlags() {
  return {{"--learning-curve", "", "Show the errors after training on growing subsets of the rows"},
          {"--validation-curve", "KEY[=A,B,C|=LOW..HIGH]",
           "Show the errors as one hyperparameter varies"},
          {"--bias-variance", "", "Split the error into bias and variance"},
          {"--permutation-importance", "",
           "Show permutation feature importance: the cost of shuffling each column"}};
}

void ApplySelectionFlags(const Arguments& arguments, v1::Spec& spec) {
  if (arguments.HasAny(SplittingFlags())) ApplySplittingFlags(arguments, *spec.mutable_splitting());
  if (arguments.HasAny(SearchFlags())) ApplySearchFlags(arguments, *spec.mutable_search());
  if (arguments.HasAny(Join({DecisionFlags(), FittedDecisionFlags()})))
    ApplyDecisionFlags(arguments, *spec.mutable_decision());
  if (arguments.HasAny(Join({{SegmentFlag()}, ColumnEffectFlags()})))
    ApplyInspectionFlags(arguments, *spec.mutable_inspection());
  if (arguments.HasAny(DiagnosisFlags())) ApplyDiagnosisFlags(arguments, *spec.mutable_diagnosis());
}

void ApplyDecisionFlags(const Arguments& arguments, v1::DecisionOptions& decision) {
  if (const auto threshold = arguments.Number("--threshold")) decision.set_threshold(*threshold);
  if (const auto cost = arguments.Number("--cost-fp")) decision.set_false_positive_cost(*cost);
  if (const auto cost = arguments.Number("--cost-fn")) decision.set_false_negative_cost(*cost);
  if (const auto percent = arguments.Number("--top-percent")) decision.set_top_percent(*percent);
  if (const auto least = arguments.Number("--min-precision")) decision.set_min_precision(*least);
  if (const auto least = arguments.Number("--min-recall")) decision.set_min_recall(*least);
  if (arguments.Has("--calibrate")) decision.set_calibrate(true);
}

void ApplyInspectionFlags(const Arguments& arguments, v1::InspectionOptions& inspection) {
  for (const auto& [flag, columns] :
       {std::pair("--by", inspection.mutable_segment_columns()),
        {"--partial-dependence", inspection.mutable_partial_dependence()}}) {
    const std::vector<std::string> names = arguments.All(flag);
    if (!names.empty()) columns->Assign(names.begin(), names.end());
  }
  if (arguments.Has("--shap-summary")) inspection.set_shap_summary(true);
}

}  // namespace fitd::fitctl
