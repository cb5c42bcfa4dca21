#include <cmath>
#include <numbers>

#include "tests/support/status_matchers.h"
#include "tests/support/unlabelled_problems.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Pointwise;

TEST(Pca, OfFourPointsByHand) {
  // They lie at 3 sqrt(2) along (1, 1) and at sqrt(2) along (1, -1), about (10, 0).
  Problem problem;
  problem.Add({"x"}, {13, 7, 11, 9});
  problem.Add({"y"}, {3, -3, -1, 1});
  problem.Add({"sum"}, {0, 0, 0, 0});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("pca", problem, {{"n_components", 3.0}}));
  const double root = std::numbers::sqrt2;
  EXPECT_THAT(Predictions(*fit.model, problem),
              Pointwise(DoubleNear(1e-12), Numbers{3 * root, 0, -3 * root, 0, 0, root, 0, -root}));
  EXPECT_THAT(fit.report.explained_variance, Pointwise(DoubleNear(1e-12), Numbers{0.9, 0.1}));
  EXPECT_THAT(Reasons(fit.report), Contains("FEWER_COMPONENTS"));
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult first,
                            FitLearner("pca", problem, {{"n_components", 0.85}}));
  EXPECT_THAT(PredictInBlocks(*first.model, problem, AuxiliaryOutput::kReconstruction),
              Pointwise(DoubleNear(1e-12), Numbers{13, 3, 0, 7, -3, 0, 10, 0, 0, 10, 0, 0}));
  EXPECT_THAT(PredictInBlocks(*first.model, problem, AuxiliaryOutput::kLosses),
              Pointwise(DoubleNear(1e-12), Numbers{0, 18, 0, 18, 2, 2, 2, 2}));
}

TEST(Pca, EverySolverAgreesOnDenseAndSparseRows) {
  const Problem dense = AsCounts(Clouds(Task::kProjection, 700, 40), false);
  const Numbers exact =
      Predictions(*FitLearner("pca", dense, {{"n_components", 2.0}}).value().model, dense);
  for (const Problem& problem : {dense, AsCounts(dense, true)}) {
    for (const char* solver : {"covariance_eigh", "randomized"}) {
      FITD_ASSERT_OK_AND_ASSIGN(
          const FitResult fit,
          FitLearner("pca", problem, {{"n_components", 2.0}, {"svd_solver", solver}}));
      EXPECT_THAT(Predictions(*fit.model, problem), Pointwise(DoubleNear(1e-3), exact)) << solver;
    }
  }
}

TEST(Pca, TheSvdAgreesWithTheCovarianceOnTallAndWideRows) {
  for (const size_t rows : {700, 12}) {
    const Problem problem = Clouds(Task::kProjection, rows, 40);
    const auto predictions = [&](const char* solver) {
      return Predictions(*FitLearner("pca", problem, {{"svd_solver", solver}}).value().model,
                         problem);
    };
    EXPECT_THAT(predictions("full"), Pointwise(DoubleNear(1e-8), predictions("covariance_eigh")));
  }
  EXPECT_TRUE(Refused(
      FitLearner("pca", AsCounts(Clouds(Task::kProjection, 30, 4), true), {{"svd_solver", "full"}}),
      reason::kInvalidParameter, {"covariance_eigh"}));
}

TEST(Pca, TheSvdKeepsAnAxisThatTheCovarianceLoses) {
  // The axes are (1, 1, 0) and (1, -1, 0), and their variances differ by a factor of 2^60.
  constexpr double kLong = 0x1p30;
  Problem problem;
  problem.task = Task::kProjection;
  problem.outputs = 0;
  problem.Add({"a"}, {kLong + 1, kLong - 1, -kLong + 1, -kLong - 1});
  problem.Add({"b"}, {kLong - 1, kLong + 1, -kLong - 1, -kLong + 1});
  problem.Add({"constant"}, {5, 5, 5, 5});
  EXPECT_EQ(FitLearner("pca", problem)->model->OutputColumns().size(), 1);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("pca", problem, {{"svd_solver", "full"}}));
  Numbers expected = {kLong, 1, kLong, -1, -kLong, 1, -kLong, -1};
  for (double& value : expected) value *= std::numbers::sqrt2;
  EXPECT_THAT(Predictions(*fit.model, problem), Pointwise(DoubleNear(1e-5), expected));
}

}  // namespace
}  // namespace fitd
