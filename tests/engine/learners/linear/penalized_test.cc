#include "tests/support/linear_problems.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Shape {
  size_t rows;
  size_t numbers;
  size_t indicators;
  bool sparse;
};

// Tall, which uses a Gram matrix; wide, which uses the columns; and sparse.
constexpr Shape kShapes[] = {{500, 12, 3, false}, {60, 300, 0, false}, {1500, 3, 700, true}};

Problem Make(const Shape& shape, size_t classes) {
  Problem problem = Synthetic(shape.rows, shape.numbers, shape.indicators, classes);
  AddWeights(problem);
  if (shape.sparse) MakeSparse(problem, shape.indicators);
  return problem;
}

double TotalWeight(const Problem& problem) {
  return std::accumulate(problem.weights.begin(), problem.weights.end(), 0.0);
}

// On centered, orthogonal columns with a mean square of 1, each slope is its own least-squares
// slope (here 3 and -0.25), thresholded by the L1 penalty and divided by 1 + the L2 penalty.
TEST(PenalizedRegression, MatchesTheClosedFormsOnOrthogonalColumns) {
  Problem problem;
  problem.Add({"a"}, {1, 1, -1, -1});
  problem.Add({"b"}, {1, -1, 1, -1});
  problem.targets = {12.75, 13.25, 6.75, 7.25};
  const auto estimates = [&](std::string_view learner, const ParamMap& params) {
    const FitResult fit = FitLearner(learner, problem, params).value();
    std::vector<double> values;
    for (const Coefficient& term : fit.report.coefficients) values.push_back(term.estimate);
    return values;
  };
  const auto near = [](double value) { return testing::DoubleNear(value, 1e-9); };
  EXPECT_THAT(estimates("ridge", {{"alpha", 4.0}}), ElementsAre(near(10), near(1.5), near(-0.125)));
  EXPECT_THAT(estimates("lasso", {{"alpha", 0.5}}), ElementsAre(near(10), near(2.5), 0));
  EXPECT_THAT(estimates("elastic_net", {{"alpha", 1.0}, {"l1_ratio", 0.2}}),
              ElementsAre(near(10), near(2.8 / 1.8), near(-0.05 / 1.8)));
  EXPECT_THAT(FitLearner("lasso", problem, {{"alpha", 3.0}})->report.warnings,
              ElementsAre(IsWarning("ALL_COEFFICIENTS_ZERO", "alpha")));
}

TEST(PenalizedRegression, MeetsTheConditionsForAMinimum) {
  for (const Shape& shape : kShapes) {
    const Problem problem = Make(shape, 0);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult ridge,
                              FitLearner("ridge", problem, {{"alpha", 2.0}}));
    EXPECT_LT(LargestDerivative(ridge, problem, 1 / 2.0), 1e-6) << shape.rows;
    for (const auto& [alpha, ratio] : {std::pair{0.05, 1.0}, {1e-3, 1.0}, {0.01, 0.3}}) {
      SCOPED_TRACE(fmt::format("{} rows, alpha {}", shape.rows, alpha));
      FITD_ASSERT_OK_AND_ASSIGN(
          const FitResult fit,
          FitLearner("elastic_net", problem, {{"alpha", alpha}, {"l1_ratio", ratio}}));
      EXPECT_THAT(fit.report.warnings, IsEmpty());
      const double c = 1 / (alpha * (1 - ratio) * TotalWeight(problem));
      EXPECT_LT(LargestDerivative(fit, problem, c, alpha * ratio), 1e-6);
    }
  }
}

TEST(PenalizedRegression, SaysWhenItDidNotConverge) {
  EXPECT_THAT(FitLearner("lasso", Make(kShapes[1], 0), {{"alpha", 1e-4}, {"max_iter", 1.0}})
                  ->report.warnings,
              ElementsAre(IsWarning("NOT_CONVERGED", "max_iter")));
}

TEST(LinearRegression, SolvesSparseFeaturesAsItDoesDenseOnes) {
  const Problem dense = Make({1500, 3, 40, false}, 0);
  const Problem sparse = Make({1500, 3, 40, true}, 0);
  EXPECT_THAT(
      PredictAll(*FitLearner("linear_regression", sparse)->model, sparse),
      testing::Pointwise(testing::DoubleNear(1e-4),
                         PredictAll(*FitLearner("linear_regression", dense)->model, dense)));
}

