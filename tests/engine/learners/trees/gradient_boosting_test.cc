#include <cmath>
#include <limits>

#include "engine/base/parallel.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Pointwise;

FitResult Boost(const Problem& problem, const ParamMap& given = {}, uint64_t seed = 0) {
  return FitLearner("gradient_boosting", problem, given, seed).value();
}

// `given`, and otherwise one whole, unpenalized step on all the data.
ParamMap OneTree(ParamMap given = {}) {
  given.insert({{"n_estimators", 1.0},
                {"learning_rate", 1.0},
                {"reg_lambda", 0.0},
                {"min_child_samples", 1.0},
                {"subsample", 1.0},
                {"colsample_bytree", 1.0}});
  return given;
}

const Forest& ForestOf(const FitResult& fit) {
  return dynamic_cast<const BoostedModel&>(*fit.model).forest();
}

Problem OneFeature(std::vector<double> values, std::vector<double> targets = {},
                   int categories = 0) {
  Problem problem;
  problem.Add({"x", categories > 0 ? FeatureKind::kCategory : FeatureKind::kNumber, categories},
              std::move(values));
  problem.targets = std::move(targets);
  return problem;
}

// The target is 3 where the first feature is positive, plus standard normal noise.
Problem NoisyStep(size_t rows, uint64_t seed, size_t classes = 0) {
  Random random(seed);
  Problem problem;
  for (int feature = 0; feature < 4; ++feature) {
    std::vector<double> values(rows);
    for (double& value : values) value = static_cast<double>(random.Below(40)) - 19.5;
    problem.Add({}, values);
  }
  for (const double x : problem.columns[0]) {
    problem.targets.push_back((x > 0 ? 3 : 0) + random.Normal());
    if (classes == 0) continue;
    problem.task = Task::kClassification;
    problem.outputs = classes;
    problem.classes.push_back(
        static_cast<int32_t>(std::clamp(problem.targets.back(), 0.0, classes - 1.0)));
  }
  return problem;
}

TEST(GradientBoosting, KeepsTimestampsASecondApart) {
  const Problem problem = OneFeature({1.7e9, 1.7e9 + 1, 1.7e9 + 2, 1.7e9 + 3}, {5, -1, 8, 2});
  EXPECT_THAT(PredictAll(*Boost(problem, OneTree()).model, problem),
              Pointwise(DoubleNear(1e-9), problem.targets));
}

TEST(GradientBoosting, TwoClassesTakeTheNewtonStep) {
  Problem problem = OneFeature({0, 0, 0, 0, 1, 1, 1, 1});
  problem.task = Task::kClassification;
  problem.outputs = 2;
  problem.classes = {0, 0, 0, 1, 0, 1, 1, 1};
  // From p = 1/2, a leaf has G = 4 p - 3 and H = 4 p (1 - p): its log odds become 1.
  EXPECT_NEAR(PredictAll(*Boost(problem, OneTree()).model, problem).back(), 1 / (1 + std::exp(-1)),
              1e-12);
}

TEST(GradientBoosting, ManyClassesConvergeToTheirShares) {
  Problem problem = OneFeature({0, 0, 0, 0, 1, 1, 1, 1, 1});
  problem.task = Task::kClassification;
  problem.outputs = 4;
  problem.classes = {0, 0, 1, 2, 0, 1, 2, 2, 2};
  Problem both = OneFeature({0, 1});
  both.outputs = 4;
  EXPECT_THAT(PredictAll(*Boost(problem, OneTree({{"n_estimators", 50.0}})).model, both),
              Pointwise(DoubleNear(1e-4), {0.5, 0.25, 0.25, 0.0, 0.2, 0.2, 0.6, 0.0}));
}

