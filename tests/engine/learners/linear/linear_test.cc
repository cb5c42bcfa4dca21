#include <cmath>

#include "engine/base/parallel.h"
#include "engine/learners/linear/logistic_objective.h"
#include "tests/support/linear_problems.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::Field;
using testing::IsEmpty;

constexpr std::string_view kLinear = "linear_regression";
constexpr std::string_view kLogistic = "logistic_regression";

ParamMap NoPenalty() { return {{"penalty", "none"}}; }

// Means 3 and 4, Sxx = 10, Sxy = 6, Syy = 6: the line is 2.2 + 0.6 x, with 2.4 left unexplained.
TEST(LinearRegression, MatchesTheTextbookFormulasInTheColumnsOwnUnits) {
  Problem problem;
  AddStandardized(problem, "x", {1, 2, 3, 4, 5});
  problem.targets = {2, 4, 5, 4, 5};
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLinear, problem));
  const std::vector<Coefficient>& table = fit.report.coefficients;
  ASSERT_THAT(table,
              ElementsAre(Field(&Coefficient::term, "intercept"), Field(&Coefficient::term, "x")));
  const double variance = 2.4 / 3;
  EXPECT_NEAR(table[0].estimate, 2.2, 1e-14);
  EXPECT_NEAR(table[1].estimate, 0.6, 1e-14);
  EXPECT_NEAR(*table[0].std_error, std::sqrt(variance * (1.0 / 5 + 9.0 / 10)), 1e-14);
  EXPECT_NEAR(*table[1].std_error, std::sqrt(variance / 10), 1e-14);
  const double t = 0.6 / std::sqrt(variance / 10);
  EXPECT_NEAR(*table[1].statistic, t, 1e-13);
  const double angle = std::atan(t / std::sqrt(3));  // Gives Student's t with 3 degrees of freedom.
  EXPECT_NEAR(*table[1].p_value, 1 - (2 * angle + std::sin(2 * angle)) / std::numbers::pi, 1e-13);
  EXPECT_NEAR(Statistic(fit, "residual_std_error"), std::sqrt(variance), 1e-14);
  EXPECT_NEAR(Statistic(fit, "r2"), 0.6, 1e-14);
  EXPECT_EQ(Statistic(fit, "degrees_of_freedom"), 3);
  EXPECT_NEAR(PredictAll(*fit.model, problem)[4], 5.2, 1e-14);
}

// Of degree 5 on 0..20, this is NIST's Wampler1. The normal equations get no digit of degree 8.
TEST(LinearRegression, RecoversIllConditionedPolynomials) {
  for (const auto& [degree, rows, tolerance] :
       {std::tuple{5, 21, 1e-8}, {8, 21, 1e-4}, {5, 300'000, 1e-7}}) {
    Problem problem;
    problem.targets.assign(rows, 1);
    std::vector<double> powers(rows, 1);
    for (int power = 1; power <= degree; ++power) {
      for (int row = 0; row < rows; ++row) problem.targets[row] += powers[row] *= row % 21;
      AddStandardized(problem, fmt::format("x^{}", power), powers);
    }
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLinear, problem));
    for (const Coefficient& row : fit.report.coefficients) {
      EXPECT_NEAR(row.estimate, 1, tolerance) << row.term << " of degree " << degree;
    }
  }
}

TEST(LinearRegression, WeightsGiveTheStandardErrorsOfRepeatedRows) {
  Problem weighted;
  weighted.Add({"x"}, {1, 2, 4});
  weighted.targets = {1, 3, 4};
  weighted.weights = {2, 1, 3};
  Problem repeated;
  repeated.Add({"x"}, {1, 1, 2, 4, 4, 4});
  repeated.targets = {1, 1, 3, 4, 4, 4};
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult a, FitLearner(kLinear, weighted));
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult b, FitLearner(kLinear, repeated));
  for (const size_t term : {0, 1}) {
    EXPECT_NEAR(*a.report.coefficients[term].std_error, *b.report.coefficients[term].std_error,
                1e-14);
  }
  EXPECT_NEAR(Statistic(a, "residual_std_error"), Statistic(b, "residual_std_error"), 1e-14);
}

