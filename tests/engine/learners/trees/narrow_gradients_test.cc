#include <gmock/gmock.h>

#include <numeric>

#include "engine/learners/trees/boosting/regression_losses.h"
#include "engine/learners/trees/growing/histogram.h"
#include "tests/support/problem.h"

namespace fitd {
namespace {

Problem NormalFeatures(size_t rows, size_t features) {
  Problem problem;
  Random random(3);
  for (size_t feature = 0; feature < features; ++feature) {
    std::vector<double> values(rows);
    // All rows of the first share a bin, which fills fastest.
    for (double& value : values) value = feature == 0 ? 0 : random.Normal();
    problem.Add({}, std::move(values));
  }
  return problem;
}

// Runs of the largest rows that a scale allows, of either sign, force the narrow sums out early.
TEST(NarrowGradients, SumAsAPlainLoopDoesAtTheLimitsOfTheirFields) {
  constexpr size_t kRows = 40'000;
  const GradientScale scale = GradientScale::For(kRows, {kRows, 2048}, {kRows, 2048}, true);
  ASSERT_TRUE(scale.is_narrow());
  Random random(4);
  std::vector<NarrowSum> narrow;
  std::vector<GradientSum> wide;
  for (size_t row = 0; row < kRows; ++row) {
    const double size = row < 20'000 ? 0.001 : row % 1000 < 50 ? 8191 : 2 * random.Uniform();
    const double gradient = row / 1000 % 2 == 0 ? size : -size;
    narrow.push_back(scale.EncodeNarrow(gradient, size));
    wide.push_back(scale.Encode(gradient, size));
  }
  for (const size_t features : {1, 28, 70}) {
    const BinnedFeatures bins(NormalFeatures(kRows, features), 255);
    std::vector<uint32_t> all(features);
    std::iota(all.begin(), all.end(), 0);
    HistogramBuilder builder(bins);
    builder.ChooseFeatures(all);
    RowPartition rows(kRows);
    rows.Reset({});
    Histogram histogram = builder.Allocate();
    builder.Build(rows, 0, narrow.data(), scale, histogram);
    for (size_t feature = 0; feature < features; ++feature) {
      builder.Complete(feature, histogram);
      const std::span<GradientSum> rest = builder.BinsOf(feature, histogram);
      for (size_t row = 0; row < kRows; ++row) rest[bins.column(feature)[row]] -= wide[row];
      EXPECT_TRUE(std::ranges::all_of(
          rest, [](GradientSum sum) { return sum.empty() && sum.gradient == 0; }))
          << feature << " of " << features;
    }
  }
}

TEST(NarrowGradients, FollowTheResidualsAndGiveWayToAnOutlier) {
  constexpr size_t kRows = 10'000;
  Problem problem = NormalFeatures(kRows, 2);
  problem.targets = problem.columns[1];
  const std::unique_ptr<BoostingLoss> loss = MakeSquaredLoss(problem.data());
  Gradients gradients(kRows, /*may_be_narrow=*/true);
  std::vector<double> scores(kRows);
  for (const double miss : {1.0, 1e-6, 100.0, 90.0}) {
    for (size_t row = 0; row < kRows; ++row)
      scores[row] = (1 + miss) * problem.targets[row] / loss->score_unit();
    const GradientScale scale = loss->Differentiate(scores, 0, gradients);
    ASSERT_TRUE(scale.is_narrow());
    for (size_t row = 0; row < kRows; row += 97) {
      const auto steps = static_cast<double>(gradients.narrow()[row].gradient());
      EXPECT_NEAR(steps / scale.per_gradient() * loss->gradient_unit(), miss * problem.targets[row],
                  miss / 500);
    }
  }
  scores[0] = 1e9;
  EXPECT_FALSE(loss->Differentiate(scores, 0, gradients).is_narrow());
}

// Leaving out one feature in a thousand leaves out none, but rules narrow gradients out.
TEST(NarrowGradients, GiveTheLossOfWideOnes) {
  Problem problem = NormalFeatures(100'000, 4);
  Random random(5);
  for (size_t row = 0; row < problem.rows(); ++row)
    problem.targets.push_back(problem.columns[1][row] * problem.columns[2][row] + random.Normal());
  const auto error = [&](double features) {
    const FitResult fit =
        FitLearner("gradient_boosting", problem,
                   {{"n_estimators", 30.0}, {"num_leaves", 15.0}, {"colsample_bytree", features}})
            .value();
    const std::vector<double> predicted = PredictAll(*fit.model, problem);
    return std::transform_reduce(predicted.begin(), predicted.end(), problem.targets.begin(), 0.0,
                                 std::plus(), [](double a, double b) { return (a - b) * (a - b); });
  };
  EXPECT_NE(error(1), error(0.999));
  EXPECT_NEAR(error(1) / error(0.999), 1, 0.01);
}

}  // namespace
}  // namespace fitd
