#include "engine/search/automl/portfolio.h"

#include <google/protobuf/util/json_util.h>

#include <algorithm>
#include <cmath>

#include "engine/learners/families.h"
#include "engine/table/arrays.h"
#include "engine/table/number_text.h"
#include "engine/table/summary.h"
#include "engine/training/target_scale.h"
#include "engine/training/variants/hyperparameters.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr char kPortfolio[] =
#include "engine/search/automl/portfolio.inc"
    ;
// A forest gets about so many leaves, which load in a twentieth of a second.
constexpr double kForestLeaves = 4e5;
// A text's terms are scaled to a length of 1, and so are small.
constexpr double kTextPenalty = 0.03;

bool Boosts(const Candidate& candidate) { return candidate.learner == "gradient_boosting"; }
double ThreeDigits(double value) {
  return ParseNumber(fmt::format("{:.2e}", value)).value_or(value);
}

std::vector<double> Geometric(double first, double ratio, size_t count) {
  std::vector<double> values;
  for (size_t i = 0; i < count; ++i) values.push_back(ThreeDigits(first * std::pow(ratio, i)));
  return values;
}

// What decides which candidates suit a table.
struct Shape {
  bool classifies = false;
  double rows = 0;
  double width = 0;  // About the number of features once categories are indicators.
  size_t numbers = 0;
  size_t most_categories = 0;
  bool has_text = false;
  bool has_image = false;
  double target_spread = 1;
  bool is_skewed = false;  // Whether the target is never negative, and has a long tail.
};

Shape ShapeOf(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  Shape shape{plan.output_spec.classifies(), static_cast<double>(rows.size())};
  shape.has_text = HasInputOf(plan, ColumnType::kText);
  for (size_t i = 0; i < plan.resolved.inputs.size(); ++i) {
    const ColumnType type = plan.resolved.inputs[i].field.type;
    shape.numbers += type == ColumnType::kNumber ? 1 : 0;
    if (type == ColumnType::kCategory) {
      const SpillVector<size_t> counts =
          CountCategories(plan.table.columns[i], Rows::Ascending(rows)).counts;
      const size_t categories = counts.size() - std::ranges::count(counts, 0);
      shape.most_categories = std::max(shape.most_categories, categories);
      shape.width += static_cast<double>(std::min<size_t>(categories, kMaxCategories));
    } else if (type == ColumnType::kArray) {
      const ArrayShape array = ArrayAt(plan.table.columns[i], rows[0]).shape;
      shape.has_image |= array.rank > 1;
      shape.width += static_cast<double>(array.size());
    } else {
      shape.width += type == ColumnType::kNumber ? 1 : type == ColumnType::kText ? 1000 : 30;
    }
  }
  if (!shape.classifies) {
    const SpillVector<double> target = LearnerTarget(plan, 0, Rows::Ascending(rows));
    const NumberSummary summary = SummarizeNumbers(target, Rows::All(rows.size()));
    shape.target_spread = summary.std_deviation;
    double skewness = 0;
    for (const double value : target)
      skewness += std::pow((value - summary.mean) / summary.std_deviation, 3) / shape.rows;
    shape.is_skewed = summary.min >= 0 && skewness > 0.8 && !plan.output_spec.log_target;
  }
  return shape;
}

Candidate Linear(const Shape& shape, double strength, ParamMap fixed = {}) {
  if (shape.classifies)
    return {"logistic_regression", std::move(fixed), {{"C", ThreeDigits(1 / strength)}}};
  // On sparse features, the weakest penalties take many times as long as the rest, and seldom win.
  const bool is_sparse = shape.has_text || shape.most_categories > kMaxCategories;
  return {"ridge", std::move(fixed), {}, is_sparse ? Geometric(0.3, 3, 7) : Geometric(0.01, 3, 12)};
}

bool MustBeExportable(const TrainingPlan& plan) {
  return plan.resolved.automl && plan.resolved.automl->exportable;
}

