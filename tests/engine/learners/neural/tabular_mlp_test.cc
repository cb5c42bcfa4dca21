#include "engine/learners/staged_fit.h"
#include "tests/support/smooth_problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

TEST(StagedFit, GivesWhatAPlainFitOfTheKeptLengthDoes) {
  const Problem problem = Wavy(250, 0.3, 3);
  const Problem unseen = Wavy(40, 0, 4);
  for (const auto& [name, length] :
       {std::pair("gradient_boosting", "n_estimators"), {"tabular_mlp", "max_iter"}}) {
    const ConfiguredLearner configured = CreateLearner(name, {}).value();
    FITD_ASSERT_OK_AND_ASSIGN(
        const auto staged,
        dynamic_cast<const StagedLearner&>(*configured.learner).Start(problem.data(), {}, unseen));
    ASSERT_TRUE(staged->Advance().ok());
    const std::vector<double> second = staged->Advance().value();
    staged->KeepLatest();
    EXPECT_NE(staged->Advance().value(), second);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult kept, std::move(*staged).Finish());
    const auto is_second = testing::Pointwise(testing::DoubleNear(1e-9), second);
    EXPECT_THAT(PredictAll(*kept.model, unseen), is_second) << name;
    const FitResult plain =
        FitLearner(name, problem, {{length, kept.report.chosen.at(length)}}).value();
    EXPECT_THAT(PredictAll(*plain.model, unseen), is_second) << name;
  }
}

TEST(TabularMlp, IsNotThrownByAnOutlierAndLearnsWhatAMissingValueMeans) {
  Problem problem = Wavy(1200, 0.05, 5);
  problem.columns[0][0] = 1e12;
  for (size_t row = 1; row < 100; ++row) {
    problem.columns[1][row] = kNaN;
    problem.targets[row] = -3;
  }
  const FitResult fit = FitLearner("tabular_mlp", problem, {{"max_iter", 28.0}}).value();
  EXPECT_LT(ErrorOnWavy(fit), 0.15);
  EXPECT_NEAR(PredictAll(*fit.model, problem)[1], -3, 0.3);
}

// Every deviance is least at the mean, which a fit to the logarithms would miss by a factor of
// e^(1/2).
TEST(TabularMlp, PredictsTheMeanUnderEachDeviance) {
  Random random(6);
  Problem problem;
  std::vector<double> sides;
  double means[2] = {};
  for (size_t row = 0; row < 2000; ++row) {
    sides.push_back(static_cast<double>(row % 2));
    means[row % 2] +=
        problem.targets.emplace_back(std::exp(5 + 2 * sides.back() + random.Normal())) / 1000;
  }
  problem.Add({"side", FeatureKind::kIndicator}, sides);
  for (const char* objective : {"poisson", "gamma", "tweedie"}) {
    const FitResult fit = FitLearner("tabular_mlp", problem,
                                     {{"objective", objective},
                                      {"max_iter", 12.0},
                                      {"hidden_layer_sizes", 8.0},
                                      {"dropout", 0.0}})
                              .value();
    const std::vector<double> predictions = PredictAll(*fit.model, problem);
    for (const size_t side : {0, 1})
      EXPECT_NEAR(predictions[side] / means[side], 1, 0.06) << objective;
  }
}

}  // namespace
}  // namespace fitd
