// Random thresholds, and the average of several folds' boosters.
#include "engine/learners/trees/scoring/boosted_model.h"
#include "tests/support/smooth_problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// A threshold that is uniform between two rows sends x to the right one with the chance
// (x - left) / (right - left).
TEST(ExtraTrees, InterpolateLinearlyBetweenTheRowsOfOneFeature) {
  Problem known;
  known.Add({"x"}, {0, 1, 5});
  known.targets = {0, 10, 2};
  const FitResult fit = FitLearner("extra_trees", known, {{"n_estimators", 4000.0}}).value();
  Problem asked;
  asked.Add({"x"}, {0, 0.25, 1, 2, 4, 5});
  EXPECT_THAT(
      PredictAll(*fit.model, asked),
      testing::Pointwise(testing::DoubleNear(0.25), std::vector<double>{0, 2.5, 10, 8, 4, 2}));
}

TEST(ExtraTrees, FitTheirTrainingRowsExactlyWhateverTheFeatures) {
  Problem problem = Wavy(1500, 1, 0);
  std::vector<double> codes;
  for (size_t row = 0; row < problem.rows(); ++row) {
    codes.push_back(row % 11 == 0 ? kNaN : static_cast<double>(row % 5));
    if (row % 7 == 0) problem.columns[0][row] = kNaN;
  }
  problem.Add({"c", FeatureKind::kCategory, 5}, codes);
  const FitResult fit = FitLearner("extra_trees", problem, {{"n_estimators", 3.0}}).value();
  EXPECT_THAT(PredictAll(*fit.model, problem),
              testing::Pointwise(testing::DoubleNear(1e-9), problem.targets));
}

TEST(RandomThresholds, SmoothABoostedFit) {
  const Problem problem = Wavy(500, 0.3, 1);
  const auto error_with = [&](double fraction) {
    return ErrorOnWavy(
        FitLearner("gradient_boosting", problem, {{"random_thresholds", fraction}}).value());
  };
  EXPECT_LT(error_with(1), 0.9 * error_with(0));
}

TEST(BoostingFolds, AreAveragedAtTheRoundThatIsBestForAll) {
  const Problem problem = Wavy(300, 0.5, 2);
  const ParamMap plain = {{"random_thresholds", 0.0},
                          {"subsample", 1.0},
                          {"n_estimators", 400.0},
                          {"learning_rate", 0.2},
                          {"folds", 3.0}};
  const FitResult fit = FitLearner("gradient_boosting", problem, plain).value();
  const std::vector<double>& losses = fit.report.validation_losses;
  ASSERT_EQ(fit.report.iterations, std::ranges::min_element(losses) - losses.begin() + 1);
  const auto rounds = static_cast<size_t>(fit.report.iterations);
  const Forest& forest = dynamic_cast<const BoostedModel&>(*fit.model).forest();
  ASSERT_EQ(forest.trees.size(), 3 * rounds);

  // Each third of the trees, scaled back, gives the reported loss on the rows that it never saw.
  const auto folds = problem.data().inner_folds(3);
  double squares = 0;
  for (size_t fold = 0; fold < 3; ++fold) {
    const auto trees = std::span(forest.trees).subspan(fold * rounds, rounds);
    const std::vector<double> sums = PredictAll(
        BoostedModel(Task::kRegression, {{0}, 1, {trees.begin(), trees.end()}}), problem);
    for (const RowIndex row : folds[fold])
      squares += std::pow(forest.base[0] + 3 * sums[row] - problem.targets[row], 2);
  }
  EXPECT_NEAR(losses[rounds - 1] / (squares / 300), 1, 1e-9);
}

}  // namespace
}  // namespace fitd
