#include "engine/evaluation/tasks/supervised.h"

#include <map>

#include "engine/evaluation/metrics/decision.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using Numbers = std::vector<double>;

v1::Evaluation MeasureTwoFully(const std::vector<int32_t>& classes, const Numbers& probabilities) {
  Numbers scores;
  for (const double probability : probabilities)
    scores.insert(scores.end(), {1 - probability, probability});
  return Measure({Task::kClassification, {"y"}, {"no", "yes"}, 1},
                 {{classes.begin(), classes.end()}}, scores, Numbers{0.5, 0.5}, {}, Depth::kFull);
}

TEST(Curves, OfFourRows) {
  const v1::ClassScores scores = MeasureTwoFully({0, 0, 1, 1}, {0.1, 0.4, 0.35, 0.8}).classes(1);
  EXPECT_THAT(scores.curve().thresholds(), ElementsAre(0.8, 0.4, 0.35, 0.1));
  EXPECT_THAT(scores.curve().recall(), ElementsAre(0.5, 0.5, 1, 1));
  EXPECT_THAT(scores.curve().false_positive_rate(), ElementsAre(0, 0.5, 0.5, 1));
  EXPECT_THAT(scores.curve().precision(), ElementsAre(1, 0.5, 2.0 / 3, 0.5));
  EXPECT_THAT(scores.calibration().actual(), ElementsAre(0, 1, 0, 1));
}

// Newcombe (1998), "Two-sided confidence intervals for the single proportion", table II.
TEST(Intervals, AShareHasWilsonsPublishedInterval) {
  std::vector<int32_t> classes(263);
  std::fill_n(classes.begin(), 81, 1);
  const v1::Interval interval =
      MeasureTwoFully(classes, Numbers(263, 0.9)).intervals().at("accuracy");
  EXPECT_NEAR(interval.lower(), 0.2553, 5e-5);
  EXPECT_NEAR(interval.upper(), 0.3662, 5e-5);
}

TEST(Intervals, HoldTheTruthAboutNineteenTimesInTwenty) {
  Random random(5);
  const auto draw = [&](size_t rows) {
    std::vector<int32_t> classes;
    Numbers probabilities;
    Numbers actual;
    for (size_t row = 0; row < rows; ++row) {
      probabilities.push_back(0.02 + 0.96 * random.Uniform());
      classes.push_back(random.Uniform() < probabilities.back() ? 1 : 0);
      actual.push_back(probabilities.back() + 0.2 * random.Normal());
    }
    v1::Evaluation both = MeasureTwoFully(classes, probabilities);
    both.MergeFrom(Measure({Task::kRegression, {"y"}},
                           {.targets = {{actual.begin(), actual.end()}}}, probabilities,
                           Numbers{0.5}, {}, Depth::kFull));
    return both;
  };
  const v1::Evaluation ground_truth = draw(200'000);
  EXPECT_LE(ground_truth.classes(1).curve().recall_size(), 200);
  std::map<std::string, int> hits;
  for (int trial = 0; trial < 500; ++trial) {
    const v1::Evaluation sample = draw(200);
    for (const auto& [name, interval] : sample.intervals()) {
      hits[name] += interval.lower() <= ground_truth.metrics().at(name) &&
                            ground_truth.metrics().at(name) <= interval.upper()
                        ? 1
                        : 0;
    }
  }
  EXPECT_EQ(hits.size(), 14U);
  for (const auto& [name, count] : hits) EXPECT_NEAR(count, 475, 17) << name;
}

TEST(Threshold, NoOtherCostsLess) {
  Random random(1);
  for (int trial = 0; trial < 200; ++trial) {
    Numbers lists[2];
    for (int row = 0; row < 12; ++row)
      lists[random.Below(2)].push_back(static_cast<double>(random.Below(6)) / 5);
    const Costs costs{random.Uniform(), random.Uniform()};
    const auto cost_at = [&](double threshold) {
      double cost = 0;
      for (const double probability : lists[0])
        cost += probability < threshold ? costs.false_negative : 0;
      for (const double probability : lists[1])
        cost += probability < threshold ? 0 : costs.false_positive;
      return cost;
    };
    const double least = cost_at(CheapestThreshold(
        {{lists[0].begin(), lists[0].end()}, {lists[1].begin(), lists[1].end()}}, costs));
    for (int tenth = 0; tenth <= 10; ++tenth) EXPECT_LE(least, cost_at(tenth / 10.0) + 1e-12);
  }
}

TEST(Threshold, ChosenFromCostsItIsStoredAndServed) {
  const std::string csv = PlainCsv(1500);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained,
                            TrainOn(csv,
                                    SampleSpec("flag", "logistic_regression",
                                               "features: 'a' decision { false_negative_cost: 9 }"),
                                    0.2));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, ReadModelFile(BytesOf(trained)));
  EXPECT_NEAR(model.record.threshold(), 0.1, 0.08);
  EXPECT_EQ(model.record.holdout().threshold(), model.record.threshold());
  FITD_ASSERT_OK_AND_ASSIGN(
      const v1::PredictResponse response,
      PredictOn(model.pipeline, FileData(csv), {v1::OUTPUT_PREDICTION, v1::OUTPUT_PROBABILITIES}));
  for (int row = 0; row < 1500; ++row) {
    ASSERT_EQ(response.table().columns(0).strings(row) == "yes",
              response.table().columns(2).numbers(row) >= model.record.threshold());
  }
  EXPECT_TRUE(Refused(TrainOn(csv, PlainSpec("y", "ridge", "decision { threshold: 0.2 }")),
                      reason::kInvalidRequest, {"two classes"}));
}

}  // namespace
}  // namespace fitd
