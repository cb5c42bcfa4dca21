// The absolute and quantile losses of gradient_boosting, and its sparse features.
#include <cmath>

#include "engine/base/parallel.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

FitResult BoostWithLoss(const Problem& problem, ParamMap given) {
  given.insert({{"subsample", 1.0}, {"colsample_bytree", 1.0}, {"reg_lambda", 0.0}});
  return FitLearner("gradient_boosting", problem, given).value();
}

// In group g the target is g plus (g + 1) times a standard exponential.
Problem SkewedGroups(size_t rows) {
  Random random(1);
  Problem problem;
  problem.Add({"group"}, {});
  for (size_t row = 0; row < rows; ++row) {
    const auto group = static_cast<double>(row % 3);
    problem.columns[0].push_back(group);
    problem.targets.push_back(group - (group + 1) * std::log(1 - random.Uniform()));
  }
  return problem;
}

ParamMap LossFor(double alpha) {
  if (alpha == 0.5) return {{"objective", "regression_l1"}, {"n_estimators", 300.0}};
  return {{"objective", "quantile"}, {"alpha", alpha}, {"n_estimators", 300.0}};
}

TEST(BoostingLoss, ReachesTheLeastWeightedPinballLossOfEachGroup) {
  Problem problem = SkewedGroups(300);
  for (size_t row = 0; row < 300; ++row)
    problem.weights.push_back(1 + static_cast<double>(row % 7));
  for (const double alpha : {0.1, 0.5, 0.8}) {
    const std::vector<double> predictions =
        PredictAll(*BoostWithLoss(problem, LossFor(alpha)).model, problem);
    for (size_t group = 0; group < 3; ++group) {
      const auto loss = [&](double prediction) {
        double sum = 0;
        for (size_t row = group; row < 300; row += 3) {
          const double miss = problem.targets[row] - prediction;
          sum += problem.weights[row] * (miss > 0 ? alpha * miss : (alpha - 1) * miss);
        }
        return sum;
      };
      // The loss is piecewise linear, so it is least at one of the targets.
      double least = INFINITY;
      for (const double target : problem.targets) least = std::min(least, loss(target));
      EXPECT_NEAR(loss(predictions[group]), least, 1e-4 * least) << alpha << " in " << group;
    }
  }
}

TEST(BoostingLoss, FindsTheQuantilesOfAnExponential) {
  const Problem problem = SkewedGroups(18'000);
  for (const double alpha : {0.25, 0.5, 0.9}) {
    const std::vector<double> predictions =
        PredictAll(*BoostWithLoss(problem, LossFor(alpha)).model, problem);
    for (const double group : {0, 1, 2}) {
      const double standard_error = (group + 1) * std::sqrt(alpha / (1 - alpha) / 6000);
      EXPECT_NEAR(predictions[static_cast<size_t>(group)],
                  group - (group + 1) * std::log(1 - alpha), 3.5 * standard_error);
    }
  }
}

// A dense number, and words from common to absent that occur once or twice.
Problem Words(size_t rows, bool has_dense) {
  Random random(2);
  Problem problem;
  problem.targets.resize(rows);
  for (double& target : problem.targets) target = random.Normal();
  if (has_dense) problem.Add({"x"}, problem.targets);
  for (size_t word = 0; word < 60; ++word) {
    problem.Add({.kind = FeatureKind::kCount, .sparse = true}, std::vector<double>(rows));
    const double effect = random.Normal();
    for (size_t row = 0; row < rows; ++row) {
      if (random.Uniform() >= std::pow(0.86, word)) continue;
      problem.columns.back()[row] = 1 + static_cast<double>(random.Below(2));
      problem.targets[row] += effect * problem.columns.back()[row];
    }
  }
  problem.Compress();
  return problem;
}

TEST(SparseBoosting, GrowsTheTreesOfTheSameFeaturesHeldDense) {
  for (const auto& [has_dense, samples] :
       {std::pair(false, false), {true, false}, {false, true}, {true, true}}) {
    const Problem sparse = Words(9000, has_dense);
    Problem dense = sparse;
    for (FeatureInfo& info : dense.infos) info.sparse = false;
    dense.Compress();
    // Each dense feature takes a random draw, so only the first round samples the same rows.
    const ParamMap given = {{"n_estimators", samples ? 1.0 : 8.0},
                            {"subsample", samples ? 0.8 : 1.0},
                            {"learning_rate", 0.5},
                            {"num_leaves", 60.0}};
    const FitResult expected = BoostWithLoss(dense, given);
    for (const int threads : {1, 3}) {
      SetThreadCount(threads);
      const FitResult fit = BoostWithLoss(sparse, given);
      SetThreadCount(0);
      EXPECT_THAT(fit.report.importances,
                  Pointwise(DoubleNear(1e-12), expected.report.importances));
      EXPECT_EQ(PredictAll(*fit.model, sparse), PredictAll(*expected.model, dense));
    }
  }
}

TEST(SparseBoosting, FindsOneWordAmongHalfAMillion) {
  constexpr uint32_t kWords = 500'000;
  Random random(3);
  Problem problem;
  problem.Add({"x"}, std::vector<double>(2000));
  problem.infos.resize(1 + kWords, {.kind = FeatureKind::kCount, .sparse = true});
  problem.starts = {0};
  for (size_t row = 0; row < 2000; ++row) {
    problem.entries.push_back({static_cast<uint32_t>(random.Below(kWords - 1)), 1});
    if (row % 4 == 0) problem.entries.push_back({kWords - 1, 0.25});
    problem.starts.push_back(problem.entries.size());
    problem.targets.push_back(row % 4 == 0 ? 5 : 0);
  }
  const FitResult fit = BoostWithLoss(problem, {{"n_estimators", 1.0}, {"learning_rate", 1.0}});
  EXPECT_EQ(fit.report.importances.back(), 1);
  EXPECT_THAT(PredictAll(*fit.model, problem), Pointwise(DoubleNear(1e-9), problem.targets));
}

}  // namespace
}  // namespace fitd
