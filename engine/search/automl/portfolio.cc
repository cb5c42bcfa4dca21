#include "engine/search/automl/portfolio.h"

#include <algorithm>
#include <cmath>

#include "engine/learners/families.h"
#include "engine/table/arrays.h"
#include "engine/table/number_text.h"
#include "engine/table/summary.h"
#include "engine/training/target_scale.h"

namespace fitd {
namespace {

// Below this, the rows that early stopping would set aside are too few to trust, and all folds
// together choose the rounds.
constexpr double kRowsToStopEarly = 2500;
// A text's terms are scaled to a length of 1, and so are small.
constexpr double kTextPenalty = 0.03;

bool Boosts(const Candidate& candidate) { return candidate.learner == "gradient_boosting"; }
bool StopsEarly(const Candidate& candidate) {
  return candidate.fixed.contains("validation_fraction");
}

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
};

Shape ShapeOf(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  Shape shape{plan.output_spec.classifies(), static_cast<double>(rows.size())};
  shape.has_text = HasText(plan);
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
    const std::vector<double> target = LearnerTarget(plan, 0, Rows::Ascending(rows));
    shape.target_spread = SummarizeNumbers(target, Rows::All(rows.size())).std_deviation;
  }
  return shape;
}

Candidate Boosting(const Shape& shape, double leaves, double leaf_rows, double columns,
                   ParamMap fixed = {}) {
  Candidate candidate{
      "gradient_boosting",
      std::move(fixed),
      {{"num_leaves", std::round(std::max(leaves, 2.0))},
       {"min_child_samples", std::round(std::clamp(shape.rows / 25, 1.0, leaf_rows))},
       {"colsample_bytree", columns},
       {"subsample", 0.8}}};
  if (shape.rows < kRowsToStopEarly) {
    candidate.fixed["learning_rate"] = 0.04;
    candidate.path = {25, 40, 60, 90, 130, 190, 280, 400, 600};
  } else {
    candidate.fixed.insert(
        {{"learning_rate", 0.1}, {"validation_fraction", 0.12}, {"refit", false}});
  }
  return candidate;
}

Candidate Linear(const Shape& shape, double strength, ParamMap fixed = {}) {
  if (shape.classifies)
    return {"logistic_regression", std::move(fixed), {{"C", ThreeDigits(1 / strength)}}};
  // On sparse features, the weakest penalties take many times as long as the rest, and seldom win.
  const bool is_sparse = shape.has_text || shape.most_categories > kMaxCategories;
  return {"ridge", std::move(fixed), {}, is_sparse ? Geometric(0.3, 3, 7) : Geometric(0.01, 3, 12)};
}

Candidate Forest(double leaf_rows, double columns) {
  return {"random_forest",
          {{"n_estimators", 200.0}},
          {{"min_samples_leaf", leaf_rows}, {"max_features", columns}}};
}

Candidate Svm(const Shape& shape, double cost, double reach) {
  Candidate candidate{"svm",
                      {},
                      {{"C", ThreeDigits(cost * shape.target_spread)},
                       {"gamma", ThreeDigits(reach / std::max(shape.width, 1.0))}}};
  if (shape.classifies) {
    candidate.fixed["probability"] = true;
  } else {
    candidate.fixed["epsilon"] = ThreeDigits(0.1 * shape.target_spread);
  }
  return candidate;
}

