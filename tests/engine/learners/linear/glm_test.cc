#include <cmath>

#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// Two groups, whose means are 2 and 6.
Problem TwoGroups() {
  Problem problem;
  problem.Add({"second", FeatureKind::kIndicator}, {0, 0, 0, 0, 1, 1, 1, 1});
  problem.targets = {1, 2, 2, 3, 3, 6, 7, 8};
  return problem;
}

// In every family a group's estimate is its mean, whose logarithm has the variance
// dispersion / (rows mean^(2 - power)).
TEST(Glm, HasTheClosedFormOfTwoGroups) {
  for (const auto& [family, power] :
       {std::pair("poisson", 1.0), {"tweedie", 1.5}, {"gamma", 2.0}}) {
    SCOPED_TRACE(family);
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("glm", TwoGroups(), {{"family", family}, {"alpha", 0.0}}));
    const double dispersion =
        power == 1 ? 1 : (2 / std::pow(2, power) + 14 / std::pow(6, power)) / 6;
    const auto variance = [&, p = power](double mean) {
      return dispersion / (4 * std::pow(mean, 2 - p));
    };
    const std::vector<Coefficient>& terms = fit.report.coefficients;
    EXPECT_NEAR(terms[0].estimate, std::log(2), 1e-9);
    EXPECT_NEAR(terms[1].estimate, std::log(3), 1e-9);
    EXPECT_NEAR(terms[0].std_error.value_or(0), std::sqrt(variance(2)), 1e-8);
    EXPECT_NEAR(terms[1].std_error.value_or(0), std::sqrt(variance(2) + variance(6)), 1e-8);
    EXPECT_NEAR(PredictAll(*fit.model, TwoGroups()).back(), 6, 1e-8);
  }
}

// At the minimum, the mean of (prediction - target) prediction^(1 - power) x balances the penalty.
TEST(Glm, MeetsTheConditionsForAPenalizedMinimum) {
  for (const bool sparse : {false, true}) {
    Random random(1);
    Problem problem;
    for (int j = 0; j < 6; ++j) {
      std::vector<double> values(500);
      for (double& value : values) value = static_cast<double>(random.Below(3));
      problem.Add({.name = fmt::format("x{}", j), .kind = FeatureKind::kCount, .sparse = sparse},
                  values);
    }
    problem.Compress();
    for (size_t row = 0; row < 500; ++row)
      problem.targets.push_back(40 *
                                std::exp(0.5 * problem.columns[0][row] -
                                         0.2 * problem.columns[1][row] + 0.3 * random.Normal()));
    for (const double l1_ratio : {0.0, 0.5}) {
      constexpr double kAlpha = 0.6;
      FITD_ASSERT_OK_AND_ASSIGN(
          const FitResult fit,
          FitLearner("glm", problem,
                     {{"family", "tweedie"}, {"alpha", kAlpha}, {"l1_ratio", l1_ratio}}));
      const std::vector<double> means = PredictAll(*fit.model, problem);
      for (size_t j = 0; j < 6; ++j) {
        const double slope = fit.report.coefficients[j + 1].estimate;
        double gradient = kAlpha * (1 - l1_ratio) * slope;
        for (size_t row = 0; row < 500; ++row)
          gradient += (means[row] - problem.targets[row]) / std::sqrt(means[row]) *
                      problem.columns[j][row] / 500;
        EXPECT_EQ(slope == 0, l1_ratio > 0 && j > 1) << j;
        EXPECT_NEAR(gradient, slope == 0 ? 0 : -std::copysign(kAlpha * l1_ratio, slope),
                    slope == 0 ? kAlpha * l1_ratio : 1e-4);
      }
    }
  }
}

TEST(LogLink, DefaultsGiveTheSameModelInAnyUnits) {
  for (const auto& [learner, name] :
       {std::pair("glm", "family"), {"gradient_boosting", "objective"}}) {
    Problem problem = TwoGroups();
    const auto last = [&, own = learner, key = name] {
      return PredictAll(*FitLearner(own, problem, {{key, "tweedie"}}).value().model, problem)
          .back();
    };
    const double plain = last();
    for (double& target : problem.targets) target *= 1e9;
    EXPECT_NEAR(last() / 1e9, plain, 1e-6);
    EXPECT_GT(plain, 5);
  }
}

TEST(Glm, WarnsOfOverdispersionAndRefusesWhatTheFamilyCannotGive) {
  Problem problem = TwoGroups();
  for (double& target : problem.targets) target *= 100;
  EXPECT_THAT(Reasons(FitLearner("glm", problem, {{"alpha", 0.0}})->report),
              testing::ElementsAre("OVERDISPERSION"));
  problem.targets[2] = 0;
  EXPECT_TRUE(Refused(FitLearner("glm", problem, {{"family", "gamma"}}), reason::kMalformedValue,
                      {"row 3"}));
  problem.targets.assign(8, 0);
  EXPECT_TRUE(Refused(FitLearner("glm", problem), reason::kUnsuitableData, {"above 0"}));
}

}  // namespace
}  // namespace fitd
