#include "engine/learners/trees/cart/cart_params.h"
#include "engine/learners/param_rules.h"

#include <algorithm>
#include <cmath>

namespace fitd {
namespace {

size_t LimitOf(const ParamValue& value) {
  const auto* number = std::get_if<double>(&value);
  return number == nullptr ? CartRules::kNoLimit : static_cast<size_t>(*number);
}

absl::StatusOr<size_t> FeatureCount(const ParamValue& value, size_t features) {
  const auto all = static_cast<double>(features);
  double count = all;
  if (const auto* number = std::get_if<double>(&value)) {
    if (*number > 1 && *number != std::floor(*number)) {
      return Error(reason::kInvalidParameter,
                   "max_features={} is neither a fraction below 1 nor a whole number", *number);
    }
    count = *number < 1 ? *number * all : *number;
  } else if (std::get<std::string>(value) == "sqrt") {
    count = std::sqrt(all);
  } else if (std::get<std::string>(value) == "log2") {
    count = std::log2(all);
  }
  return static_cast<size_t>(std::clamp(count, 1.0, all));
}

}  // namespace

std::vector<ParamSpec> WithCartParams(std::vector<ParamSpec> own) {
  using enum ParamType;
  // clang-format off
  const std::vector<ParamSpec> shared = {
      {"criterion", kChoice, "auto", {}, {"auto", "gini", "entropy", "squared_error"}, false,
       "The impurity measure; auto is gini for classes and squared_error for numbers."},
      {"max_depth", kInteger, "none", {.low = 1}, {"none"}, false,
       "The maximum depth of a tree."},
      {"max_leaf_nodes", kInteger, "none", {.low = 2}, {"none"}, true,
       "The maximum number of leaves in a tree; the splits that gain most are made first."},
      {"min_samples_split", kInteger, 2.0, {.low = 2}, {}, true,
       "The minimum number of rows in a node that is split, whatever their weights."},
      {"min_samples_leaf", kInteger, 1.0, {.low = 1}, {}, true,
       "The minimum number of rows in a leaf, whatever their weights."},
      {"min_weight_fraction_leaf", kNumber, 0.0, {0, 0.5}, {}, false,
       "The minimum fraction of the total weight in a leaf."},
      {"min_impurity_decrease", kNumber, 0.0, {.low = 0}, {}, false,
       "The minimum decrease in impurity, times the node's fraction of the weight, that a split "
       "must achieve."},
      {"max_features", kNumber, "all", kPositive, {"all", "sqrt", "log2"}, false,
       "The features sampled for each split: a fraction such as 0.5 or 1.0, or a count such as 1."},
      {"ccp_alpha", kNumber, 0.0, {.low = 0}, {}, true,
       "Cost-complexity pruning: removes each branch that lowers the tree's impurity by no more "
       "than this for each leaf it adds."},
  };
  // clang-format on
  for (const ParamSpec& param : shared) {
    if (std::ranges::count(own, param.name, &ParamSpec::name) == 0) own.push_back(param);
  }
  return own;
}

absl::StatusOr<CartRules> ChooseCartRules(const Params& params, const TrainingData& data,
                                          ParamMap automatic, FitReport& report) {
  const bool classifies = data.task == Task::kClassification;
  automatic.emplace("criterion", classifies ? "gini" : "squared_error");
  ParamMap values = params.values();
  for (const auto& [name, value] : automatic) {
    if (params.Choice(name) == "auto") values[name] = report.chosen[name] = value;
  }
  const auto& criterion = std::get<std::string>(values.at("criterion"));
  if ((criterion == "squared_error") == classifies) {
    return Error(reason::kInvalidParameter,
                 "criterion={} does not suit a target of {}; use {}, or set another task",
                 criterion, classifies ? "classes" : "numbers",
                 classifies ? "gini or entropy" : "squared_error");
  }
  FITD_ASSIGN_OR_RETURN(const size_t max_features,
                        FeatureCount(values.at("max_features"), data.features.features().size()));
  // Not every client can tell 1 from 1.0, which are a count and a fraction.
  if (values.at("max_features") == ParamValue(1.0) && data.features.features().size() > 1) {
    report.warnings.push_back(
        {"ONE_FEATURE_A_SPLIT",
         "max_features=1 draws one feature for each split; for all of them, use max_features=all"});
  }
  return CartRules{.entropy = criterion == "entropy",
                   .max_depth = LimitOf(values.at("max_depth")),
                   .max_leaf_nodes = LimitOf(values.at("max_leaf_nodes")),
                   .min_samples_split = LimitOf(values.at("min_samples_split")),
                   .min_samples_leaf = LimitOf(values.at("min_samples_leaf")),
                   .min_weight_fraction_leaf = params.Number("min_weight_fraction_leaf"),
                   .min_impurity_decrease = params.Number("min_impurity_decrease"),
                   .max_features = max_features,
                   .ccp_alpha = params.Number("ccp_alpha")};
}

}  // namespace fitd