TEST(GradientBoosting, GapsGoWhereTheyFitOrElseWithMostRows) {
  const auto prediction = [](std::vector<double> values, std::vector<double> targets,
                             int categories) {
    const Problem problem = OneFeature(std::move(values), std::move(targets), categories);
    const FitResult fit = Boost(problem, OneTree({{"num_leaves", 2.0}}));
    return PredictAll(*fit.model, OneFeature({kNaN}))[0];
  };
  for (const int categories : {0, 2}) {
    EXPECT_NEAR(prediction({0, 1, 1, 1, kNaN}, {4, 9, 9, 9, 4}, categories), 4, 1e-9);
    EXPECT_NEAR(prediction({0, 0, 0, 1, kNaN}, {4, 4, 4, 9, 9}, categories), 9, 1e-9);
    EXPECT_NEAR(prediction({0, 0, 1, 1, kNaN}, {4, 4, 4, 4, 7}, categories), 7, 1e-9);
    EXPECT_NEAR(prediction({0, 0, 1}, {4, 4, 9}, categories), 4, 1e-9);
    EXPECT_NEAR(prediction({0, 1, 1}, {4, 9, 9}, categories), 9, 1e-9);
  }
}

TEST(GradientBoosting, OneSplitPartsScatteredCategories) {
  std::vector<double> categories, targets;
  for (int row = 0; row < 20 * kMaxCategories; ++row) {
    categories.push_back(row % kMaxCategories);
    targets.push_back(row % kMaxCategories % 11 == 1 ? 1 : 0);
  }
  const Problem problem = OneFeature(categories, targets, kMaxCategories);
  EXPECT_THAT(PredictAll(*Boost(problem, OneTree({{"num_leaves", 2.0}})).model, problem),
              Pointwise(DoubleNear(1e-9), targets));
}

TEST(GradientBoosting, AbsoluteLossGivesWeightedMedians) {
  Problem problem = OneFeature({0, 0, 0, 1, 1, 1}, {1, 2, -1e6, 50, 60, 70});
  problem.weights = {1, 1, 1, 1, 1, 3};
  const FitResult fit = Boost(problem, OneTree({{"objective", "regression_l1"}}));
  EXPECT_THAT(PredictAll(*fit.model, OneFeature({0, 1})), ElementsAre(1, 70));
}

TEST(GradientBoosting, QuantilesCoverTheirShareOfUnseenRows) {
  const Problem unseen = NoisyStep(4000, 2);
  for (const double alpha : {0.1, 0.9}) {
    const FitResult fit = Boost(NoisyStep(4000, 1), {{"objective", "quantile"}, {"alpha", alpha}});
    const std::vector<double> predictions = PredictAll(*fit.model, unseen);
    double covered = 0;
    for (size_t row = 0; row < predictions.size(); ++row)
      covered += unseen.targets[row] <= predictions[row];
    EXPECT_NEAR(covered / 4000, alpha, 0.03);
  }
}

TEST(GradientBoosting, StopsEarlyNearTheNoiseAndCreditsTheRightFeature) {
  const Problem unseen = NoisyStep(2000, 2);
  for (const bool refit : {true, false}) {
    const FitResult fit = Boost(NoisyStep(2000, 1), {{"refit", refit}});
    EXPECT_EQ(fit.report.stop_reason, StopReason::kEarlyStopping);
    EXPECT_EQ(ForestOf(fit).trees.size(), fit.report.iterations);
    EXPECT_GT(fit.report.importances[0], 0.8);
    const std::vector<double> predictions = PredictAll(*fit.model, unseen);
    double squares = 0;
    for (size_t row = 0; row < 2000; ++row)
      squares += std::pow(predictions[row] - unseen.targets[row], 2);
    EXPECT_LT(squares / 2000, 1.15);
  }
}

TEST(GradientBoosting, DefaultsFindAnInteractionOfAllFeatures) {
  Problem problem = NoisyStep(2000, 1);
  const auto& x = problem.columns;
  for (size_t row = 0; row < 2000; ++row) {
    problem.targets[row] = std::min({x[0][row], x[1][row], x[2][row], x[3][row]}) > -9 ? 1 : 0;
  }
  EXPECT_THAT(PredictAll(*Boost(problem).model, problem),
              Pointwise(DoubleNear(0.2), problem.targets));
}

TEST(GradientBoosting, RunsExactlyTheRoundsAskedFor) {
  const FitResult fit =
      Boost(NoisyStep(300, 1, 3), {{"n_estimators", 70.0}, {"early_stopping_rounds", 0.0}});
  EXPECT_EQ(fit.report.iterations, 70);
  EXPECT_EQ(ForestOf(fit).trees.size(), 3 * 70);
}

