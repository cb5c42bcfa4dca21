// The evidence about a model: further metrics, adaptive intervals, refits and inspection.
#include <cmath>

#include "engine/evaluation/tasks/supervised.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using Values = std::vector<double>;

TEST(Metrics, OfRatiosHaveTheirClosedForms) {
  const OutputSpec spec{Task::kRegression, {"y"}};
  const auto found = Measure(spec, {.targets = {{1, 4}}}, Values{4, 1}, Values{2}).metrics();
  EXPECT_NEAR(found.at("mape"), (3 + 0.75) / 2, 1e-12);
  EXPECT_NEAR(found.at("rmsle"), std::log(2.5), 1e-12);
  EXPECT_NEAR(found.at("poisson_deviance"), 3 * std::log(4), 1e-12);
  EXPECT_NEAR(found.at("gamma_deviance"), 0.25 + 4 - 2, 1e-12);
  // For the power 1.5 it is 4 (sqrt(y) - sqrt(m))^2 / sqrt(m).
  EXPECT_NEAR(found.at("tweedie_deviance"), (2.0 + 4) / 2, 1e-12);
  const auto undefined =
      Measure(spec, {.targets = {{0, 4}}}, Values{1, -1}, Values{2}).undefined_metrics();
  EXPECT_EQ(undefined.at("gamma_deviance"), "a target is 0");
  EXPECT_EQ(undefined.at("poisson_deviance"), "a prediction is not above 0");
}

TEST(Metrics, OfARareClass) {
  fitd::Labels labels{SpillVector<int32_t>(20)};
  labels.classes[0] = labels.classes[2] = labels.classes[19] = 1;
  Values scores = {0.05, 0.95, 0.35, 0.65, 0.35, 0.65};
  while (scores.size() < 40) scores.insert(scores.end(), {0.95, 0.05});
  const v1::Evaluation found = Measure({Task::kClassification, {"y"}, {"no", "yes"}, 1}, labels,
                                       scores, Values{0.85, 0.15}, {}, Depth::kFull);
  EXPECT_EQ(found.main_metric(), "pr_auc");
  EXPECT_LT(found.intervals().at("pr_auc").lower(), found.metrics().at("pr_auc"));
  EXPECT_NEAR(found.metrics().at("mcc"), (2 * 16 - 1 * 1) / (3.0 * 17), 1e-12);
  EXPECT_NEAR(found.metrics().at("calibration_error"), (0.05 + 0.3 + 0.15) / 20, 1e-12);
  EXPECT_NEAR(found.metrics().at("precision_top_5"), 1, 1e-12);
  // The second row of the top two is one of a tie, of which half are positive.
  EXPECT_NEAR(found.metrics().at("lift_top_10"), 0.75 / 0.15, 1e-12);
  EXPECT_NEAR(found.baseline().at("lift_top_10"), 1, 1e-12);
}

// Over many tables, the mean coverage is the promised one, and it is near that at every price.
TEST(Intervals, AdaptToTheRowAndKeepTheirGuarantee) {
  const std::string later = PolicyCsv(3000, 99);
  const Values prices = CsvNumbers(later, "price");
  const Values a = CsvNumbers(later, "a");
  for (const auto& [rows, more] : {std::pair(600, ""),
                                   {2500, "refit: true"},
                                   {600, "target_transform: TARGET_TRANSFORM_LOG"}}) {
    Values covered(3);
    Values counts(3);
    for (uint64_t seed = 0; seed < 12; ++seed) {
      const TrainedModel model = TrainAndReload(
          PolicyCsv(rows, seed), PolicySpec("price", "", more, {{"n_estimators", 80.0}}), 0.2);
      const auto served = PredictOn(model.pipeline, FileData(later), {}, 0.9).value();
      const Values lower = NumbersOf(served, "lower");
      const Values upper = NumbersOf(served, "upper");
      ASSERT_GE(std::ranges::min(lower), 0);
      for (size_t row = 0; row < prices.size(); ++row) {
        const size_t part = a[row] < -0.85 ? 0 : a[row] < 0.85 ? 1 : 2;
        covered[part] += lower[row] <= prices[row] && prices[row] <= upper[row] ? 1 : 0;
        ++counts[part];
      }
    }
    EXPECT_NEAR((covered[0] + covered[1] + covered[2]) / (12 * 3000), 0.9, 0.02) << more;
    for (size_t part = 0; part < 3; ++part)
      EXPECT_NEAR(covered[part] / counts[part], 0.9, 0.05) << more << part;
  }
}

