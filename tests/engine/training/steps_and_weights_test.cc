#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

void SetParam(v1::Spec& spec, const std::string& name, const ParamValue& value) {
  (*spec.mutable_params())[name] = ToValue(value);
}

std::vector<double> Estimates(const v1::ModelVersion& record) {
  std::vector<double> estimates;
  for (const v1::Coefficient& term : record.coefficients()) estimates.push_back(term.estimate());
  return estimates;
}

// y = 1 + 2x - 3z + 5 [b] + x^2 / 2 + 4xz, exactly.
std::string SurfaceCsv() {
  std::string csv = "x,z,c,y\n";
  Random random(0);
  for (int row = 0; row < 40; ++row) {
    const auto x = static_cast<double>(10 + random.Below(20));
    const auto z = static_cast<double>(random.Below(9));
    csv += fmt::format("{},{},{},{}\n", x, z, "abc"[row % 3],
                       1 + 2 * x - 3 * z + 5 * (row % 3 == 1) + x * x / 2 + 4 * x * z);
  }
  return csv;
}

TEST(PolynomialStep, NamesItsTermsAndReportsThemInTheColumnsOwnUnits) {
  v1::Spec spec = MakeSpec("y", "linear_regression");
  spec.add_steps()->set_name("polynomial");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(SurfaceCsv(), spec));
  Strings terms;
  for (const v1::Coefficient& term : trained.record.coefficients()) terms.push_back(term.term());
  EXPECT_THAT(terms, ElementsAre("intercept", "x", "z", "c=b", "c=c", "x^2", "x*z", "x*c=b",
                                 "x*c=c", "z^2", "z*c=b", "z*c=c"));
  EXPECT_THAT(
      Estimates(trained.record),
      Pointwise(DoubleNear(1e-9), std::vector<double>{1, 2, -3, 5, 0, 0.5, 4, 0, 0, 0, 0, 0}));

  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel loaded, ReadModelFile(BytesOf(trained)));
  FITD_ASSERT_OK_AND_ASSIGN(const auto prediction,
                            PredictOn(loaded.pipeline, FileData("x,z,c\n100,2,b\n")));
  EXPECT_NEAR(prediction.table().columns(0).numbers(0), 1 + 200 - 6 + 5 + 5000 + 800, 1e-7);
}

TEST(PolynomialStep, SharesImportanceAmongItsFactorsAndRefusesAnExplosion) {
  v1::Spec spec = MakeSpec("y");
  spec.add_steps()->set_name("polynomial");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(SurfaceCsv(), spec));
  double total = 0;
  for (const v1::InputColumn& input : trained.record.inputs()) total += input.importance();
  EXPECT_NEAR(total, 1, 1e-12);

  (*spec.mutable_steps(0)->mutable_options())["degree"] = ToValue(10.0);
  SetOptions(spec, "*", {{"degree", 10.0}});
  EXPECT_TRUE(Refused(TrainOn(SurfaceCsv(), spec), reason::kLimitExceeded, {"kernel=poly"}));
  spec.mutable_steps(0)->set_name("polynomal");
  EXPECT_TRUE(Refused(TrainOn(SurfaceCsv(), spec), reason::kInvalidRequest, {"\"polynomial\""}));
}

// NIST's Wampler1: y = 1 + x + ... + x^5, for x from 0 to 20.
TEST(Degree, RecoversTheCertifiedCoefficientsOfRawPowers) {
  std::string csv = "x,y\n";
  for (int x = 0; x <= 20; ++x) {
    csv += fmt::format("{},{}\n", x, 1 + x * (1 + x * (1 + x * (1 + x * (1 + x)))));
  }
  v1::Spec spec = MakeSpec("y", "linear_regression");
  SetOptions(spec, "x", {{"degree", 5.0}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(csv, spec));
  EXPECT_THAT(Estimates(trained.record), Pointwise(DoubleNear(1e-8), std::vector<double>(6, 1)));
  EXPECT_EQ(trained.record.coefficients(5).term(), "x^5");
}

TEST(ClassWeight, MultipliesRowWeightsAndLeavesTheBaselineAlone) {
  const std::string csv = "x,w,y\n1,1,no\n2,2,no\n3,3,no\n4,2,yes\n";
  v1::Spec spec = MakeSpec("y", "baseline");
  spec.set_weight_column("w");
  const auto chance_of_yes = [&](const ParamValue& class_weight) {
    SetParam(spec, "class_weight", class_weight);
    const TrainedModel trained = TrainOn(csv, spec).value();
    EXPECT_THAT(trained.pipeline.baseline, ElementsAre(0.75, 0.25));
    return PredictOn(trained.pipeline, FileData(csv), {v1::OUTPUT_PROBABILITIES})
        ->table()
        .columns(1)
        .numbers(0);
  };
  EXPECT_DOUBLE_EQ(chance_of_yes("balanced"), 0.5);
  EXPECT_DOUBLE_EQ(chance_of_yes(NamedNumbers{{"yes", 9}}), 0.75);

  SetParam(spec, "class_weight", NamedNumbers{{"yess", 9}});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"\"yes\""}));
  SetParam(spec, "class_weight", NamedNumbers{{"yes", -1}});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"above 0"}));
  SetParam(spec, "class_weight", "balanced");
  spec.set_targets(0, "x");
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"classification"}));
}

TEST(RankingModel, IsScoredWithoutProbabilitiesAndRefusesToGiveThem) {
  const std::string csv = SampleCsv(200);
  v1::Spec spec = MakeSpec("flag", "indicator_regression");
  spec.add_features("x");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(csv, spec, 0.3));
  const v1::Evaluation& holdout = trained.record.holdout();
  EXPECT_GT(holdout.metrics().at("roc_auc"), 0.8);
  EXPECT_FALSE(holdout.metrics().contains("log_loss"));
  EXPECT_TRUE(holdout.undefined_metrics().contains("log_loss"));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel loaded, ReadModelFile(BytesOf(trained)));
  for (const int output : {v1::OUTPUT_PROBABILITIES, v1::OUTPUT_COMPONENTS}) {
    EXPECT_TRUE(
        Refused(PredictOn(loaded.pipeline, FileData(csv), {output}), reason::kInvalidRequest));
  }
}

TEST(Distribution, IsForNaiveBayesAloneAndNeedsCounts) {
  const std::string csv = "a,b,y\n3,0,p\n1,0,p\n0,2,q\n";
  v1::Spec spec = MakeSpec("y", "naive_bayes");
  SetOptions(spec, "*", {{"distribution", "multinomial"}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(csv, spec));
  const double p = 2 * (5.0 / 6) * (1.0 / 6);
  const double q = (1.0 / 4) * (3.0 / 4);
  EXPECT_NEAR(PredictOn(trained.pipeline, FileData("a,b\n1,1\n"), {v1::OUTPUT_PROBABILITIES})
                  ->table()
                  .columns(0)
                  .numbers(0),
              p / (p + q), 1e-14);
  EXPECT_TRUE(Refused(TrainOn(csv + "-1,0,q\n", spec), reason::kUnsuitableData, {"\"a\"", "-1"}));
  spec.set_learner("lda");
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"naive_bayes"}));
}

}  // namespace
}  // namespace fitd
