#include <cmath>
#include <numbers>

#include "tests/support/status_matchers.h"
#include "tests/support/unlabelled_problems.h"

namespace fitd {
namespace {

TEST(IsolationForest, ScoresByTheExpectedDepth) {
  // The first split always sets the odd row apart, and leaves three that no split can part.
  Problem problem;
  problem.Add({"x"}, {0, 0, 0, 1});
  const auto depth = [](double n) {
    return 2 * (std::log(n - 1) + std::numbers::egamma) - 2 * (n - 1) / n;
  };
  const Numbers predictions =
      Predictions(*FitLearner("isolation_forest", problem).value().model, problem);
  EXPECT_NEAR(predictions[1], std::exp2(-(1 + depth(3)) / depth(4)), 1e-12);
  EXPECT_NEAR(predictions[7], std::exp2(-1 / depth(4)), 1e-12);
  EXPECT_EQ(std::pair(predictions[0], predictions[6]), std::pair(0.0, 1.0));

  const Problem clouds = Clouds(Task::kOutliers, 1000, 3);
  EXPECT_EQ(
      std::ranges::count(
          Predictions(
              *FitLearner("isolation_forest", clouds, {{"contamination", 0.03}}).value().model,
              clouds),
          1),
      30);
}

}  // namespace
}  // namespace fitd
