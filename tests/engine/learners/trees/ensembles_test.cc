// random_forest, bagging and adaboost.
#include <cmath>

#include "engine/learners/ensemble/resampling.h"
#include "engine/learners/trees/scoring/averaged_model.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

// The target is the first of `features` numbers, plus noise; or its sign.
Problem Slope(size_t rows, size_t features, Task task, uint64_t seed = 1) {
  Random random(seed);
  Problem problem;
  for (size_t feature = 0; feature < features; ++feature) {
    problem.Add({}, std::vector<double>(rows));
    for (double& value : problem.columns.back()) value = random.Normal();
  }
  problem.task = task;
  problem.outputs = task == Task::kClassification ? 2 : 1;
  for (const double x : problem.columns[0]) {
    const double y = x + 0.5 * random.Normal();
    if (task == Task::kRegression) problem.targets.push_back(y);
    if (task == Task::kClassification) problem.classes.push_back(y > 0 ? 1 : 0);
  }
  return problem;
}

// Accuracy, or r2.
double Score(const Model& model, const Problem& problem) {
  const std::vector<double> predictions = PredictAll(model, problem);
  const double mean = BaselinePrediction(problem.data())[0];
  double errors = 0, most = 0;
  for (size_t row = 0; row < problem.rows(); ++row) {
    if (problem.task == Task::kClassification) {
      errors += (predictions[2 * row + 1] > 0.5 ? 1 : 0) != problem.classes[row];
      most += 1;
    } else {
      errors += std::pow(predictions[row] - problem.targets[row], 2);
      most += std::pow(mean - problem.targets[row], 2);
    }
  }
  return 1 - errors / most;
}

Resampler SamplesOf(const ParamMap& given, size_t rows, std::span<const double> odds = {}) {
  return Resampler::Create(Params::Resolve(ResamplingParams(10), given, "", "").value(), rows, 0,
                           odds)
      .value();
}

Problem Classes(std::vector<double> values, std::vector<int32_t> classes) {
  Problem problem;
  problem.Add({"x"}, std::move(values));
  problem.task = Task::kClassification;
  problem.outputs = std::ranges::max(classes) + 1;
  problem.classes = std::move(classes);
  return problem;
}

