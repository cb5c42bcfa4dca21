// Log targets, exposures, deviances and monotonic constraints, from the spec to the prediction.
#include <cmath>

#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

constexpr char kLogTarget[] = "target_transform: TARGET_TRANSFORM_LOG ";
constexpr char kYears[] = "exposure_column: 'years' ";

std::vector<double> PredictionsFor(const TrainedModel& model, const std::string& csv) {
  return NumbersOf(PredictOn(model.pipeline, FileData(csv)).value(), "prediction");
}

TEST(LogTarget, IsTheExponentialOfAFitToTheLogarithm) {
  const std::string csv = "x,y\n0,2\n1,6\n2,18\n3,54\n";
  v1::Spec spec = SampleSpec("y", "linear_regression", std::string("features: 'x' ") + kLogTarget);
  const TrainedModel model = TrainAndReload(csv, spec);
  EXPECT_NEAR(PredictionsFor(model, "x\n4\n")[0], 162, 1e-9);
  EXPECT_NEAR(model.pipeline.baseline[0], std::sqrt(108), 1e-9);
  // Leave-one-out takes a shortcut, and folds do not.
  for (const bool singly : {true, false}) {
    singly ? spec.mutable_splitting()->set_leave_one_out(true)
           : spec.mutable_splitting()->set_folds(2);
    EXPECT_NEAR(CrossValidateOn(csv, spec).value().metrics().at("mae"), 0, 1e-8);
    spec.clear_splitting();
  }
}

TEST(Exposure, MultipliesARateThatIsFittedAsWithAnOffset) {
  const std::string csv = "kind,years,claims\na,1,1\na,3,0\nb,2,3\nb,0.5,2\n";
  v1::Spec spec = SampleSpec("claims", "glm", std::string("features: 'kind' ") + kYears);
  SetParams(spec, {{"alpha", 0.0}});
  const TrainedModel model = TrainAndReload(csv, spec);
  EXPECT_THAT(PredictionsFor(model, "kind,years\na,8\nb,3\n"),
              testing::Pointwise(testing::DoubleNear(1e-8), {2.0, 6.0}));
  EXPECT_NEAR(model.record.coefficients(1).std_error(), std::sqrt(1 + 1.0 / 5), 1e-8);
  // The baseline has the overall rate of 6 in 6.5 years.
  EXPECT_NEAR(EvaluateCsv(model.pipeline, "kind,years,claims\na,13,2\n")->baseline().at("mae"), 10,
              1e-9);
  EXPECT_TRUE(Refused(PredictOn(model.pipeline, FileData("kind,years\na,1\nb,0\n")),
                      reason::kMalformedValue, {"row 2", "\"years\""}));
}