// Under a deviance, boosting takes it as its objective, and a GLM stands in for ridge regression.
Candidate InFamily(const TrainingPlan& plan, Candidate candidate) {
  const TrainingLoss& loss = plan.output_spec.loss;
  if (!loss.is_deviance()) return candidate;
  if (Boosts(candidate)) candidate.fixed["objective"] = std::string(FamilyOf(loss));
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

std::vector<Candidate> FirstCandidates(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  const Shape shape = ShapeOf(plan, rows);
  const double leaves = std::clamp(std::sqrt(shape.rows) / 3.5, 4.0, 96.0);
  const bool narrow = shape.width <= 300;
  const bool few_rows = shape.rows <= 10'000 && shape.rows * shape.width <= 2e6;
  const std::vector<double> neighbors = {1, 2, 3, 5, 8, 12, 20, 30, 50};
  std::vector<Candidate> list;
  const auto add = [&](bool suits, Candidate candidate) {
    if (suits) list.push_back(InFamily(plan, std::move(candidate)));
  };
  add(true, Linear(shape, shape.has_text ? kTextPenalty : 1));
  add(shape.has_image, {"cnn", {}, {{"dropout", 0.3}}});
  add(true, Boosting(shape, leaves, 10, 0.7));
  add(true, Boosting(shape, leaves / 4, 5, 0.5));
  add(shape.rows >= 300 && !shape.has_text,
      {"mlp", {}, {{"learning_rate_init", 0.003}, {"dropout", 0.1}}});
  add(shape.has_text, Linear(shape, 0.01, {{"*:ngrams", 2.0}}));
  add(shape.has_text, {"naive_bayes", {}, {{"alpha", 0.3}}});
  add(true, Boosting(shape, leaves * 3, 5, 0.5));
  add(shape.rows * shape.width <= 2e6,
      {"knn", {{"weights", "distance"}, {"metric", "manhattan"}}, {}, neighbors});
  add(shape.most_categories > 15, Boosting(shape, leaves, 10, 0.6, {{"*:encode", "target"}}));
  add(few_rows && narrow, Svm(shape, 3, 1));
  add(narrow, Forest(shape.classifies ? 2 : 1, 0.3));
  add(shape.classifies, Linear(shape, shape.has_text ? 0.002 : 20));
  add(shape.numbers > 0 && narrow,
      Linear(shape, 3, {{"*:bins", std::round(std::clamp(std::cbrt(shape.rows), 4.0, 32.0))}}));
  add(shape.numbers > 0 && narrow, Linear(shape, 1, {{"*:degree", 3.0}}));
  add(shape.width <= 30, Linear(shape, 5, {{"steps", "polynomial"}}));
  add(!shape.classifies, {"lasso", {}, {}, Geometric(3e-4 * shape.target_spread, 2, 11)});
  add(shape.classifies && shape.rows < kRowsToStopEarly, Linear(shape, 0.02));
  add(shape.classifies && few_rows, {"logistic_regression", {{"penalty", "l1"}}, {{"C", 0.3}}});
  add(narrow, {"lda", {}, {{"shrinkage", 0.01}}});
  add(shape.width <= 100, {"qda", {}, {{"shrinkage", 0.05}}});
  add(true, Boosting(shape, leaves * 1.5, 30, 0.35));
  add(true, Boosting(shape, leaves / 10, 3, 0.7));
  add(true, Boosting(shape, leaves * 1.5, 3, 0.95));
  add(shape.most_categories > 2 && narrow,
      Boosting(shape, leaves / 2, 5, 0.4, {{"*:encode", "one_hot"}}));
  add(few_rows && narrow, Svm(shape, 10, 0.2));
  add(few_rows && narrow, Svm(shape, 2, 5));
  add(narrow, Forest(8, 0.5));
  for (const double size : {6.0, 24.0}) {
    add(narrow, {"decision_tree",
                 {{"max_leaf_nodes", size}},
                 {{"min_samples_leaf", std::round(std::clamp(shape.rows / 50, 2.0, 50.0))}}});
  }
  if (plan.resolved.automl && plan.resolved.automl->max_prediction_microseconds) {
    for (const double size : {8.0, 32.0}) {
      add(true, {"gradient_boosting",
                 {{"learning_rate", 0.25}, {"n_estimators", 40.0}},
                 {{"num_leaves", size}}});
    }
  }
  return list;
}

bool HasText(const TrainingPlan& plan) {
  return std::ranges::any_of(plan.resolved.inputs, [](const ResolvedColumn& input) {
    return input.field.type == ColumnType::kText;
  });
}

Candidate PlainBoosting(const TrainingPlan& plan) { return InFamily(plan, {kDefaultLearner}); }

Candidate PlainLinear(const TrainingPlan& plan) {
  if (!plan.output_spec.classifies()) return InFamily(plan, {"ridge"});
  return Linear({.classifies = true}, HasText(plan) ? kTextPenalty : 1);
}

Candidate WithChosenParams(Candidate candidate, const ParamMap& params) {
  if (!Boosts(candidate)) return candidate;
  // With the rounds given, it need not stop early, which halves its time.
  for (const char* name : {"n_estimators", "learning_rate"})
    candidate.fixed[name] = params.at(name);
  // Given rounds would otherwise change which kind of tree it grows for many classes.
  if (const ParamValue& strategy = params.at("multi_strategy"); strategy != ParamValue("auto"))
    candidate.fixed["multi_strategy"] = strategy;
  for (const char* name : {"num_leaves", "min_child_samples", "colsample_bytree"})
    candidate.loose[name] = params.at(name);
  return candidate;
}

double ScaleToAllRows(const Candidate& candidate, double iterations, double more_rows,
                      ParamMap& hyperparameters) {
  if (!StopsEarly(candidate)) return 1;
  // More rows support more rounds, and early stopping saw fewer rows than even a fold has.
  const double more_rounds = std::min(1.15 * std::cbrt(more_rows), 1.6);
  hyperparameters.erase("validation_fraction");
  hyperparameters.erase("refit");
  hyperparameters["n_estimators"] = std::ceil(iterations * more_rounds);
  return more_rounds / 1.2;
}

void Pacing::Apply(Candidate& candidate) const {
  if (StopsEarly(candidate)) candidate.fixed["learning_rate"] = learning_rate_;
}

// Boosting is the likeliest winner, so its first run may take longer than the rest.
double Pacing::SecondsFor(const Candidate& candidate) const {
  constexpr double kMostForCandidate = 0.15;
  return (Boosts(candidate) && !has_boosted_ ? 2 : 1) * kMostForCandidate * seconds_;
}

void Pacing::Record(const Candidate& candidate, double seconds, bool in_time) {
  constexpr double kAimForBoosting = 0.045;
  if (StopsEarly(candidate) && (!has_boosted_ || !in_time)) {
    // The rounds, and so the time, go as 1 / the rate, and a lower rate is nearly always better.
    const double rate = learning_rate_ * seconds / (kAimForBoosting * seconds_);
    learning_rate_ =
        std::clamp(std::round(200 * std::min(rate, 2 * learning_rate_)) / 200, 0.02, 0.3);
  }
  has_boosted_ |= Boosts(candidate) && in_time;
}

bool IsAllowed(const TrainingPlan& plan, const ResolvedSpec& variant) {
  if (plan.output_spec.loss.is_deviance() && !LossOf(plan, variant).is_deviance()) return false;
  if (!plan.resolved.automl || !plan.resolved.automl->explainable) return true;
  return variant.learner.traits.explainability == Explainability::kHigh &&
         variant.steps.size() == plan.resolved.steps.size();
}

Candidate Vary(Candidate parent, Random& random) {
  const std::vector<ParamSpec>& table = FindLearner(parent.learner).value()->params;
  for (auto& [name, value] : parent.loose) {
    const ParamSpec& param = *std::ranges::find(table, name, &ParamSpec::name);
    // Above 1, max_features would turn from a fraction into a count.
    const double most = name == "max_features" ? 0.95 : param.range.high;
    const double step = param.log_scale && name != "num_leaves" ? 1 : most <= 1 ? 0.3 : 0.6;
    const double moved = std::get<double>(value) * std::exp(step * random.Normal());
    value = std::clamp(param.type == ParamType::kInteger ? std::ceil(moved) : ThreeDigits(moved),
                       param.range.low, most);
  }
  return parent;
}

}  // namespace fitd