TEST(LinearRegression, ScalesWithItsTargetsAndFeatures) {
  Problem problem = Synthetic(50, 2, 0, 0);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult plain, FitLearner(kLinear, problem));
  for (double& value : problem.columns[0]) value *= 1e-100;
  for (size_t row = 0; row < 50; ++row) problem.targets.push_back(-1e200 * problem.targets[row]);
  problem.outputs = 2;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLinear, problem));
  const Coefficient& expected = plain.report.coefficients[1];
  const Coefficient& found = fit.report.coefficients.at(4);
  EXPECT_EQ(found.output, 1);
  EXPECT_NEAR(found.estimate / -1e300, expected.estimate, 1e-13);
  EXPECT_NEAR(*found.std_error / 1e300, *expected.std_error, 1e-13);
  EXPECT_NEAR(Statistic(fit, "r2_2"), Statistic(plain, "r2"), 1e-13);

  for (double& value : problem.columns[0]) value *= 1e-100;
  EXPECT_TRUE(Refused(FitLearner(kLinear, problem), reason::kUnsuitableData, {"\"x0\"", "units"}));
}

// Without the extra terms the large problem is solved by Cholesky, and with them by blocked QR.
TEST(LinearRegression, AliasedTermsAreNamedAndChangeNothingElse) {
  for (const size_t rows : {40, 30'001}) {
    Problem problem = Synthetic(rows, 20, 0, 0);
    AddWeights(problem);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult without, FitLearner(kLinear, problem));
    EXPECT_LT(LargestDerivative(without, problem), 1e-12);
    std::vector<double> sum(rows);
    // The offset rounds the sum, so that it is a combination only to seven digits of its spread.
    for (size_t i = 0; i < rows; ++i) sum[i] = 1e9 + problem.columns[1][i] + problem.columns[2][i];
    AddStandardized(problem, "sum", sum);
    problem.Add({"constant"}, std::vector(rows, 0.1));
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLinear, problem));
    EXPECT_THAT(fit.report.warnings,
                ElementsAre(IsWarning("ALIASED_TERMS", R"(of "sum", "constant", so)")));
    for (size_t term = 0; term < 23; ++term) {
      const Coefficient expected = term < 21 ? without.report.coefficients[term] : Coefficient{};
      const Coefficient& found = fit.report.coefficients[term];
      EXPECT_NEAR(found.estimate, expected.estimate, 1e-11);
      EXPECT_NEAR(found.std_error.value_or(-1), expected.std_error.value_or(-1), 1e-11);
    }
  }
}

TEST(LinearRegression, InterpolatesWithMoreFeaturesThanRows) {
  const Problem problem = Synthetic(10, 3000, 0, 0);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLinear, problem));
  EXPECT_THAT(PredictAll(*fit.model, problem),
              testing::Pointwise(testing::DoubleNear(1e-10), problem.targets));
  EXPECT_THAT(fit.report.warnings, ElementsAre(IsWarning("ALIASED_TERMS", "more rows")));
  EXPECT_FALSE(fit.report.coefficients[1].std_error);
}

// One row for each cell of a table of counts: counts[x][class], for x of 0 and 1.
Problem TableOfCounts(const std::vector<std::vector<double>>& counts) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = counts[0].size();
  std::vector<double> x;
  for (size_t cell = 0; cell < 2 * problem.outputs; ++cell) {
    const size_t category = cell / problem.outputs;
    const size_t label = cell % problem.outputs;
    if (counts[category][label] == 0) continue;
    x.push_back(static_cast<double>(category));
    problem.classes.push_back(static_cast<int32_t>(label));
    problem.weights.push_back(counts[category][label]);
  }
  AddStandardized(problem, "x", x);
  return problem;
}

