#include <absl/strings/str_split.h>

#include <chrono>

#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::Each;
using testing::HasSubstr;
using testing::Not;

// x is standard normal.
std::string TableOfX(size_t rows, const std::function<std::string(double x, Random&)>& target) {
  Random random(2);
  std::string csv = "x,y\n";
  for (size_t row = 0; row < rows; ++row) {
    const double x = random.Normal();
    csv += fmt::format("{:.6f},{}\n", x, target(x, random));
  }
  return csv;
}

std::string NoisyLine(size_t rows, double slope) {
  return TableOfX(rows, [&](double x, Random& random) {
    return fmt::format("{:.6f}", slope * x + random.Normal());
  });
}

std::string RareClass() {
  return TableOfX(6000, [](double x, Random& random) {
    return random.Uniform() < 1 / (1 + std::exp(5 - 2 * x)) ? "yes" : "no";
  });
}

v1::ModelVersion RecordOf(const std::string& csv, const std::string& learner,
                          const ParamMap& params = {}, const std::string& more = "") {
  v1::Spec spec = MakeSpec("y", learner);
  if (!google::protobuf::TextFormat::MergeFromString(more, &spec)) std::abort();
  SetParams(spec, params);
  return TrainOn(csv, spec, 0.3).value().record;
}

TEST(Verdict, RealButFaintSkillIsNegligible) {
  // r2 is 0.01 / 1.01, and then 0.09 / 1.09.
  EXPECT_EQ(RecordOf(NoisyLine(30'000, 0.1), "ridge").diagnosis().verdict(),
            v1::VERDICT_NEGLIGIBLE_SKILL);
  EXPECT_EQ(RecordOf(NoisyLine(5000, 0.3), "ridge").diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
}

TEST(Verdict, ClassWeightsWeighTheBaselineToo) {
  const v1::ModelVersion record =
      RecordOf(RareClass(), "logistic_regression", {{"class_weight", "balanced"}});
  EXPECT_GT(record.holdout().metrics().at("log_loss"), record.holdout().baseline().at("log_loss"));
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
  EXPECT_EQ(record.diagnosis().metric(), "log_loss");
  EXPECT_NEAR(record.diagnosis().baseline_error(), std::log(2), 1e-9);
  EXPECT_THAT(record.holdout().summary(), Not(HasSubstr("do not show")));
}

TEST(Verdict, RowWeightsCountAsInTraining) {
  // The heavy rows follow x, and the many light ones go against it.
  Random random(3);
  std::string csv = "x,w,y\n";
  for (int row = 0; row < 2000; ++row) {
    const double x = random.Normal();
    const bool heavy = row % 4 == 0;
    csv +=
        fmt::format("{:.4f},{},{:.4f}\n", x, heavy ? 100 : 1, (heavy ? x : -x) + random.Normal());
  }
  const v1::ModelVersion record = RecordOf(csv, "ridge", {}, "weight_column: 'w'");
  EXPECT_LT(record.holdout().metrics().at("r2"), 0);
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
}

TEST(Verdict, AQuantileIsJudgedByThePinballLoss) {
  const v1::ModelVersion record = RecordOf(NoisyLine(8000, 1), "gradient_boosting",
                                           {{"objective", "quantile"}, {"alpha", 0.05}});
  EXPECT_LT(record.holdout().metrics().at("r2"), 0);
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
  EXPECT_EQ(record.diagnosis().metric(), "pinball_loss");
  // At its own quantile, a normal variable's loss is its deviation times the density there, 0.1031.
  EXPECT_NEAR(record.holdout().metrics().at("pinball_loss"), 0.1031, 0.01);
  EXPECT_NEAR(record.holdout().baseline().at("pinball_loss"), 0.1031 * std::sqrt(2), 0.01);
  EXPECT_EQ(RecordOf(NoisyLine(300, 1), "gradient_boosting", {{"objective", "quantile"}},
                     "search { trials: 2 }")
                .search()
                .metric(),
            "pinball_loss");
  EXPECT_EQ(RecordOf(NoisyLine(300, 1), "sgd", {{"loss", "absolute_error"}}).diagnosis().metric(),
            "mae");
}

TEST(Verdict, ProbabilitiesThatAreTooSureAreNoGoodFit) {
  // Naive Bayes takes twenty copies of one column for twenty witnesses.
  Random random(4);
  std::string csv;
  for (int column = 0; column < 20; ++column) csv += fmt::format("x{},", column);
  csv += "y\n";
  for (int row = 0; row < 3000; ++row) {
    const double x = random.Normal();
    for (int column = 0; column < 20; ++column) csv += fmt::format("{:.4f},", x);
    csv += random.Uniform() < 1 / (1 + std::exp(-3 * x)) ? "yes\n" : "no\n";
  }
  const v1::ModelVersion record = RecordOf(csv, "naive_bayes");
  EXPECT_GT(record.holdout().metrics().at("log_loss"), record.holdout().baseline().at("log_loss"));
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_POORLY_CALIBRATED);
}

TEST(Verdict, LabelsThatMissARareClassCallForClassWeights) {
  const v1::Diagnosis diagnosis =
      RecordOf(RareClass(), "svm", {{"kernel", "linear"}, {"C", 0.001}}).diagnosis();
  EXPECT_EQ(diagnosis.verdict(), v1::VERDICT_POORLY_CALIBRATED);
  EXPECT_THAT(diagnosis.advice(0), HasSubstr("class_weight=balanced"));
}

TEST(Verdict, ALeakIsNoGoodFit) {
  const v1::Diagnosis diagnosis = RecordOf(NoisyLine(1000, 500), "ridge").diagnosis();
  EXPECT_EQ(diagnosis.verdict(), v1::VERDICT_SUSPECTED_LEAK);
  EXPECT_THAT(diagnosis.advice(0), HasSubstr(R"("x" with `spec.ignored_columns`)"));
}

TEST(Verdict, AdviceLeavesOutWhatIsSetOrWouldHaveNoEffect) {
  const std::string wave = TableOfX(2000, [](double x, Random& random) {
    return fmt::format("{:.4f}", x + std::sin(6 * x) + 0.3 * random.Normal());
  });
  const auto advice = [&](const std::string& learner, const ParamMap& params,
                          const std::string& more = "") {
    const v1::Diagnosis diagnosis = RecordOf(wave, learner, params, more).diagnosis();
    EXPECT_EQ(diagnosis.verdict(), v1::VERDICT_UNDERFIT) << learner;
    return Strings(diagnosis.advice().begin(), diagnosis.advice().end());
  };
  EXPECT_THAT(advice("ridge", {}), Contains("lower alpha, or add `spec.steps=polynomial`"));
  EXPECT_THAT(advice("ridge", {}, "steps { name: 'polynomial' }"),
              Each(Not(HasSubstr("spec.steps"))));
  EXPECT_THAT(advice("kernel_ridge", {{"kernel", "linear"}}),
              Contains("use kernel=rbf, or lower alpha"));
  EXPECT_THAT(advice("kernel_ridge", {{"kernel", "rbf"}, {"gamma", 0.01}}),
              Contains("lower alpha, or raise gamma"));
  EXPECT_THAT(advice("decision_tree", {{"max_depth", 1.0}}), Contains("raise max_depth"));
}

TEST(Verdict, CutsThroughOneCloudAreNoClusters) {
  const auto cluster = [](double distance) {
    Random random(5);
    std::string csv = "a,b,c,d,e,f\n";
    for (int row = 0; row < 900; ++row) {
      for (int column = 0; column < 6; ++column) {
        csv += fmt::format("{:.3f}{}", random.Normal() + (column % 3 == row % 3 ? distance : 0),
                           column < 5 ? ',' : '\n');
      }
    }
    v1::Spec spec;
    spec.set_learner("kmeans");
    SetParams(spec, {{"n_clusters", 3.0}});
    return TrainOn(csv, spec, 0.3).value().record;
  };
  const v1::ModelVersion cloud = cluster(0);
  EXPECT_THAT(cloud.holdout().summary(), HasSubstr("arbitrary divisions of one group"));
  EXPECT_EQ(cloud.diagnosis().verdict(), v1::VERDICT_NEGLIGIBLE_SKILL);
  EXPECT_EQ(cluster(10).diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
}

// One row for each day from 1970 on.
std::string DailyCsv(const std::function<double(int day, double x, Random&)>& target) {
  Random random(6);
  std::string csv = "when,x,y\n";
  for (int day = 0; day < 1000; ++day) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
    const double x = random.Normal();
    csv += fmt::format("{}-{:02}-{:02},{:.3f},{:.3f}\n", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()), x,
                       target(day, x, random));
  }
  return csv;
}

std::string RandomWalk() {
  return DailyCsv([category = 0.0](int, double, Random& random) mutable {
    return category += random.Normal();
  });
}

std::string WeeklyCycle() {
  return DailyCsv([](int day, double, Random& random) { return day % 7 + random.Normal(); });
}

constexpr char kByTime[] = "splitting { time_column: 'when' }";

TEST(LaterRows, ARandomWalkIsNotPredictable) {
  const std::string csv = RandomWalk();
  const v1::ModelVersion record = RecordOf(csv, "");
  EXPECT_GT(record.holdout().metrics().at("r2"), 0.8);
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_WORSE_ON_LATER_ROWS);
  EXPECT_THAT(record.diagnosis().advice(0), HasSubstr("`spec.splitting.time_column`"));
  const v1::ModelVersion by_time = RecordOf(csv, "", {}, kByTime);
  EXPECT_EQ(record.later_rows().column(), "when");
  EXPECT_EQ(record.later_rows().evaluation().metrics().at("rmse"),
            by_time.holdout().metrics().at("rmse"));
  EXPECT_FALSE(by_time.has_later_rows());
  EXPECT_EQ(by_time.diagnosis().verdict(), v1::VERDICT_NO_BETTER_THAN_BASELINE);

  FITD_ASSERT_OK_AND_ASSIGN(const v1::CrossValidation folded, CrossValidateOn(csv, MakeSpec("y")));
  EXPECT_LT(folded.later_rows().evaluation().metrics().at("r2"), 0.1);
  EXPECT_THAT(ReasonsOf(folded.warnings()), Contains("WORSE_ON_LATER_ROWS"));
}