TEST(GradientBoosting, WarnsWhereNoRowCanBeSetAside) {
  const FitResult fit = Boost(OneFeature({1}, {3}), {{"early_stopping_rounds", 5.0}});
  ASSERT_EQ(fit.report.warnings.size(), 1);
  EXPECT_EQ(fit.report.warnings[0].reason, "NO_EARLY_STOPPING");
  EXPECT_THAT(PredictAll(*fit.model, OneFeature({0, kNaN})), Each(3));
}

TEST(GradientBoosting, AWeightActsAsRepeatedRows) {
  Problem weighted = NoisyStep(400, 1, 3);
  Problem repeated = weighted;
  for (size_t row = 0; row < 400; ++row) {
    weighted.weights.push_back(row % 3 == 0 ? 2 : 1);
    if (row % 3 != 0) continue;
    for (std::vector<double>& column : repeated.columns) column.push_back(column[row]);
    repeated.classes.push_back(repeated.classes[row]);
  }
  const ParamMap given = OneTree({{"n_estimators", 4.0}, {"num_leaves", 4.0}, {"reg_lambda", 1.0}});
  const FitResult once = Boost(weighted, given);
  const FitResult twice = Boost(repeated, given);
  EXPECT_THAT(PredictAll(*once.model, weighted),
              Pointwise(DoubleNear(1e-9), PredictAll(*twice.model, weighted)));
  EXPECT_EQ(ForestOf(once).trees[0].leaf_fractions, ForestOf(twice).trees[0].leaf_fractions);
}

TEST(GradientBoosting, TheTargetsScaleDoesNotMatter) {
  const Problem problem = NoisyStep(300, 1);
  const std::vector<double> expected = PredictAll(*Boost(problem).model, problem);
  for (const double factor : {0x1p900, 0x1p-900}) {
    Problem scaled = problem;
    for (double& target : scaled.targets) target *= factor;
    std::vector<double> predictions = PredictAll(*Boost(scaled).model, scaled);
    for (double& prediction : predictions) prediction /= factor;
    EXPECT_EQ(predictions, expected);
  }
}

TEST(GradientBoosting, PenaltiesAreInTheTargetsUnits) {
  const Problem problem = OneFeature({0, 0, 1, 1}, {-100, -100, 100, 100});
  const auto prediction = [&](const ParamMap& given) {
    return PredictAll(*Boost(problem, OneTree(given)).model, problem).back();
  };
  EXPECT_DOUBLE_EQ(prediction({{"reg_alpha", 50.0}, {"reg_lambda", 1.0}}), (200 - 50) / (2 + 1.0));
  EXPECT_EQ(prediction({{"min_split_gain", 39'999.0}}), 100);
  EXPECT_EQ(prediction({{"min_split_gain", 40'001.0}}), 0);
}

TEST(GradientBoosting, TheSeedChangesTheModelAndTheThreadCountDoesNot) {
  const Problem problem = NoisyStep(30'000, 1, 3);
  const auto bytes = [&](int threads, uint64_t seed) {
    SetThreadCount(threads);
    const ArchiveWriter out;
    Boost(problem, {{"n_estimators", 5.0}, {"early_stopping_rounds", 3.0}}, seed).model->Save(out);
    SetThreadCount(0);
    return out.Bytes();
  };
  const std::string alone = bytes(1, 0);
  EXPECT_TRUE(alone == bytes(2, 0));
  EXPECT_TRUE(alone == bytes(7, 0));
  EXPECT_FALSE(alone == bytes(1, 1));
}

TEST(GradientBoosting, RefusesParametersThatCannotApply) {
  const auto refuses = [](const ParamMap& given, std::string_view word) {
    return Refused(FitLearner("gradient_boosting", NoisyStep(20, 1, 3), given),
                   reason::kInvalidParameter, {word});
  };
  EXPECT_TRUE(refuses({{"objective", "quantile"}}, "multiclass"));
  EXPECT_TRUE(refuses({{"objective", "binary"}}, "3 classes"));
  EXPECT_TRUE(refuses({{"alpha", 0.5}}, "reg_alpha"));
  EXPECT_TRUE(refuses({{"early_stopping_rounds", 0.0}, {"refit", true}}, "refit"));
}

}  // namespace
}  // namespace fitd
