// What the learners make of parameters that have no effect, and of those that they report.
#include "tests/support/clouds.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using enum Task;
using Sizes = std::vector<double>;

ParamMap Joined(ParamMap params, const ParamMap& others) {
  params.insert(others.begin(), others.end());
  return params;
}

// With `inactive` the parameter has no effect, and with `active` it has.
struct IdleCase {
  std::string learner;
  std::string name;
  ParamValue value;
  ParamMap inactive;
  ParamMap active;
};

std::vector<IdleCase> IdleCases() {
  const ParamMap no_dense = {{"hidden_layer_sizes", Sizes{}}};
  const ParamMap no_filters = {{"filters", Sizes{}}};
  const ParamMap layers = {{"layers", "dense(4)"}};
  const ParamMap sgd = {{"solver", "sgd"}};
  const ParamMap poly = {{"kernel", "poly"}};
  const ParamMap all_rounds = {{"early_stopping_rounds", 0.0}};
  return {
      {"logistic_regression", "C", 0.01, {{"penalty", "none"}}},
      {"sgd", "alpha", 0.1, {{"penalty", "none"}}},
      {"sgd", "l1_ratio", 0.9, {}, {{"penalty", "elasticnet"}}},
      {"sgd", "power_t", 0.1, {}, {{"learning_rate", "invscaling"}}},
      {"svm", "gamma", 2.0, {{"kernel", "linear"}}},
      {"svm", "degree", 2.0, {}, poly},
      {"svm", "coef0", 2.0, {}, poly},
      {"kernel_ridge", "gamma", 2.0, {{"kernel", "linear"}}},
      {"gradient_boosting", "alpha", 0.2, {}, {{"objective", "quantile"}}},
      {"gradient_boosting", "validation_fraction", 0.4, all_rounds},
      {"gradient_boosting", "refit", false, all_rounds},
      {"mlp", "momentum", 0.5, {}, sgd},
      {"mlp", "beta_1", 0.5, sgd},
      {"mlp", "beta_2", 0.5, sgd},
      {"mlp", "validation_fraction", 0.4, {{"early_stopping", false}}},
      {"mlp", "hidden_layer_sizes", Sizes{4}, layers},
      {"mlp", "dropout", 0.5, layers},
      {"mlp", "dropout", 0.5, no_dense},
      {"mlp", "activation", "tanh", no_dense},
      {"mlp", "residual", true, {{"hidden_layer_sizes", Sizes{8, 4}}}},
      {"cnn", "kernel_size", 2.0, no_filters},
      {"cnn", "stride", 2.0, no_filters},
      {"cnn", "padding", "valid", no_filters, {{"filters", Sizes{4}}}},
      {"cnn", "pooling", "average", no_filters},
      {"cnn", "residual", true, no_filters},
      {"cnn", "dropout", 0.1, no_dense},
      {"cnn", "activation", "tanh", Joined(no_dense, no_filters), no_dense},
      {"bagging",
       "base__C",
       0.01,
       {{"base", "logistic_regression"}, {"base__penalty", "none"}},
       {{"base", "logistic_regression"}}},
  };
}

TEST(IdleParameters, AreRefusedBesideOneSettingAndChangeTheModelBesideAnother) {
  for (const auto& [learner, name, value, inactive, active] : IdleCases()) {
    SCOPED_TRACE(learner + " " + name);
    FITD_ASSERT_OK(CreateLearner(learner, inactive));
    EXPECT_TRUE(Refused(CreateLearner(learner, Joined(inactive, {{name, value}})),
                        reason::kInvalidParameter,
                        {fmt::format("={} has no effect", Spell(value)), "at its default"}));

    const LearnerTraits& traits = FindLearner(learner).value()->traits;
    const bool classifies = !traits.Does(kRegression) || learner == "bagging";
    const Problem problem =
        classifies ? Cloud(80, 6, 0, 1, kClassification, 2) : Cloud(80, 6, 0, 1);
    const ParamMap others = traits.reads == Reads::kImages
                                ? Joined(active, {{"input_shape", Sizes{6}}, {"max_iter", 3.0}})
                                : active;
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult plain, FitLearner(learner, problem, others));
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult changed,
                              FitLearner(learner, problem, Joined(others, {{name, value}})));
    EXPECT_NE(PredictAll(*plain.model, problem), PredictAll(*changed.model, problem));
  }
}

TEST(IdleParameters, OfTheOtherTaskAreRefused) {
  const Problem numbers = Cloud(60, 2, 0, 1);
  const Problem classes = Cloud(60, 2, 0, 1, kClassification, 2);
  const std::tuple<const char*, ParamMap, Task> cases[] = {
      {"knn", {{"ties", "grow"}}, kClassification},
      {"svm", {{"probability", true}}, kClassification},
      {"svm", {{"epsilon", 1.0}}, kRegression},
      {"gradient_boosting", {{"max_delta_step", 1.0}}, kClassification},
      {"adaboost", {{"loss", "square"}}, kRegression}};
  for (const auto& [learner, given, task] : cases) {
    SCOPED_TRACE(learner);
    FITD_ASSERT_OK(FitLearner(learner, task == kRegression ? numbers : classes, given));
    EXPECT_TRUE(Refused(FitLearner(learner, task == kRegression ? classes : numbers, given),
                        reason::kInvalidParameter, {"has no effect on a ", " target"}));
  }
}