TEST(Refit, StoresTheModelOfAllRowsWithTheScoresOfTheFitBefore) {
  const std::string csv = PolicyCsv(500);
  const v1::Spec spec = PolicySpec("price", "ridge", "splitting { time_column: 'day' }");
  v1::Spec refitting = spec;
  refitting.set_refit(true);
  const TrainedModel refitted = TrainAndReload(csv, refitting, 0.2);
  const TrainedModel scored = TrainAndReload(csv, spec, 0.2);
  EXPECT_EQ(SerializeInOrder(refitted.record.holdout()), SerializeInOrder(scored.record.holdout()));
  EXPECT_EQ(refitted.pipeline.held_out_errors.sorted, scored.pipeline.held_out_errors.sorted);
  EXPECT_EQ(refitted.record.provenance().training_rows(), 500);
  EXPECT_EQ(refitted.record.provenance().rows_before_refit(), 400);
  EXPECT_EQ(refitted.record.coefficients(1).estimate(),
            TrainAndReload(csv, spec).record.coefficients(1).estimate());

  const v1::TimeCurve& curve = refitted.record.holdout().over_time();
  const Values prices = CsvNumbers(csv, "price");
  ASSERT_EQ(curve.periods_size(), 20);
  EXPECT_EQ(curve.periods(0).start(), "400");
  EXPECT_NEAR(curve.periods(0).actual(), Mean::Of(std::span(prices).subspan(400, 5)).value, 1e-9);
}

TEST(Inspection, AgreesWithPlainPredictionsInAnyBatches) {
  const TrainedModel model =
      TrainAndReload(PolicyCsv(400), PolicySpec("price", "linear_regression"));
  const std::string later = PolicyCsv(900, 1);
  v1::InspectionOptions options;
  for (const char* column : {"region", "years"}) options.add_segment_columns(column);
  options.add_partial_dependence("a");
  options.set_shap_summary(true);
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation found,
                            EvaluateCsv(model.pipeline, later, options));
  EXPECT_EQ(SerializeInOrder(*EvaluateCsv(model.pipeline, later, options, 77)),
            SerializeInOrder(found));

  const Values prices = CsvNumbers(later, "price");
  const Values predicted = NumbersOf(*PredictOn(model.pipeline, FileData(later)), "prediction");
  double north = 0;
  for (size_t row = 0; row < 900; row += 3) north += std::abs(predicted[row] - prices[row]) / 300;
  ASSERT_EQ(found.segments_size(), 2 + 10);
  EXPECT_EQ(found.segments(1).value(), "north");
  EXPECT_NEAR(found.segments(1).metrics().at("mae"), north, 1e-9);
  EXPECT_NEAR(found.segments(5).rows(), 90, 5);

  const double slope = model.record.coefficients(1).estimate();
  const Values a = CsvNumbers(later, "a");
  for (const v1::DependencePoint& point : found.partial_dependence(0).points())
    EXPECT_NEAR(point.mean(),
                Mean::Of(predicted).value + slope * (std::stod(point.value()) - Mean::Of(a).value),
                1e-6);
  // The mean size of a standard normal number is 0.8.
  EXPECT_EQ(found.shap_summary().columns(0).column(), "a");
  EXPECT_NEAR(found.shap_summary().columns(0).mean_absolute() / slope, 0.8, 0.05);

  options.add_partial_dependence("years");
  EXPECT_TRUE(
      Refused(EvaluateCsv(model.pipeline, later, options), reason::kUnknownColumn, {"\"years\""}));
}

TEST(Inspection, FindsTheSegmentWithTheLargestErrorsAndNoneInNoise) {
  const auto table = [](double noise_in_east, size_t rows) {
    Random random(rows);
    std::string csv = "x,side,y\n";
    for (size_t row = 0; row < rows; ++row) {
      const double x = random.Normal();
      const bool is_east = row % 7 == 0;
      csv += fmt::format("{:.4f},{},{:.4f}\n", x, is_east ? "east" : "west",
                         x + (is_east ? noise_in_east : 1) * random.Normal());
    }
    return csv;
  };
  const TrainedModel model = TrainAndReload(table(1, 500), MakeSpec("y", "ridge"));
  EXPECT_THAT(EvaluateCsv(model.pipeline, table(1, 3000))->worst_segments(), testing::IsEmpty());
  // So many rows are sampled.
  const std::string many = table(2, 45'000);
  const v1::Evaluation found = EvaluateCsv(model.pipeline, many, {}, 7000).value();
  ASSERT_EQ(found.worst_segments_size(), 1);
  EXPECT_EQ(found.worst_segments(0).value(), "east");
  EXPECT_NEAR(found.worst_segments(0).metrics().at("rmse"), 2, 0.15);
  EXPECT_EQ(found.worst_segments(0).rows(),
            EvaluateCsv(model.pipeline, many)->worst_segments(0).rows());
}

}  // namespace
}  // namespace fitd
