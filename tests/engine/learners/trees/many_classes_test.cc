// Boosting where probabilities are tiny: bounded steps, and one tree for all classes.
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/learners/shortcuts.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

// Each class is a normal cloud in six dimensions, of deviation 0.4 around a standard normal center.
Problem Blobs(size_t classes, size_t rows, uint64_t seed) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = classes;
  for (size_t row = 0; row < rows; ++row)
    problem.classes.push_back(static_cast<int32_t>(row % classes));
  Random noise(seed, 1);
  for (size_t feature = 0; feature < 6; ++feature) {
    std::vector<double> values;
    for (const int32_t label : problem.classes)
      values.push_back(Random(feature, label).Normal() + 0.4 * noise.Normal());
    problem.Add({}, std::move(values));
  }
  return problem;
}

double LogLossOn(const Model& model, const Problem& problem) {
  const std::vector<double> probabilities = PredictAll(model, problem);
  double sum = 0;
  for (size_t row = 0; row < problem.rows(); ++row)
    sum -= std::log(probabilities[row * problem.outputs + problem.classes[row]]);
  return sum / static_cast<double>(problem.rows());
}

// Of Blobs(), by the true densities.
double BayesLogLoss(const Problem& problem) {
  double sum = 0;
  for (size_t row = 0; row < problem.rows(); ++row) {
    std::vector<double> densities(problem.outputs, 1);
    for (size_t k = 0; k < problem.outputs; ++k) {
      for (size_t feature = 0; feature < problem.columns.size(); ++feature) {
        const double z = (problem.columns[feature][row] - Random(feature, k).Normal()) / 0.4;
        densities[k] *= std::exp(-z * z / 2);
      }
    }
    sum -=
        std::log(densities[problem.classes[row]] / std::reduce(densities.begin(), densities.end()));
  }
  return sum / static_cast<double>(problem.rows());
}

ParamMap OneStump(ParamMap given) {
  given.insert({{"n_estimators", 1.0},
                {"num_leaves", 2.0},
                {"learning_rate", 1.0},
                {"min_child_samples", 1.0},
                {"subsample", 1.0},
                {"colsample_bytree", 1.0}});
  return given;
}

Forest GrownForest(const Problem& problem, const ParamMap& given) {
  const FitResult fit = FitLearner("gradient_boosting", problem, given).value();
  return dynamic_cast<const BoostedModel&>(*fit.model).forest();
}

TEST(TreesOfOneRound, AreTheSameHoweverManyGrowAtOnce) {
  const Problem problem = Blobs(5, 2000, 1);
  const auto bytes = [&](int threads) {
    SetThreadCount(threads);
    const ArchiveWriter out;
    const ParamMap given{
        {"n_estimators", 8.0}, {"colsample_bytree", 0.5}, {"random_thresholds", 0.5}};
    FitLearner("gradient_boosting", problem, given).value().model->Save(out);
    SetThreadCount(0);
    return out.Bytes();
  };
  EXPECT_EQ(GrownForest(problem, {{"n_estimators", 1.0}}).trees.size(), 5);
  const std::string alone = bytes(1);
  EXPECT_TRUE(alone == bytes(2));
  EXPECT_TRUE(alone == bytes(7));
}

TEST(BoundedSteps, ARareClassMovesByTheBoundAndNotByItsNewtonStep) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = 2;
  problem.classes.resize(1000);
  problem.classes[0] = problem.classes[1] = 1;
  problem.Add({}, {problem.classes.begin(), problem.classes.end()});
  // With p = 1/500 everywhere, the Newton steps are -1 / (1 - p) and 1 / p.
  const auto steps = [&](ParamValue bound) {
    return GrownForest(problem,
                       OneStump({{"reg_lambda", 0.0}, {"max_delta_step", std::move(bound)}}))
        .trees[0]
        .leaf_values;
  };
  EXPECT_THAT(steps(0.0), Pointwise(DoubleNear(1e-5), {-500.0 / 499, 500.0}));
  EXPECT_THAT(steps(0.5), Pointwise(DoubleNear(1e-9), {-0.5, 0.5}));
  EXPECT_THAT(steps("auto"), Pointwise(DoubleNear(1e-9), {-500.0 / 499, 4.0}));
}