TEST(LaterRows, ACycleHoldsAndAnIdleDateIsNotChecked) {
  const v1::ModelVersion weekly = RecordOf(WeeklyCycle(), "");
  // The weekday has the variance 4, and the noise 1.
  EXPECT_NEAR(weekly.later_rows().evaluation().metrics().at("r2"), 0.8, 0.08);
  EXPECT_EQ(weekly.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
  const std::string idle =
      DailyCsv([](int, double x, Random& random) { return 2 * x + random.Normal(); });
  EXPECT_FALSE(RecordOf(idle, "").has_later_rows());
}

TEST(LaterRows, ARowNumberDoesNotHideTheDate) {
  std::string csv;
  int line = 0;
  for (const absl::string_view row : absl::StrSplit(RandomWalk(), '\n', absl::SkipEmpty())) {
    csv += fmt::format("{},{}\n", line == 0 ? "id" : std::to_string(line), std::string(row));
    ++line;
  }
  // Of equal splits a tree takes the first, so it never uses the date's instant.
  const v1::ModelVersion record = RecordOf(csv, "decision_tree", {{"max_depth", 2.0}});
  EXPECT_EQ(record.diagnosis().verdict(), v1::VERDICT_WORSE_ON_LATER_ROWS);
}

TEST(LaterRows, ATrendThatGoesOnIsNoLeak) {
  const std::string csv =
      DailyCsv([](int day, double, Random& random) { return day + random.Normal(); });
  EXPECT_EQ(RecordOf(csv, "linear_regression").diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
}

TEST(TimeColumn, IsAFeatureUnlessItIsIgnored) {
  const std::string csv = WeeklyCycle();
  EXPECT_NEAR(RecordOf(csv, "", {}, kByTime).holdout().metrics().at("r2"), 0.8, 0.08);
  for (const std::string without : {"ignored_columns: 'when' ", "features: 'x' "}) {
    EXPECT_THAT(RecordOf(csv, "", {}, without + kByTime).spec().features(),
                testing::ElementsAre("x"));
  }
}

}  // namespace
}  // namespace fitd