TEST(Exposure, WorksThroughSearchAndAutoMl) {
  const std::string later = PolicyCsv(4000, 1);
  const double truth =
      EvaluateCsv(TrainAndReload(later, PolicySpec("claims", "glm", kYears)).pipeline, later)
          ->metrics()
          .at("poisson_deviance");
  for (const v1::Spec& spec :
       {PolicySpec("claims", "auto", std::string(kYears) + "search { trials: 3 }"),
        PolicySpec("claims", "gradient_boosting",
                   std::string(kYears) +
                       "search { space { key: 'n_estimators' low: 10 high: 200 } trials: 4 }",
                   {{"objective", "poisson"}, {"num_leaves", 4.0}})}) {
    const TrainedModel model = TrainAndReload(PolicyCsv(3000), spec, 0.2);
    EXPECT_EQ(model.record.search().metric(), "poisson_deviance");
    EXPECT_NEAR(model.record.search().score(), truth, 0.1);
    EXPECT_EQ(model.record.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
    EXPECT_LT(EvaluateCsv(model.pipeline, later)->metrics().at("poisson_deviance"), 1.05 * truth);
  }
}

TEST(TargetScale, ExplanationsAddUpToWhatTheySay) {
  const std::string rows = PolicyCsv(5, 1);
  for (const v1::Spec& spec :
       {PolicySpec("claims", "glm", kYears), PolicySpec("claims", "random_forest", kYears),
        PolicySpec("claims", "gradient_boosting", kYears, {{"objective", "tweedie"}}),
        PolicySpec("price", "ridge", kLogTarget), PolicySpec("price", "knn", kLogTarget)}) {
    const auto served = PredictOn(TrainAndReload(PolicyCsv(300), spec).pipeline, FileData(rows),
                                  {v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION})
                            .value();
    for (int row = 0; row < 5; ++row) {
      double sum = 0;
      for (int i = 1; i < served.table().columns_size(); ++i)
        sum += served.table().columns(i).numbers(row);
      const double predicted = NumbersOf(served, "prediction")[row];
      EXPECT_NEAR(
          sum, served.explanation().unit() == "log_target" ? std::log(predicted) : predicted, 1e-5)
          << spec.learner();
    }
  }
}

TEST(TargetScale, RefusalsNameTheRowOrTheOption) {
  // Held-out rows are checked too.
  const auto refusal = [](const std::string& row, const v1::Spec& spec) {
    return TrainOn(PolicyCsv(50) + row + "\n", spec, 0.9);
  };
  EXPECT_TRUE(Refused(refusal("0,0,1,north,1,-1,5,no", PolicySpec("claims", "glm")),
                      reason::kMalformedValue, {"row 51", "0 or more"}));
  EXPECT_TRUE(Refused(
      refusal("0,0,1,north,1,1,0,no", PolicySpec("price", "", "", {{"objective", "gamma"}})),
      reason::kMalformedValue, {"row 51", "above 0"}));
  EXPECT_TRUE(Refused(refusal("0,0,1,north,1,1,0,no", PolicySpec("price", "", kLogTarget)),
                      reason::kMalformedValue, {"row 51", "spec.target_transform"}));
  EXPECT_TRUE(Refused(refusal("0,0,,north,1,1,1,no", PolicySpec("claims", "", kYears)),
                      reason::kMalformedValue, {"row 51", "exposure"}));
  EXPECT_TRUE(Refused(refusal("", PolicySpec("rare", "", kLogTarget)), reason::kInvalidRequest,
                      {"regression"}));
  EXPECT_TRUE(Refused(refusal("", PolicySpec("price", "glm", kLogTarget)), reason::kInvalidRequest,
                      {"log link"}));
}

TEST(Monotonic, HoldsForEveryRowUnderEveryObjective) {
  std::string grid = "a,b,region\n";
  for (int row = 0; row < 40 * 25; ++row)
    grid += fmt::format("{},{},{}\n", std::floor(row / 40.0) / 4 - 3, row % 40 / 6.0 - 3,
                        row / 40 % 2 == 0 ? "north" : "south");
  std::vector<v1::Spec> specs = {PolicySpec("rare", ""),
                                 PolicySpec("rare", "", "positive_label: 'no'"),
                                 PolicySpec("price", "auto", "search { trials: 3 }")};
  for (const char* objective : {"regression", "quantile", "huber", "gamma"})
    specs.push_back(
        PolicySpec("price", "", "", {{"objective", objective}, {"n_estimators", 60.0}}));
  for (v1::Spec& spec : specs) {
    // Neither target depends on b, so all of its effect is noise, in both directions.
    SetOptions(spec, "b", {{"monotonic", "decreasing"}});
    const TrainedModel model = TrainAndReload(PolicyCsv(1500), spec);
    const OutputSpec& output = model.pipeline.output_spec;
    const auto served =
        PredictOn(model.pipeline, FileData(grid),
                  {output.classifies() ? v1::OUTPUT_PROBABILITIES : v1::OUTPUT_PREDICTION})
            .value();
    const auto& values = served.table().columns(std::max(output.positive, 0)).numbers();
    for (int row = 0; row < values.size(); ++row) {
      if (row % 40 == 0) continue;
      ASSERT_LE(values[row], values[row - 1]) << spec.ShortDebugString();
    }
    EXPECT_NE(values[0], values[values.size() - 40]);
  }
}

TEST(Monotonic, IsRefusedWhereItCouldNotHold) {
  const auto train = [](v1::Spec spec, const std::string& column, const ParamMap& others = {}) {
    SetOptions(spec, column, {{"monotonic", "increasing"}});
    SetOptions(spec, "b", others);
    return TrainOn(PolicyCsv(50), spec);
  };
  EXPECT_TRUE(
      Refused(train(PolicySpec("price", ""), "region"), reason::kUnknownParameter, {"monotonic"}));
  EXPECT_TRUE(Refused(train(PolicySpec("price", "ridge"), "a"), reason::kInvalidParameter,
                      {"gradient_boosting"}));
  EXPECT_TRUE(Refused(train(PolicySpec("price", ""), "a", {{"impute", "regression"}}),
                      reason::kInvalidParameter, {"impute=regression"}));
  EXPECT_TRUE(Refused(train(PolicySpec("price", ""), "b", {{"bins", 4.0}}),
                      reason::kInvalidParameter, {"bins"}));
  EXPECT_TRUE(Refused(train(PolicySpec("claims", "", "task: TASK_CLASSIFICATION"), "a"),
                      reason::kInvalidParameter, {"two classes"}));
}

}  // namespace
}  // namespace fitd
