#include <cmath>

#include "tests/support/status_matchers.h"
#include "tests/support/unlabelled_problems.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

TEST(KMeans, EachCenterIsTheMeanOrMedianOfTheRowsNearestToIt) {
  const Problem problem = Clouds(Task::kClustering, 1001, 5, 2);
  for (const bool manhattan : {false, true}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("kmeans", problem,
                                         {{"n_clusters", 7.0},
                                          {"tol", 0.0},
                                          {"metric", manhattan ? "manhattan" : "euclidean"}}));
    const Numbers predictions = Predictions(*fit.model, problem);
    double inertia = 0;
    for (size_t row = 0; row < problem.rows(); ++row)
      inertia += std::pow(predictions[2 * row + 1], manhattan ? 1 : 2);
    EXPECT_NEAR(fit.report.statistics[0].second, inertia, 1e-6);
    for (size_t k = 0; k < 7; ++k) {
      Numbers own;
      for (size_t row = 0; row < problem.rows(); ++row) {
        if (predictions[2 * row] == static_cast<double>(k)) own.push_back(problem.columns[2][row]);
      }
      std::ranges::sort(own);
      EXPECT_EQ(fit.report.learned[0].columns[1].numbers[k], own.size());
      EXPECT_NEAR(fit.report.learned[1].columns[k + 1].numbers[2],
                  manhattan ? own[(own.size() - 1) / 2]
                            : std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()),
                  1e-6);
    }
  }
}

TEST(KMeans, SparseAndStreamedRowsGiveTheSameClusters) {
  const Problem dense = AsCounts(Clouds(Task::kClustering, 700, 6), false);
  const Problem sparse = AsCounts(dense, true);
  const auto learner =
      CreateLearner("kmeans", {{"n_clusters", 3.0}, {"n_init", 1.0}}).value().learner;
  const FitResult plain = learner->Fit(dense.data(), {}).value();
  EXPECT_TRUE(Bytes(*learner->Fit(dense.data(), {.memory_bytes = 1}).value().model) ==
              Bytes(*plain.model));
  EXPECT_THAT(Predictions(*learner->Fit(sparse.data(), {}).value().model, sparse),
              Pointwise(DoubleNear(1e-5), Predictions(*plain.model, dense)));
}

TEST(KMeans, FindsAFewFarRowsAndTheFineClustersBesideThem) {
  Problem problem = Clouds(Task::kClustering, 60'000, 3, 30);
  problem.columns[0][777] = problem.columns[0][31'000] = 1e6;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kmeans", problem, {{"n_clusters", 4.0}, {"tol", 0.0}}));
  EXPECT_NEAR(fit.report.statistics[0].second / 60'000, 3, 0.1);
}

TEST(KMeans, MakesNoMoreClustersThanThereAreDistinctRows) {
  Problem problem;
  problem.Add({"x"}, {1, 1, 5, 5, 5, 9});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kmeans", problem, {{"n_clusters", 5.0}}));
  EXPECT_THAT(Reasons(fit.report), testing::ElementsAre("FEWER_CLUSTERS"));
  EXPECT_THAT(Predictions(*fit.model, problem),
              Pointwise(DoubleNear(1e-6), Numbers{1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2, 0}));
}

}  // namespace
}  // namespace fitd