TEST(Resampler, DrawsAsManyRowsAsAskedWithOrWithoutReplacement) {
  const std::vector<double> counts = SamplesOf({}, 10'000).Counts(0);
  EXPECT_EQ(std::accumulate(counts.begin(), counts.end(), 0.0), 10'000);
  EXPECT_NEAR(std::ranges::count(counts, 0), 10'000 / std::numbers::e, 150);
  for (const double samples : {0.25, 25.0}) {
    EXPECT_EQ(std::ranges::count(
                  SamplesOf({{"bootstrap", false}, {"max_samples", samples}}, 100).Counts(3), 1),
              25);
  }
  std::vector<double> odds(10'000, 1e305);
  odds[7] *= 1111;
  EXPECT_NEAR(SamplesOf({}, odds.size(), odds).Counts(0)[7], 1000, 100);
}

TEST(Ensembles, TheOutOfBagScoreIsThatOfUnseenRows) {
  for (const char* learner : {"random_forest", "bagging"}) {
    for (const Task task : {Task::kClassification, Task::kRegression}) {
      const FitResult fit =
          FitLearner(learner, Slope(4000, 4, task), {{"n_estimators", 60.0}, {"oob_score", true}})
              .value();
      EXPECT_THAT(fit.report.statistics.back(),
                  testing::Pair("oob_score",
                                DoubleNear(Score(*fit.model, Slope(4000, 4, task, 2)), 0.025)));
      EXPECT_GT(fit.report.importances[0], 0.6);
      EXPECT_THAT(fit.report.warnings, testing::IsEmpty());
    }
  }
}

TEST(Ensembles, RefuseOrWarnOfWhatTheyCannotDo) {
  const Problem problem = Slope(50, 2, Task::kRegression);
  for (const char* learner : {"random_forest", "bagging"}) {
    EXPECT_TRUE(Refused(FitLearner(learner, problem, {{"oob_score", true}, {"bootstrap", false}}),
                        reason::kInvalidParameter, {"bootstrap=true"}));
    EXPECT_TRUE(Refused(FitLearner(learner, problem, {{"max_samples", 51.0}}),
                        reason::kInvalidParameter, {"50 rows"}));
    const FitResult fit =
        FitLearner(learner, problem, {{"oob_score", true}, {"n_estimators", 2.0}}).value();
    EXPECT_THAT(fit.report.warnings,
                ElementsAre(testing::Field(&Warning::reason, "INCOMPLETE_OUT_OF_BAG")));
  }
}

TEST(RandomForest, TellsApartValuesThatShareABin) {
  Problem problem = Slope(5000, 1, Task::kRegression);
  const FitResult fit =
      FitLearner("random_forest", problem, {{"n_estimators", 1.0}, {"bootstrap", false}}).value();
  EXPECT_EQ(PredictAll(*fit.model, problem), problem.targets);
}

TEST(RandomForest, WithExactThresholdsAndNoSamplingIsTheDecisionTree) {
  const Problem problem = Slope(2000, 8, Task::kRegression);
  const Problem unseen = Slope(300, 8, Task::kRegression, 2);
  const FitResult tree = FitLearner("decision_tree", problem, {{"min_samples_leaf", 30.0}}).value();
  const FitResult forest = FitLearner("random_forest", problem,
                                      {{"min_samples_leaf", 30.0},
                                       {"n_estimators", 3.0},
                                       {"bootstrap", false},
                                       {"exact_thresholds", true}})
                               .value();
  EXPECT_THAT(PredictAll(*forest.model, unseen),
              Pointwise(DoubleNear(1e-12), PredictAll(*tree.model, unseen)));
}

TEST(RandomForest, EachSplitChoosesAmongMaxFeatures) {
  const Problem problem = Slope(300, 16, Task::kClassification);
  for (const auto& [given, fraction] :
       {std::pair<ParamValue, double>{"auto", 0.25}, {0.5, 0.5}, {2.0, 0.125}, {"all", 1}}) {
    const FitResult fit =
        FitLearner("random_forest", problem,
                   {{"n_estimators", 600.0}, {"max_depth", 1.0}, {"max_features", given}})
            .value();
    // The one useful feature wins whenever it is drawn.
    EXPECT_NEAR(fit.report.importances[0], fraction, 0.06) << Spell(given);
  }
}

TEST(RandomForest, ARowScoresExactlyTheSameAloneOrInABlock) {
  const Problem problem = Slope(3000, 3, Task::kRegression);
  const FitResult fit = FitLearner("random_forest", problem, {{"n_estimators", 7.0}}).value();
  EXPECT_EQ(PredictAll(*fit.model, problem, 1), PredictAll(*fit.model, problem));
}

TEST(RandomForest, LoadingRefusesLeavesThatAreNoShares) {
  const Problem problem = Slope(50, 2, Task::kClassification);
  const FitResult fit = FitLearner("random_forest", problem, {{"n_estimators", 2.0}}).value();
  Forest forest = dynamic_cast<const AveragedModel&>(*fit.model).forest();
  forest.trees[1].leaf_values[0] = 1.5;
  const ArchiveWriter out;
  SaveForest(forest, out);
  const std::string bytes = out.Bytes();
  EXPECT_TRUE(
      Refused(LoadModel("random_forest", ArchiveReader::Open(bytes).value(), problem.shape()),
              reason::kDamagedFile, {"leaf_values"}));
}

TEST(Bagging, IsTheMeanOfItsBaseFittedToEachSample) {
  Problem problem = Slope(80, 2, Task::kRegression);
  problem.outputs = 2;
  problem.targets.insert(problem.targets.end(), problem.columns[1].begin(),
                         problem.columns[1].end());
  problem.Add({.name = "word", .kind = FeatureKind::kCount, .sparse = true}, problem.columns[0]);
  for (double& value : problem.columns.back()) value = value > 0.5 ? 2 : 0;
  problem.Compress();

  std::vector<double> expected(2 * problem.rows());
  for (size_t member = 0; member < 10; ++member) {
    Problem sample = problem;
    sample.weights = SamplesOf({}, problem.rows()).Counts(member);
    for (double& weight : sample.weights) weight = std::max(weight, 1e-14);
    const std::vector<double> predictions =
        PredictAll(*FitLearner("ridge", sample, {{"alpha", 5.0}}).value().model, problem);
    for (size_t i = 0; i < predictions.size(); ++i) expected[i] += predictions[i] / 10;
  }
  const FitResult fit =
      FitLearner("bagging", problem, {{"base", "ridge"}, {"base__alpha", 5.0}}).value();
  EXPECT_THAT(PredictAll(*fit.model, problem), Pointwise(DoubleNear(1e-6), expected));
}

TEST(Bagging, TakesEveryOtherLearnerAsItsBase) {
  for (const LearnerSpec& base : AllLearners()) {
    if (base.create == nullptr || !base.traits.uses_features || base.traits.reads != Reads::kTables)
      continue;
    for (const Task task : base.traits.tasks) {
      if (!IsSupervised(task)) continue;
      SCOPED_TRACE(base.name);
      const Problem problem = SuitedTo(base.name, Slope(400, 2, task));
      FITD_ASSERT_OK_AND_ASSIGN(
          const FitResult fit,
          FitLearner("bagging", problem, {{"base", base.name}, {"n_estimators", 3.0}}));
      const ArchiveWriter out;
      fit.model->Save(out);
      const std::string bytes = out.Bytes();
      FITD_ASSERT_OK_AND_ASSIGN(
          const auto loaded,
          LoadModel("bagging", ArchiveReader::Open(bytes).value(), problem.shape()));
      EXPECT_EQ(PredictAll(*loaded, problem), PredictAll(*fit.model, problem));
      // The default penalties of some linear models leave little of the slope.
      EXPECT_GT(Score(*loaded, problem), task == Task::kClassification ? 0.75 : -0.01);
    }
  }
}

TEST(AdaBoost, TwoRoundsOfSammeByHand) {
  // Round 1 cuts at 3.5 and answers 0 and 1. It misses the last row: an error of 1/6, and a weight
  // of ln((5/6) / (1/6)) + ln(3 - 1) = ln 10. That row's weight is now 10 of 15. Round 2 cuts
  // at 5.5 and answers 0 and 2. It misses the two 1s: an error of 2/15, and a weight of ln 13.
  const Problem problem = Classes({1, 2, 3, 4, 5, 6}, {0, 0, 0, 1, 1, 2});
  const FitResult fit = FitLearner("adaboost", problem, {{"n_estimators", 2.0}}).value();
  const std::vector<LearnedTable::Column>& rounds = fit.report.learned[0].columns;
  EXPECT_THAT(rounds[1].numbers, Pointwise(DoubleNear(1e-12), {1.0 / 6, 2.0 / 15}));
  EXPECT_THAT(rounds[2].numbers, Pointwise(DoubleNear(1e-12), {std::log(10), std::log(13)}));
  EXPECT_THAT(PredictAll(*fit.model, Classes({1, 4, 6}, {0, 1, 2})),
              Pointwise(DoubleNear(1e-12), {130.0 / 132, 1.0 / 132, 1.0 / 132, 13.0 / 24, 10.0 / 24,
                                            1.0 / 24, 1.0 / 24, 10.0 / 24, 13.0 / 24}));
}

TEST(AdaBoost, TheLearningRateScalesTheLogOddsOfTwoClasses) {
  const Problem problem = Classes({0, 0, 0, 0, 0, 1, 1, 1, 1, 1}, {0, 0, 0, 0, 1, 1, 1, 1, 1, 0});
  const FitResult fit =
      FitLearner("adaboost", problem, {{"n_estimators", 1.0}, {"learning_rate", 0.5}}).value();
  // An error of 1/5 gives odds of 4, whose root is 2.
  EXPECT_NEAR(PredictAll(*fit.model, problem).back(), 2.0 / 3, 1e-12);
}

TEST(AdaBoost, StopsAtAPerfectTreeAndWarnsOfAUselessOne) {
  const FitResult perfect = FitLearner("adaboost", Classes({0, 1}, {0, 1})).value();
  EXPECT_EQ(perfect.report.iterations, 1);
  EXPECT_EQ(perfect.report.stop_reason, StopReason::kSolved);
  const FitResult useless = FitLearner("adaboost", Classes({0, 0, 1, 1}, {0, 1, 0, 1})).value();
  EXPECT_EQ(useless.report.stop_reason, StopReason::kNoImprovement);
  EXPECT_THAT(useless.report.warnings,
              ElementsAre(testing::Field(&Warning::reason, "NO_BETTER_THAN_CHANCE")));
}

TEST(AdaBoost, RegressionImprovesOnItsFirstTreeWithEveryLoss) {
  const Problem unseen = Slope(2000, 2, Task::kRegression, 2);
  const auto score = [&](const char* loss, double rounds) {
    return Score(*FitLearner("adaboost", Slope(2000, 2, Task::kRegression),
                             {{"loss", loss}, {"n_estimators", rounds}, {"max_depth", 2.0}})
                      .value()
                      .model,
                 unseen);
  };
  for (const char* loss : {"linear", "square", "exponential"}) {
    EXPECT_GT(score(loss, 30), score(loss, 1) + 0.02) << loss;
  }
}

}  // namespace
}  // namespace fitd