// Sets a boolean option of all columns, unless the spec does or the learner would refuse it.
void SetIfFree(const TrainingPlan& plan, const std::string& key, bool value, Candidate& candidate) {
  ParamMap asked = candidate.Hyperparameters();
  asked[key] = value;
  if (!IsGiven(plan, key) && ApplyHyperparameters(plan, asked).ok()) candidate.fixed[key] = value;
}

// Boosting makes target statistics unasked only when it stops early by itself.
void AskForStatistics(const TrainingPlan& plan, Candidate& candidate) {
  const bool has_categories = HasInputOf(plan, ColumnType::kCategory);
  if (has_categories) SetIfFree(plan, "*:crosses", true, candidate);
  if (has_categories || HasInputOf(plan, ColumnType::kText))
    SetIfFree(plan, "*:char_ngrams", !MustBeExportable(plan), candidate);
}

// Turns an entry of the portfolio into a candidate for this table, unless it would not suit.
std::optional<Candidate> Adapt(ParamMap entry, const Shape& shape) {
  Candidate candidate{Spell(entry.extract("learner").mapped())};
  const std::string& learner = candidate.learner;
  for (auto& [name, value] : entry) {
    const bool is_loose = std::holds_alternative<double>(value) && SplitKey(name).first.empty() &&
                          !name.starts_with("learning_rate_g") && name != "learning_rate";
    (is_loose ? candidate.loose : candidate.fixed)[name] = value;
  }
  const auto number = [&](const char* name) -> double& {
    return std::get<double>(candidate.loose.at(name));
  };
  const bool narrow = shape.width <= 300;
  bool suits = shape.is_skewed || !entry.contains("objective");
  if (entry.contains("*:bins") || entry.contains("*:degree")) suits &= shape.numbers > 0 && narrow;
  if (entry.contains(kStepsKey))
    suits &= Spell(entry[kStepsKey]) == "polynomial" ? shape.width <= 30 : shape.numbers > 1;
  if (learner == "linear") {
    candidate =
        Linear(shape, number("strength") * (shape.has_text ? kTextPenalty : 1), candidate.fixed);
  } else if (Boosts(candidate)) {
    number("min_child_samples") =
        std::round(std::clamp(shape.rows / 25, 1.0, number("min_child_samples")));
    number("num_leaves") = std::round(std::clamp(shape.rows / 25, 2.0, number("num_leaves")));
    if (shape.most_categories == 0 || entry.contains("*:encode")) candidate.loose.erase("cat_l2");
  } else if (IsForest(candidate)) {
    suits &= !shape.has_image;
    // Fully grown trees would split on the names of rare categories, slowly and in vain.
    if (shape.most_categories > kMaxCategories) candidate.fixed["*:encode"] = "target";
    const double leaves = shape.rows / number("min_samples_leaf") / (shape.classifies ? 2 : 1);
    suits &= leaves < kForestLeaves / 16;
    candidate.fixed["n_estimators"] = std::round(std::min(kForestLeaves / leaves, 150.0));
  } else if (learner == "tabular_mlp") {
    suits &= shape.rows >= 200 && !shape.has_image;
  } else if (learner == "knn") {
    suits &= shape.rows * shape.width <= 2e6;
    candidate.path = {1, 2, 3, 5, 8, 12, 20, 30, 50};
  } else if (learner == "svm") {
    suits &= narrow && shape.rows <= 10'000 && shape.rows * shape.width <= 2e6;
    number("C") = ThreeDigits(number("C") * shape.target_spread);
    number("gamma") = ThreeDigits(number("gamma") / std::max(shape.width, 1.0));
    if (shape.classifies) candidate.fixed["probability"] = true;
  } else if (learner == "lasso") {
    candidate.path = Geometric(3e-4 * shape.target_spread, 2, 11);
  } else {
    suits &= shape.width <= 100;
  }
  // These take every word as a dense feature.
  if (shape.has_text && (IsForest(candidate) || learner == "tabular_mlp"))
    candidate.fixed["*:max_terms"] = 50.0;
  return suits ? std::optional(std::move(candidate)) : std::nullopt;
}

