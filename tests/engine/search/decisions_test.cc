// Calibration, and thresholds for a precision or a recall.
#include <cmath>
#include <numeric>

#include "engine/search/calibration.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

TEST(Calibration, UndoesAKnownDistortion) {
  for (const size_t classes : {2, 3}) {
    Random random(classes);
    std::vector<double> truth;
    std::vector<double> distorted;
    std::vector<int32_t> labels;
    for (int row = 0; row < 20'000; ++row) {
      std::vector<double> p(classes);
      for (double& value : p) value = std::exp(1.5 * random.Normal());
      const double total = std::reduce(p.begin(), p.end());
      double draw = random.Uniform();
      double distorted_total = 0;
      for (size_t k = 0; k < classes; ++k) {
        truth.push_back(p[k] / total);
        if (draw >= 0 && ((draw -= truth.back()) < 0 || k + 1 == classes))
          labels.push_back(static_cast<int32_t>(k));
        distorted_total +=
            distorted.emplace_back(std::pow(truth.back(), 3) * static_cast<double>(1 + 4 * k));
      }
      for (double& value : std::span(distorted).last(classes)) value /= distorted_total;
    }
    FitCalibrator(Predictions::Of(distorted, classes), labels,
                  std::vector<double>(labels.size(), 1))
        .Apply(distorted);
    EXPECT_THAT(distorted, testing::Pointwise(testing::DoubleNear(0.02), truth));
  }
}

TEST(Calibration, GivesTrueProbabilitiesThatExplanationsAddUpTo) {
  const std::string later = PolicyCsv(6000, 1);
  for (const v1::Spec& spec :
       {PolicySpec("rare", "logistic_regression", "decision { calibrate: true }",
                   {{"class_weight", "balanced"}}),
        PolicySpec("rare", "knn", "decision { calibrate: true }"),
        PolicySpec("rare", "indicator_regression", "decision { calibrate: true }")}) {
    SCOPED_TRACE(spec.learner());
    const TrainedModel model = TrainAndReload(PolicyCsv(3000), spec);
    const v1::Evaluation found = EvaluateCsv(model.pipeline, later).value();
    EXPECT_LT(found.metrics().at("calibration_error"), 0.025);
    EXPECT_LT(found.metrics().at("log_loss"), found.baseline().at("log_loss"));

    const auto served = PredictOn(model.pipeline, FileData(PolicyCsv(1, 2)),
                                  {v1::OUTPUT_PROBABILITIES, v1::OUTPUT_EXPLANATION})
                            .value();
    double sum = 0;
    for (int i = 2; i < served.table().columns_size(); ++i)
      sum += served.table().columns(i).numbers(0);
    const std::string& unit = served.explanation().unit();
    if (unit == "rank_score") {
      EXPECT_THAT(served.explanation().subject(), testing::EndsWith("uncalibrated"));
    } else {
      EXPECT_NEAR(unit == "log_odds" ? 1 / (1 + std::exp(-sum)) : sum,
                  NumbersOf(served, "probability_yes")[0], 1e-6);
    }
  }
}

TEST(Decisions, DoNotDependOnTheHoldout) {
  const v1::Spec spec =
      PolicySpec("rare", "lda",
                 "splitting { time_column: 'day' } decision { calibrate: true min_recall: 0.7 }");
  const TrainedModel with_holdout = TrainAndReload(PolicyCsv(1000), spec, 0.2);
  EXPECT_EQ(with_holdout.record.threshold(),
            TrainAndReload(PolicyCsv(800), spec).record.threshold());
}

TEST(Decisions, ReachThePrecisionOrRecallOnNewRows) {
  const auto metrics = [](const std::string& decision) {
    const TrainedModel model = TrainAndReload(
        PolicyCsv(8000), PolicySpec("rare", "logistic_regression", "decision {" + decision + "}"));
    return EvaluateCsv(model.pipeline, PolicyCsv(20'000, 1))->metrics();
  };
  EXPECT_NEAR(metrics("min_precision: 0.4").at("precision"), 0.4, 0.04);
  EXPECT_NEAR(metrics("min_recall: 0.8").at("recall"), 0.8, 0.04);
  EXPECT_TRUE(Refused(
      TrainOn(PolicyCsv(2000), PolicySpec("rare", "lda", "decision { min_precision: 0.99 }")),
      reason::kUnsuitableData, {"min_precision=0.99", "highest"}));
  EXPECT_TRUE(
      Refused(TrainOn(PolicyCsv(50),
                      PolicySpec("rare", "lda", "decision { min_precision: 0.5 min_recall: 0.5 }")),
              reason::kInvalidRequest, {"only one"}));
  EXPECT_TRUE(
      Refused(TrainOn(PolicyCsv(50), PolicySpec("price", "", "decision { calibrate: true }")),
              reason::kInvalidRequest, {"calibrate"}));
}

}  // namespace
}  // namespace fitd
