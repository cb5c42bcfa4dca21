// No default may depend on the unit or the origin in which a target is measured.
#include "engine/learners/target_scale.h"

#include "tests/support/clouds.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// The r2 on new rows, after training on scale * (target + offset).
double ScoreInUnits(const std::string& learner, const ParamMap& given, double scale,
                    double offset) {
  Problem train = Cloud(300, 2, 0, 1);
  const Problem asked = Cloud(300, 2, 0, 2);
  for (double& target : train.targets) target = scale * (target + offset);
  const std::vector<double> predictions =
      PredictAll(*FitLearner(learner, train, given).value().model, asked);
  double errors = 0;
  for (size_t row = 0; row < asked.rows(); ++row)
    errors += SquaredDifference(predictions[row] / scale - offset, asked.targets[row]);
  return 1 -
         errors / static_cast<double>(asked.rows()) / std::pow(TargetDeviation(asked.data()), 2);
}

TEST(TargetScale, EveryRegressorScoresAlikeInAnyUnits) {
  std::vector<std::pair<std::string, ParamMap>> cases = {
      {"svm", {{"kernel", "linear"}}},
      {"sgd", {{"penalty", "l1"}}},
      {"sgd", {{"loss", "absolute_error"}}},
      {"gradient_boosting", {{"objective", "regression_l1"}}}};
  for (const LearnerSpec& spec : AllLearners()) {
    // These two keep scikit-learn's alpha, whose L1 penalty is in the target's units.
    if (spec.name == "lasso" || spec.name == "elastic_net") continue;
    if (HasLogLink(spec.name)) continue;  // To which an offset makes a difference.
    if (spec.traits.Does(Task::kRegression) && spec.traits.reads == Reads::kTables &&
        spec.traits.uses_features)
      cases.emplace_back(spec.name, ParamMap());
  }
  for (const auto& [learner, given] : cases) {
    SCOPED_TRACE(learner);
    const double plain = ScoreInUnits(learner, given, 1, 0);
    // The first feature alone explains 4/7 of the variance.
    EXPECT_GT(plain, 0.5);
    // Powers of two round nothing.
    EXPECT_NEAR(ScoreInUnits(learner, given, 0x1p-20, 0), plain, 0.01);
    EXPECT_NEAR(ScoreInUnits(learner, given, 0x1p20, 0), plain, 0.01);
    EXPECT_NEAR(ScoreInUnits(learner, given, 1, 1e4), plain, 0.05);
  }
}

TEST(TargetScale, DefaultsFollowTheWeightedDeviation) {
  Problem problem = Cloud(3, 1, 0, 1);
  // The mean is 1000, and the variance (2 * 300^2 + 0 + 600^2) / 6 = 300^2.
  problem.targets = {700, 1000, 1600};
  problem.weights = {2, 3, 1};
  const auto chosen = [&](const char* learner, const char* name) {
    return std::get<double>(FitLearner(learner, problem).value().report.chosen.at(name));
  };
  EXPECT_DOUBLE_EQ(chosen("svm", "C"), 300);
  EXPECT_DOUBLE_EQ(chosen("svm", "epsilon"), 30);
  problem.targets = {5, 5, 5};
  EXPECT_EQ(chosen("svm", "C"), 1);
}

}  // namespace
}  // namespace fitd