// Under a deviance, boosting takes it as its objective, and a GLM stands in for ridge regression.
Candidate InFamily(const TrainingPlan& plan, Candidate candidate) {
  const TrainingLoss& loss = plan.output_spec.loss;
  if (!loss.is_deviance()) return candidate;
  if (!LengthParamOf(candidate.learner).empty())
    candidate.fixed["objective"] = std::string(FamilyOf(loss));
  if (candidate.learner != "ridge") return candidate;
  candidate.fixed["family"] = std::string(FamilyOf(loss));
  return {"glm", std::move(candidate.fixed)};
}

}  // namespace

ParamMap Candidate::Hyperparameters() const {
  ParamMap hyperparameters = fixed;
  hyperparameters.insert(loose.begin(), loose.end());
  hyperparameters.emplace("learner", learner);
  return hyperparameters;
}

absl::StatusOr<std::vector<std::optional<Candidate>>> ReadPortfolio(
    const std::string& json, const TrainingPlan& plan, std::span<const RowIndex> rows) {
  google::protobuf::ListValue list;
  if (!google::protobuf::util::JsonStringToMessage(json, &list).ok())
    return Error(reason::kInvalidRequest, "the portfolio is not a JSON list");
  const Shape shape = ShapeOf(plan, rows);
  std::vector<std::optional<Candidate>> candidates;
  for (const google::protobuf::Value& value : list.values()) {
    FITD_ASSIGN_OR_RETURN(ParamMap entry, ToParams(value.struct_value().fields()));
    std::optional<Candidate>& own = candidates.emplace_back(Adapt(std::move(entry), shape));
    if (!own) continue;
    own = InFamily(plan, *std::move(own));
    if (Boosts(*own) || IsForest(*own)) AskForStatistics(plan, *own);
  }
  return candidates;
}

// The portfolio was learned on tables of numbers and categories, for the best accuracy. The other
// candidates are for texts, images and bounds.
std::vector<Candidate> FirstCandidates(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  const Shape shape = ShapeOf(plan, rows);
  const AutoMlOptions options = plan.resolved.automl.value_or(AutoMlOptions());
  std::vector<Candidate> list;
  const auto add = [&](bool suits, Candidate candidate) {
    if (suits) list.push_back(InFamily(plan, std::move(candidate)));
  };
  add(true, Linear(shape, shape.has_text ? kTextPenalty : 1));
  add(shape.has_image, {"cnn", {}, {{"dropout", 0.3}}});
  add(shape.has_image, {"mlp", {}, {{"learning_rate_init", 0.003}, {"dropout", 0.1}}});
  add(shape.has_text, Linear(shape, 0.01, {{"*:ngrams", 2.0}}));
  add(shape.has_text, {"naive_bayes", {}, {{"alpha", 0.3}}});
  for (const double size : {8.0, 32.0}) {
    add(options.max_prediction_microseconds.has_value(),
        {"gradient_boosting",
         {{"learning_rate", 0.25}, {"n_estimators", 40.0}},
         {{"num_leaves", size}}});
    add(options.explainable || options.max_prediction_microseconds,
        {"decision_tree",
         {{"max_leaf_nodes", 0.75 * size}},
         {{"min_samples_leaf", std::round(std::clamp(shape.rows / 50, 2.0, 50.0))}}});
  }
  const auto learned = ReadPortfolio(kPortfolio, plan, rows);
  for (const std::optional<Candidate>& candidate : learned.value()) {
    if (candidate) list.push_back(*candidate);
  }
  return list;
}

bool HasInputOf(const TrainingPlan& plan, ColumnType type) {
  return std::ranges::any_of(plan.resolved.inputs,
                             [&](const ResolvedColumn& input) { return input.field.type == type; });
}

Candidate PlainBoosting(const TrainingPlan& plan) {
  Candidate candidate = InFamily(plan, {kDefaultLearner});
  if (MustBeExportable(plan)) AskForStatistics(plan, candidate);
  return candidate;
}

Candidate PlainLinear(const TrainingPlan& plan) {
  if (!plan.output_spec.classifies()) return InFamily(plan, {"ridge"});
  return Linear({.classifies = true}, HasInputOf(plan, ColumnType::kText) ? kTextPenalty : 1);
}