TEST(IdleParameters, OfFeaturesThatAreAbsentBringAWarning) {
  const Problem numbers = Cloud(60, 2, 0, 1);
  const Problem mixed = Cloud(60, 2, 3, 1);
  const Problem gaussians = Cloud(60, 2, 0, 1, kClassification, 2);
  const Problem words = Cloud(60, 0, 3, 1, kClassification, 2);
  Problem categories = numbers;
  categories.Add({"c", FeatureKind::kCategory, 1}, std::vector<double>(60));
  const std::tuple<const char*, ParamMap, const Problem&, const Problem&> cases[] = {
      {"naive_bayes", {{"alpha", 2.0}}, gaussians, words},
      {"naive_bayes", {{"var_smoothing", 0.1}}, words, gaussians},
      {"ridge", {{"tol", 0.01}}, numbers, mixed},
      {"gradient_boosting", {{"cat_l2", 1.0}}, numbers, categories},
      {"gradient_boosting", {{"min_data_per_group", 5.0}}, numbers, categories}};
  for (const auto& [learner, given, inactive, active] : cases) {
    SCOPED_TRACE(given.begin()->first);
    EXPECT_THAT(Reasons(FitLearner(learner, inactive, given)->report),
                ElementsAre("PARAMETER_UNUSED"));
    EXPECT_THAT(Reasons(FitLearner(learner, active, given)->report), IsEmpty());
  }
}

TEST(AmbiguousParameters, AMaxFeaturesOfOneSaysThatItIsACount) {
  const Problem problem = Cloud(60, 3, 0, 1);
  EXPECT_THAT(Reasons(FitLearner("random_forest", problem, {{"max_features", 1.0}})->report),
              ElementsAre("ONE_FEATURE_A_SPLIT"));
  EXPECT_THAT(Reasons(FitLearner("random_forest", problem, {{"max_features", 2.0}})->report),
              IsEmpty());
}

TEST(AmbiguousParameters, ADecimalOneIsAllOfACountOrFractionAndElseTheNumber) {
  const Problem numbers = Cloud(60, 3, 0, 1);
  Problem points = numbers;
  points.task = kProjection;
  const std::tuple<const char*, const char*, ParamValue, const Problem&> cases[] = {
      {"random_forest", "max_features", 3.0, numbers},
      {"random_forest", "max_samples", 60.0, numbers},
      {"random_forest", "min_samples_leaf", 1.0, numbers},
      {"bagging", "base__max_features", 3.0, numbers},
      {"pca", "n_components", 3.0, points},
      {"sgd", "batch_size", 1.0, numbers},
      {"lasso", "alpha", 1.0, numbers}};
  for (const auto& [learner, name, meant, problem] : cases) {
    EXPECT_TRUE(Bytes(*FitLearner(learner, problem, {{name, kDecimalOne}}).value().model) ==
                Bytes(*FitLearner(learner, problem, {{name, meant}}).value().model))
        << learner << " " << name;
  }
}

// A version shows each parameter with what "auto" became, and people copy those.
void ExpectResolvedParamsToRepeat(const std::string& learner, const Problem& problem,
                                  const ParamMap& given = {}) {
  SCOPED_TRACE(fmt::format("{} on {} rows", learner, problem.rows()));
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult first, FitLearner(learner, problem, given));
  const ParamMap resolved = Joined(first.report.chosen, CreateLearner(learner, given)->params);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult second, FitLearner(learner, problem, resolved));
  EXPECT_TRUE(Bytes(*first.model) == Bytes(*second.model));
  EXPECT_EQ(std::ranges::count(Reasons(second.report), "PARAMETER_UNUSED"), 0);
}

TEST(ResolvedParameters, OfEveryLearnerTrainTheSameModelAgain) {
  for (const LearnerSpec& spec : AllLearners()) {
    for (const Task task : spec.traits.tasks) {
      if (task == kPolicy || spec.traits.reads != Reads::kTables) continue;
      for (const size_t rows : {60, 300}) {
        Problem problem =
            task == kClassification ? Cloud(rows, 3, 0, 1, task, 3) : Cloud(rows, 3, 0, 1);
        problem.task = task;
        ExpectResolvedParamsToRepeat(spec.name, SuitedTo(spec.name, problem));
      }
    }
  }
}

TEST(ResolvedParameters, NeverContradictThoseThatWereGiven) {
  ExpectResolvedParamsToRepeat("mlp", Cloud(60, 3, 0, 1), {{"hidden_layer_sizes", Sizes{8}}});
  ExpectResolvedParamsToRepeat("bagging", Cloud(60, 3, 0, 1),
                               {{"base", "mlp"}, {"base__dropout", 0.1}, {"base__max_iter", 2.0}});
  // No row can be set aside.
  for (const char* learner : {"mlp", "gradient_boosting"})
    ExpectResolvedParamsToRepeat(learner, Cloud(1, 3, 0, 1), {{"validation_fraction", 0.1}});
}

TEST(MaxIter, WarnsWhereItCutsTrainingShort) {
  for (const char* learner : {"sgd", "mlp", "svm", "kmeans", "gaussian_mixture"}) {
    Problem problem = Cloud(300, 3, 0, 1);
    if (const Task task = FindLearner(learner).value()->traits.tasks[0]; IsUnsupervised(task))
      problem.task = task;
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner(learner, problem, {{"max_iter", 1.0}}));
    EXPECT_EQ(fit.report.stop_reason, StopReason::kIterationLimit) << learner;
    EXPECT_THAT(Reasons(fit.report), ElementsAre("NOT_CONVERGED")) << learner;
  }
}

}  // namespace
}  // namespace fitd
