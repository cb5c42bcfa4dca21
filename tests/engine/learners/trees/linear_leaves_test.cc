#include "engine/base/parallel.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "tests/support/smooth_problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// With x from 0 to 199, the target rises by 1 up to 99, and falls by 2 from a far higher start.
Problem TwoLines() {
  Problem problem;
  std::vector<double> x(200);
  std::iota(x.begin(), x.end(), 0);
  for (const double value : x) problem.targets.push_back(value < 100 ? value : 2000 - 2 * value);
  problem.Add({"x"}, x);
  return problem;
}

FitResult OneStump(const Problem& problem, double penalty) {
  return FitLearner("gradient_boosting", problem,
                    {{"linear_tree", true},
                     {"linear_lambda", penalty},
                     {"reg_lambda", 0.0},
                     {"n_estimators", 1.0},
                     {"learning_rate", 1.0},
                     {"num_leaves", 2.0},
                     {"subsample", 1.0},
                     {"max_bin", 255.0}})
      .value();
}

TEST(LinearLeaves, AreEachARidgeRegressionThatStopsAtTheTrainingRange) {
  constexpr double kPenalty = 7;
  const FitResult fit = OneStump(TwoLines(), kPenalty);
  // n whole numbers in a row have the variance (n^2 - 1) / 12.
  const double squares = 100 * (100 * 100 - 1) / 12.0;
  const double kept = squares / (squares + kPenalty * (200 * 200 - 1) / 12);
  Problem asked;
  asked.Add({"x"}, {0, 70, -1e300, 120, 199, 1e300});
  const auto left = [&](double x) { return 49.5 + kept * (x - 49.5); };
  const auto right = [&](double x) { return 1701 - 2 * kept * (x - 149.5); };
  EXPECT_THAT(PredictAll(*fit.model, asked),
              testing::Pointwise(
                  testing::DoubleNear(1e-3),
                  std::vector{left(0), left(70), left(0), right(120), right(199), right(199)}));
}

TEST(LinearLeaves, GiveAMissingValueItsLeafsMean) {
  Problem asked;
  asked.Add({"x"}, {kNaN});
  EXPECT_THAT(PredictAll(*OneStump(TwoLines(), 1).model, asked)[0],
              testing::AnyOf(testing::DoubleNear(49.5, 1e-3), testing::DoubleNear(1701, 1e-3)));
}

TEST(LinearLeaves, FitASmoothTargetBetter) {
  const Problem problem = Wavy(2000, 0.05, 1);
  const auto error_with = [&](bool is_linear) {
    return ErrorOnWavy(
        FitLearner("gradient_boosting", problem, {{"linear_tree", is_linear}}).value());
  };
  EXPECT_LT(error_with(true), 0.9 * error_with(false));
}

// Trees of more than 256 leaves take another scorer.
TEST(LinearLeaves, PredictAsAPlainWalkDoesAtAnyThreadCountAndAfterLoading) {
  Problem problem = Wavy(9000, 0.3, 2);
  for (size_t row = 0; row < problem.rows(); row += 9) problem.columns[0][row] = kNaN;
  for (const double leaves : {12.0, 300.0}) {
    const ParamMap params = {{"linear_tree", true}, {"n_estimators", 8.0}, {"num_leaves", leaves}};
    const FitResult fit = FitLearner("gradient_boosting", problem, params).value();
    const std::string bytes = Bytes(*fit.model);
    SetThreadCount(1);
    EXPECT_EQ(Bytes(*FitLearner("gradient_boosting", problem, params)->model), bytes);
    SetThreadCount(0);

    const Forest& forest = dynamic_cast<const BoostedModel&>(*fit.model).forest();
    std::vector<double> expected(problem.rows(), forest.base[0]);
    for (const Tree& tree : forest.trees) {
      for (size_t row = 0; row < problem.rows(); ++row) {
        size_t leaf = 0;
        for (size_t i = 0; i < tree.splits.size(); ++i) {
          const Split& split = tree.splits[i];
          const double x = problem.columns[split.feature][row];
          if (split.leaf == leaf && (std::isnan(x) ? split.missing_right : x > split.threshold))
            leaf = i + 1;
        }
        expected[row] += tree.leaf_values[leaf];
        for (const auto [feature, fill, slope] : tree.TermsOf(leaf)) {
          const double x = problem.columns[feature][row];
          expected[row] += slope * (std::isnan(x) ? fill : forest.ranges[feature].PositionOf(x));
        }
      }
    }
    const auto loaded =
        BoostedModel::Load(ArchiveReader::Open(bytes).value(), problem.shape()).value();
    EXPECT_THAT(PredictAll(*loaded, problem),
                testing::Pointwise(testing::DoubleNear(1e-12), expected));
    EXPECT_EQ(PredictAll(*loaded, problem, 1), PredictAll(*fit.model, problem));
  }
}

TEST(LinearLeaves, AreRefusedWhereTheyWouldBreakAnotherRule) {
  Problem problem = TwoLines();
  EXPECT_TRUE(Refused(
      FitLearner("gradient_boosting", problem, {{"linear_tree", true}, {"objective", "quantile"}}),
      reason::kInvalidParameter, {"linear_tree", "quantile"}));
  problem.infos[0].monotonic = 1;
  EXPECT_TRUE(Refused(FitLearner("gradient_boosting", problem, {{"linear_tree", true}}),
                      reason::kInvalidParameter, {"monotonic"}));
}

}  // namespace
}  // namespace fitd