TEST(LogisticRegression, MeetsTheConditionsForAMinimumUnderEveryPenalty) {
  for (const Shape& shape : kShapes) {
    for (const size_t classes : {2, 3}) {
      const Problem problem = Make(shape, classes);
      for (const double ratio : {1.0, 0.4, 0.0}) {
        SCOPED_TRACE(fmt::format("{} rows, {} classes, ratio {}", shape.rows, classes, ratio));
        constexpr double kC = 0.5;
        FITD_ASSERT_OK_AND_ASSIGN(
            const FitResult fit,
            FitLearner("logistic_regression", problem,
                       {{"penalty", "elasticnet"}, {"l1_ratio", ratio}, {"C", kC}}));
        EXPECT_THAT(fit.report.warnings, IsEmpty());
        EXPECT_LT(
            LargestDerivative(fit, problem, kC / (1 - ratio), ratio / kC / TotalWeight(problem)),
            ratio > 0 ? 1e-5 : 1e-4);
        if (ratio == 1) {
          EXPECT_LT(Statistic(fit, "nonzero_coefficients"), fit.report.coefficients.size() - 1);
        }
      }
    }
  }
  EXPECT_TRUE(Refused(CreateLearner("logistic_regression", {{"penalty", "l1"}, {"l1_ratio", 0.5}}),
                      reason::kInvalidParameter, {"elasticnet"}));
}

// With x = 1, 2, 3 and y = 2x, the mean gradient at 0 is -4 for the intercept and -28/3 for the
// slope.
TEST(Sgd, TakesTheTextbooksFirstStep) {
  Problem problem;
  problem.Add({"x"}, {1, 2, 3});
  problem.targets = {2, 4, 6};
  ParamMap params = {{"batch_size", "all"},
                     {"learning_rate", "constant"},
                     {"eta0", 0.03},
                     {"penalty", "none"},
                     {"max_iter", 1.0}};
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("sgd", problem, params));
  EXPECT_NEAR(fit.report.coefficients[0].estimate, 0.12, 1e-15);
  EXPECT_NEAR(fit.report.coefficients[1].estimate, 0.28, 1e-15);
  params["eta0"] = 5.0;
  params["max_iter"] = 100.0;
  EXPECT_TRUE(Refused(FitLearner("sgd", problem, params), reason::kUnsuitableData, {"eta0"}));
}

TEST(Sgd, NearsTheMinimumAtEveryBatchSize) {
  for (const size_t classes : {0, 2, 3}) {
    const Problem problem = Make({5000, 4, 10, true}, classes);
    for (const ParamValue& batch : {ParamValue(1.0), ParamValue("auto"), ParamValue("all")}) {
      SCOPED_TRACE(fmt::format("{} classes, batches of {}", classes, Spell(batch)));
      FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("sgd", problem,
                                                                {{"batch_size", batch},
                                                                 {"penalty", "elasticnet"},
                                                                 {"alpha", 0.01},
                                                                 {"l1_ratio", 0.5}}));
      EXPECT_LT(LargestDerivative(fit, problem, 1 / (0.005 * TotalWeight(problem)), 0.005), 0.02);
    }
  }
}

TEST(Sgd, FindsTheMedianUnderTheAbsoluteLossAndTheMarginUnderTheHinge) {
  Problem problem;
  problem.Add({"x"}, {0, 0, 0, 0, 0});
  problem.targets = {1, 2, 3, 4, 1000};
  EXPECT_NEAR(
      FitLearner("sgd", problem, {{"loss", "absolute_error"}, {"batch_size", "all"}, {"tol", 0.0}})
          ->report.coefficients[0]
          .estimate,
      3, 0.05);
  EXPECT_TRUE(Refused(FitLearner("sgd", problem, {{"loss", "hinge"}}), reason::kInvalidParameter));

  // The widest margin between 1 and 3 has the score x - 2.
  problem = {};
  problem.task = Task::kClassification;
  problem.outputs = 2;
  problem.Add({"x"}, {-2, 1, 3, 4});
  problem.classes = {0, 0, 1, 1};
  FITD_ASSERT_OK_AND_ASSIGN(
      const FitResult fit,
      FitLearner("sgd", problem, {{"loss", "hinge"}, {"alpha", 0.05}, {"n_iter_no_change", 50.0}}));
  EXPECT_NEAR(fit.report.coefficients[0].estimate, -2, 0.1);
  EXPECT_NEAR(fit.report.coefficients[1].estimate, 1, 0.05);
  EXPECT_FALSE(fit.model->gives_probabilities());
}

// With one indicator, least squares fits each class's share on either side of it.
TEST(IndicatorRegression, FitsTheClassesShares) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = 3;
  problem.Add({"x"}, {0, 0, 0, 0, 1, 1});
  problem.classes = {0, 0, 0, 1, 1, 2};
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("indicator_regression", problem));
  const double expected[] = {0.75, -0.75, 0.25, 0.25, 0, 0.5};
  for (size_t i = 0; i < 6; ++i)
    EXPECT_NEAR(fit.report.coefficients[i].estimate, expected[i], 1e-14);
  EXPECT_FALSE(fit.model->gives_probabilities());
}

}  // namespace
}  // namespace fitd
