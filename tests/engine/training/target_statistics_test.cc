// Crosses, character n-grams and the step arithmetic: the features that are learned from the
// target.
#include "engine/evaluation/cross_validation/fold_fitter.h"
#include "engine/features/target_statistics/cross_fitting.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;

Strings FeatureNamesOf(const Pipeline& pipeline) {
  Strings names;
  for (const FeatureInfo& feature : pipeline.graph.features()) names.push_back(feature.name);
  return names;
}

TEST(CrossFitting, GivesEachRowThePlainShrunkMeanOfTheOtherFolds) {
  Random random(1);
  std::vector<int32_t> ids;
  std::vector<double> target;
  std::vector<double> weights;
  for (int row = 0; row < 200; ++row) {
    ids.push_back(static_cast<int32_t>(random.Below(21)));
    target.push_back(random.Normal());
    weights.push_back(0.5 + random.Uniform());
  }
  const CrossFitting rows({.numbers = target, .weights = weights}, 200, 4);
  const GroupMeans means = FitGroupMeans(rows, ids, 20, target, 3);
  for (size_t row = 0; row < 200; ++row) {
    double sum = 3 * means.overall;
    double weight = 3;
    for (size_t other = 0; other < 200 && ids[row] < 20; ++other) {
      if (ids[other] != ids[row] || rows.folds[other] == rows.folds[row]) continue;
      sum += weights[other] * target[other];
      weight += weights[other];
    }
    ASSERT_NEAR(means.cross_fitted[row], sum / weight, 1e-12) << row;
  }
}

// A linear model can learn neither effect from the columns' own features.
TEST(TargetStatistics, FindWhatPairsAndSpellingsSayOfNewRows) {
  const TrainedModel model = TrainAndReload(VisitsCsv(3000), VisitsSpec("amount", "ridge"));
  EXPECT_THAT(
      FeatureNamesOf(model.pipeline),
      testing::IsSupersetOf({"user*item:mean_target", "user*item:count", "title:char_ngrams"}));
  EXPECT_LT(EvaluateCsv(model.pipeline, VisitsCsv(500, 1)).value().metrics().at("rmse"), 0.7);
  v1::Spec plain = VisitsSpec("amount", "ridge");
  plain.mutable_columns()->Clear();
  EXPECT_GT(EvaluateCsv(TrainAndReload(VisitsCsv(3000), plain).pipeline, VisitsCsv(500, 1))
                .value()
                .metrics()
                .at("rmse"),
            1.4);
}

TEST(TargetStatistics, AreLeftOutWhereTheySayNothing) {
  const TrainedModel model = TrainOn(VisitsCsv(1500), VisitsSpec("noise", "ridge")).value();
  for (const std::string& name : FeatureNamesOf(model.pipeline))
    EXPECT_EQ(name.find_first_of("*:"), std::string::npos) << name;
}

TEST(TargetStatistics, AreOnByDefaultAndExplainedByTheirColumns) {
  v1::Spec spec = VisitsSpec("amount");
  spec.mutable_columns()->Clear();
  const TrainedModel model = TrainAndReload(VisitsCsv(2000), spec);
  ASSERT_THAT(FeatureNamesOf(model.pipeline), Contains("user*item:mean_target"));
  EXPECT_THAT(model.record.inputs(1).treatment(), testing::HasSubstr("crossed"));
  // Every pair has the effect 1, which is half the user's and half the item's.
  std::string csv = "user,item,title,a,b\n";
  for (int user = 0; user < 70; ++user)
    csv += fmt::format("u{},i{},Senior-new,1.5,1.5\n", user, user % 4);
  const auto explained =
      PredictOn(model.pipeline, FileData(csv), {v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION})
          .value();
  const auto mean = [&](const std::string& name) {
    return Mean::Of(NumbersOf(explained, name)).value;
  };
  EXPECT_NEAR(mean("contribution_user"), 0.5, 0.1);
  EXPECT_NEAR(mean("contribution_item"), 0.5, 0.1);
  EXPECT_NEAR(mean("contribution_title"), 1.5, 0.2);
  double sum = mean("base_value");
  for (const Field& input : model.pipeline.inputs) sum += mean("contribution_" + input.name);
  EXPECT_NEAR(sum, mean("prediction"), 1e-9);
}

TEST(TargetStatistics, TakeNothingFromAFoldsHeldOutRows) {
  const std::string csv = VisitsCsv(1500);
  v1::Spec spec = VisitsSpec("amount", "gradient_boosting");
  SetParams(spec, {{"n_estimators", 10.0}});
  spec.add_steps()->set_name("arithmetic");
  const TrainingPlan plan = PlanOn(csv, spec);
  const Folds folds = Folds::Make(plan, plan.rows, {}).value();
  TrainingPlan changed = plan;
  const RowSplit split = folds.Split(0);
  for (const RowIndex row : split.held_out) changed.ground_truth.targets[0][row] = -1e3 * row;
  const auto scores_of = [&](const TrainingPlan& own) {
    FoldFitter fitter(own, folds);
    const auto features =
        fitter.Prepare(own.resolved, 0).value()->training->preprocessor().features();
    EXPECT_TRUE(std::ranges::any_of(features, &FeatureInfo::is_cross));
    return fitter.Predict(own.resolved, {}, 0, 1, {}).value()[0].scores;
  };
  EXPECT_EQ(scores_of(changed), scores_of(plan));
}

TEST(Arithmetic, FindsARatioAndTakesADivisionByZeroAsMissing) {
  Random random(0);
  std::string csv = "a,b,c,y\n";
  for (int row = 0; row < 1500; ++row) {
    const double a = std::exp(random.Normal());
    const double b = std::exp(random.Normal());
    const double c = random.Normal();
    csv += fmt::format("{},{},{},{}\n", a, b, c, (a / b > 2 ? 3 : 0) + c);
  }
  v1::Spec spec = SampleSpec("y", "", "features: ['a', 'b', 'c'] steps { name: 'arithmetic' }");
  const TrainedModel model = TrainAndReload(csv, spec);
  EXPECT_THAT(FeatureNamesOf(model.pipeline)[3], testing::AnyOf("a/b", "b/a"));
  const auto predicted =
      PredictOn(model.pipeline, FileData("a,b,c\n2.1,1,0\n1.9,1,0\n0,0,0\n")).value();
  EXPECT_THAT(NumbersOf(predicted, "prediction"),
              testing::ElementsAre(testing::DoubleNear(3, 0.4), testing::DoubleNear(0, 0.4),
                                   testing::DoubleNear(1.5, 2)));
  spec.set_learner("ridge");
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidRequest, {"missing values"}));
}

}  // namespace
}  // namespace fitd
