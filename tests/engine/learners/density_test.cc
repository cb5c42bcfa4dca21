#include <cmath>
#include <numbers>

#include "tests/support/status_matchers.h"
#include "tests/support/unlabelled_problems.h"

namespace fitd {
namespace {

using testing::Contains;

TEST(KernelDensity, IsTheMeanOfBumpsInTheColumnsUnits) {
  Problem problem = Clouds(Task::kDensity, 1500, 2);
  problem.infos[1].scale = 4;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kernel_density", problem, {{"bandwidth", 0.5}}));
  double sum = 0;
  for (size_t row = 0; row < 1500; ++row) {
    sum += std::exp(-2 * std::pow(std::hypot(problem.columns[0][row] - problem.columns[0][5],
                                             problem.columns[1][row] - problem.columns[1][5]),
                                  2));
  }
  EXPECT_NEAR(Predictions(*fit.model, problem)[5],
              std::log(sum / 1500 / (2 * std::numbers::pi * 0.25) / 4), 1e-10);
  // Each cloud has 500 standard normal rows, for which 500^(-1/6) is about the best.
  EXPECT_NEAR(
      std::get<double>(FitLearner("kernel_density", problem).value().report.chosen.at("bandwidth")),
      0.355, 0.1);
}

TEST(GaussianMixture, RecoversTheDensityThatMadeTheRows) {
  const Problem problem = Clouds(Task::kDensity, 6000, 3);
  for (const char* type : {"full", "tied", "diag", "spherical"}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("gaussian_mixture", problem,
                                         {{"n_components", 3.0}, {"covariance_type", type}}));
    const Numbers predictions = Predictions(*fit.model, problem);
    double error = 0;
    for (size_t row = 0; row < 6000; ++row) {
      double square = 0;
      for (size_t j = 0; j < 3; ++j)
        square += std::pow(problem.columns[j][row] - (row % 3 == j ? 8 : 0), 2);
      error += std::abs(predictions[2 * row + 1] -
                        (-square / 2 - 1.5 * std::log(2 * std::numbers::pi) - std::log(3))) /
               6000;
      ASSERT_EQ(predictions[2 * row], predictions[2 * (row % 3)]);
    }
    EXPECT_LT(error, 0.07) << type;
    EXPECT_THAT(Reasons(fit.report), testing::IsEmpty());
  }
}

TEST(GaussianMixture, NeverLosesLikelihoodAndReportsACollapse) {
  Problem problem = Clouds(Task::kDensity, 300, 2, 2);
  for (Numbers& column : problem.columns) std::fill_n(column.begin(), 20, 40);
  FITD_ASSERT_OK_AND_ASSIGN(
      const FitResult fit,
      FitLearner("gaussian_mixture", problem, {{"n_components", 4.0}, {"tol", 1e-4}}));
  EXPECT_GT(fit.report.training_losses.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(fit.report.training_losses, std::greater()));
  EXPECT_THAT(Reasons(fit.report), Contains("COMPONENT_COLLAPSED"));
}

}  // namespace
}  // namespace fitd