// The coefficients are log odds and log odds ratios, whose variances are sums of 1 / count (Woolf).
TEST(LogisticRegression, MatchesTheClosedFormForATableOfCounts) {
  for (const std::vector<std::vector<double>>& n :
       {std::vector<std::vector<double>>{{30, 10}, {15, 45}}, {{30, 10, 7}, {15, 45, 90}}}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner(kLogistic, TableOfCounts(n), NoPenalty()));
    EXPECT_THAT(fit.report.warnings, IsEmpty());
    for (const Coefficient& row : fit.report.coefficients) {
      const size_t k = row.output;
      if (k == 0) continue;
      double estimate = std::log(n[0][k] / n[0][0]);
      double variance = 1 / n[0][k] + 1 / n[0][0];
      if (row.term == "x") {
        estimate = std::log(n[1][k] / n[1][0]) - estimate;
        variance += 1 / n[1][k] + 1 / n[1][0];
      }
      EXPECT_NEAR(row.estimate, estimate, 1e-7);
      EXPECT_NEAR(*row.std_error, std::sqrt(variance), 1e-7);
      EXPECT_NEAR(*row.p_value, std::erfc(std::abs(estimate) / std::sqrt(2 * variance)), 1e-7);
    }
    double deviance = 0;
    for (const std::vector<double>& category : n) {
      const double total = std::accumulate(category.begin(), category.end(), 0.0);
      for (const double count : category) deviance -= 2 * count * std::log(count / total);
    }
    EXPECT_NEAR(Statistic(fit, "deviance"), deviance, 1e-9);
  }
}

TEST(LogisticRegression, ReachesTheOptimumWithEachEstimateOfCurvature) {
  struct Shape {
    size_t rows, numbers, indicators, classes;
  };
  // The whole Hessian twice; its blocks; its diagonal twice; and a sample of it, in floats.
  for (const Shape shape : {Shape{300, 5, 2, 2},
                            {300, 5, 2, 4},
                            {1000, 150, 0, 10},
                            {600, 2, 2000, 2},
                            {600, 3, 1500, 3},
                            {70'000, 25, 6, 2}}) {
    SCOPED_TRACE(testing::Message() << shape.rows << " rows, " << shape.classes << " classes");
    Problem problem = Synthetic(shape.rows, shape.numbers, shape.indicators, shape.classes);
    AddWeights(problem);
    SetThreadCount(1);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult alone, FitLearner(kLogistic, problem, {{"C", 0.1}}));
    SetThreadCount(0);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLogistic, problem, {{"C", 0.1}}));
    EXPECT_THAT(fit.report.warnings, IsEmpty());
    EXPECT_LT(LargestDerivative(fit, problem, 0.1), 2e-4);
    EXPECT_FALSE(fit.report.coefficients[0].std_error);
    for (size_t i = 0; i < fit.report.coefficients.size(); ++i) {
      ASSERT_EQ(fit.report.coefficients[i].estimate, alone.report.coefficients[i].estimate);
    }
  }
}

TEST(LogisticRegression, PenalizesUnscaledFeaturesInTheirOwnUnits) {
  Problem problem = Synthetic(500, 3, 0, 3);
  for (double& value : problem.columns[0]) value = 1e3 * value + 1e4;
  for (double& value : problem.columns[1]) value *= 1e-2;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLogistic, problem, {{"tol", 1e-10}}));
  EXPECT_LT(LargestDerivative(fit, problem, 1), 1e-7);
  EXPECT_LT(fit.report.iterations, 20);
}