Candidate WithChosenParams(const TrainingPlan& plan, Candidate candidate, const ParamMap& params) {
  if (!Boosts(candidate)) return candidate;
  // With the rounds given, it need not stop early, and is one booster.
  for (const char* name : {"n_estimators", "learning_rate", "learning_rate_growth", "subsample"})
    candidate.fixed[name] = params.at(name);
  // Given rounds would otherwise change which kind of tree it grows for many classes.
  if (const ParamValue& strategy = params.at("multi_strategy"); strategy != ParamValue("auto"))
    candidate.fixed["multi_strategy"] = strategy;
  for (const char* name :
       {"num_leaves", "min_child_samples", "colsample_bytree", "reg_lambda", "random_thresholds"})
    candidate.loose[name] = params.at(name);
  AskForStatistics(plan, candidate);
  return candidate;
}

double CostInFolds(const ParamMap& params) {
  const auto folds = params.find("folds");
  const double* count = folds == params.end() ? nullptr : std::get_if<double>(&folds->second);
  return count != nullptr && *count > 1 ? 1.3 * *count : 2.8;
}

std::string_view LengthParamOf(std::string_view learner) {
  return learner == "gradient_boosting" ? "n_estimators"
         : learner == "tabular_mlp"     ? "max_iter"
                                        : "";
}

bool StopsOnFolds(const Candidate& candidate) {
  const std::string_view length = LengthParamOf(candidate.learner);
  return !length.empty() && !candidate.fixed.contains(length);
}

bool IsForest(const Candidate& candidate) {
  return candidate.learner == "random_forest" || candidate.learner == "extra_trees";
}

bool Extrapolates(const Candidate& candidate) {
  return !Boosts(candidate) && !IsForest(candidate) && candidate.learner != "decision_tree" &&
         candidate.learner != "knn";
}

double ScaleToAllRows(const Candidate& candidate, double more_rows, ParamMap& hyperparameters) {
  const auto rounds = hyperparameters.find("n_estimators");
  if (!StopsOnFolds(candidate) || rounds == hyperparameters.end()) return 1;
  // More rows support more rounds.
  const double factor = std::min(std::sqrt(more_rows), 1.6);
  rounds->second = std::ceil(factor * std::get<double>(rounds->second));
  return factor;
}

bool IsAllowed(const TrainingPlan& plan, const ResolvedSpec& variant) {
  if (plan.output_spec.loss.is_deviance() && !LossOf(plan, variant).is_deviance()) return false;
  static constexpr std::string_view kNotExportable[] = {"knn", "naive_bayes", "qda", "svm"};
  if (MustBeExportable(plan) && std::ranges::count(kNotExportable, variant.learner.spec->name) > 0)
    return false;
  if (!plan.resolved.automl || !plan.resolved.automl->explainable) return true;
  return variant.learner.traits.explainability == Explainability::kHigh &&
         variant.steps.size() == plan.resolved.steps.size();
}

Candidate Vary(Candidate parent, Random& random) {
  // The default model's rounds would not suit other trees.
  if (Boosts(parent) && parent.fixed.contains("learning_rate_growth"))
    parent.fixed.erase("n_estimators");
  const std::vector<ParamSpec>& table = FindLearner(parent.learner).value()->params;
  for (auto& [name, value] : parent.loose) {
    const ParamSpec& param = *std::ranges::find(table, name, &ParamSpec::name);
    // Above 1, max_features would turn from a fraction into a count.
    const double most = name == "max_features" ? 0.95 : name == "dropout" ? 0.5 : param.range.high;
    const double step = param.log_scale && name != "num_leaves" ? 1 : most <= 1 ? 0.3 : 0.6;
    const double moved = std::get<double>(value) * std::exp(step * random.Normal());
    value = std::clamp(param.type == ParamType::kInteger ? std::ceil(moved) : ThreeDigits(moved),
                       param.range.low, most);
  }
  return parent;
}

}  // namespace fitd