TEST(VectorLeaves, HoldEachClasssBoundedNewtonStep) {
  constexpr size_t kClasses = 11;
  Problem problem = Blobs(kClasses, 200, 1);
  for (size_t row = 0; row < problem.rows(); ++row)
    problem.weights.push_back(1 + static_cast<double>(row % 3));
  const Forest forest = GrownForest(problem, OneStump({{"multi_strategy", "multi_output_tree"},
                                                       {"reg_lambda", 0.5},
                                                       {"reg_alpha", 0.25},
                                                       {"max_delta_step", 0.8}}));
  ASSERT_EQ(forest.trees.size(), 1U);
  const Split& split = forest.trees[0].splits.at(0);
  const std::vector<double> priors = BaselinePrediction(problem.data());
  std::vector<double> expected;
  for (const bool right : {false, true}) {
    for (int32_t k = 0; k < int32_t{kClasses}; ++k) {
      double descent = 0;
      double hessian = 0;
      for (size_t row = 0; row < problem.rows(); ++row) {
        if ((problem.columns[split.feature][row] > split.threshold) != right) continue;
        descent += problem.weights[row] * ((problem.classes[row] == k ? 1 : 0) - priors[k]);
        hessian += problem.weights[row] * priors[k] * (1 - priors[k]) * kClasses / (kClasses - 1);
      }
      descent -= std::clamp(descent, -0.25, 0.25);
      expected.push_back(std::clamp(descent / (hessian + 0.5), -0.8, 0.8));
    }
  }
  EXPECT_THAT(forest.trees[0].leaf_values, Pointwise(DoubleNear(1e-5), expected));
}

TEST(ManyClasses, ComeNearTheBayesLossWithEitherStrategy) {
  const Problem train = Blobs(60, 1500, 1);
  const Problem asked = Blobs(60, 600, 2);
  for (const char* strategy : {"auto", "one_output_per_tree"}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("gradient_boosting", train,
                                                              {{"multi_strategy", strategy}}));
    // The baseline's is 4.1.
    EXPECT_LT(LogLossOn(*fit.model, asked), BayesLogLoss(asked) + 0.6) << strategy;
  }
}

TEST(VectorLeaves, AreTheSameAtAnyThreadCountAfterLoadingAndAsAPrefix) {
  const Problem problem = Blobs(40, 9000, 1);
  const Problem asked = Blobs(40, 50, 2);
  const ParamMap given = {{"n_estimators", 3.0}, {"multi_strategy", "multi_output_tree"}};
  SetThreadCount(1);
  const std::string alone = Bytes(*FitLearner("gradient_boosting", problem, given).value().model);
  SetThreadCount(0);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("gradient_boosting", problem, given));
  EXPECT_TRUE(Bytes(*fit.model) == alone);
  const std::vector<double> expected = PredictAll(*fit.model, asked);
  FITD_ASSERT_OK_AND_ASSIGN(
      const auto loaded,
      LoadModel("gradient_boosting", ArchiveReader::Open(alone).value(), problem.shape()));
  EXPECT_EQ(PredictAll(*loaded, asked, 1), expected);

  const ConfiguredLearner configured = CreateLearner("gradient_boosting", given).value();
  FITD_ASSERT_OK_AND_ASSIGN(const PathPredictor path,
                            dynamic_cast<const PathLearner&>(*configured.learner)
                                .FitPath(problem.data(), {}, std::vector<double>{3, 5}));
  std::vector<double> first_row;
  for (const std::vector<double>& column : asked.columns) first_row.push_back(column[0]);
  std::vector<double> both(2 * asked.outputs);
  path({first_row.data(), 1}, both);
  for (size_t k = 0; k < asked.outputs; ++k) EXPECT_NEAR(both[k], expected[k], 1e-12);
}

TEST(VectorLeaves, AreExplainedExactly) {
  const Problem problem = Blobs(100, 400, 1);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("gradient_boosting", problem, {{"n_estimators", 10.0}}));
  std::vector<double> row;
  for (const std::vector<double>& column : problem.columns) row.push_back(column[0]);
  const auto score = [&](size_t output) {
    std::vector<double> parts(row.size());
    const double base = AttributeTo(*fit.model, {problem.infos, row, {}, {}, output}, 1, parts);
    return std::reduce(parts.begin(), parts.end(), base);
  };
  const std::vector<double> probabilities = PredictAll(*fit.model, problem);
  EXPECT_NEAR(score(0) - score(17), std::log(probabilities[0] / probabilities[17]), 1e-9);
}

}  // namespace
}  // namespace fitd