TEST(LogisticRegression, OneHugeValueDoesNotHideItsColumn) {
  Problem problem = Synthetic(70'000, 30, 0, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult clean, FitLearner(kLogistic, problem));
  problem.columns[1][12'345] = 1e9;
  problem.classes[12'345] = 1;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLogistic, problem));
  EXPECT_NEAR(fit.report.coefficients[2].estimate, clean.report.coefficients[2].estimate, 1e-2);
}

TEST(LogisticRegression, WarnsOfSeparationAndKeepsTheOtherStandardErrors) {
  Problem problem = Synthetic(400, 2, 0, 2);
  std::vector<double> rare(400);
  for (size_t row = 0; row < 20; ++row) rare[row] = problem.classes[row];
  problem.Add({"rare"}, rare);
  problem.Add({"copy"}, problem.columns[0]);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLogistic, problem, NoPenalty()));
  EXPECT_THAT(fit.report.warnings,
              ElementsAre(IsWarning("ALIASED_TERMS", "of \"copy\","),
                          IsWarning("PERFECT_SEPARATION", "of \"rare\" would")));
  for (const Coefficient& row : fit.report.coefficients) {
    EXPECT_EQ(row.std_error.has_value(), row.term != "rare" && row.term != "copy") << row.term;
  }

  const Problem apart = TableOfCounts({{5, 0}, {0, 5}});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult full, FitLearner(kLogistic, apart, NoPenalty()));
  EXPECT_THAT(full.report.warnings, ElementsAre(IsWarning("PERFECT_SEPARATION", "\"x\"")));
  EXPECT_THAT(PredictAll(*full.model, apart),
              testing::Pointwise(testing::DoubleNear(1e-6), {1.0, 0.0, 0.0, 1.0}));
}

TEST(LogisticRegression, GivesAClassWithNoRowNoChance) {
  const Problem problem = TableOfCounts({{0, 3, 1}, {0, 1, 4}});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner(kLogistic, problem, NoPenalty()));
  const std::vector<double> predictions = PredictAll(*fit.model, problem);
  EXPECT_LT(predictions[0], 1e-13);
  EXPECT_NEAR(predictions[1], 0.75, 1e-7);
}

TEST(LogisticRegression, SaysWhenItDidNotConvergeAndRefusesAnIdleC) {
  const Problem problem = Synthetic(200, 3, 0, 2);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner(kLogistic, problem, {{"max_iter", 1.0}}));
  EXPECT_EQ(fit.report.stop_reason, StopReason::kIterationLimit);
  EXPECT_THAT(fit.report.warnings, ElementsAre(IsWarning("NOT_CONVERGED", "max_iter")));
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult tight,
                            FitLearner(kLogistic, problem, {{"tol", 1e-30}}));
  EXPECT_EQ(tight.report.stop_reason, StopReason::kNoImprovement);
  EXPECT_THAT(tight.report.warnings, ElementsAre(IsWarning("NOT_CONVERGED", "raise tol")));
  EXPECT_TRUE(Refused(FitLearner(kLogistic, problem, {{"penalty", "none"}, {"C", 2.0}}),
                      reason::kInvalidParameter, {"C=2", "penalty=l2"}));
}

TEST(LogisticObjective, DerivativesMatchCentralDifferences) {
  Problem data = Synthetic(700, 2, 2, 3);
  AddWeights(data);
  const RowWeights weights(data.weights, data.rows());
  const DesignTiles<double> tiles{Design(data)};
  for (const bool reference : {false, true}) {
    const LogisticProblem problem{
        data.classes, weights, reference ? 2U : 3U, reference, {0, 0.1, 0.2, 0.3, 0.4}};
    LogisticObjective<double> objective(tiles, problem);
    std::vector<double> x(problem.scores * tiles.terms());
    Random random(1);
    for (double& value : x) value = random.Normal();
    std::vector<double> gradient(x.size()), above(x.size()), below(x.size());
    objective.Evaluate(x, gradient);
    const Matrix hessian = objective.Hessian(x, 1);
    constexpr double kStep = 1e-5;
    for (size_t j = 0; j < x.size(); ++j) {
      std::vector<double> moved = x;
      moved[j] = x[j] + kStep;
      const double high = objective.Evaluate(moved, above);
      moved[j] = x[j] - kStep;
      EXPECT_NEAR(gradient[j], (high - objective.Evaluate(moved, below)) / (2 * kStep), 1e-8);
      for (size_t i = 0; i <= j; ++i) {
        EXPECT_NEAR(hessian(i, j), (above[i] - below[i]) / (2 * kStep), 1e-8);
      }
    }
  }
}

}  // namespace
}  // namespace fitd
