#include <atomic>
#include <thread>

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/search/sampler.h"
#include "engine/training/variants/search_space.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;

TEST(Search, ATrialScoresWhatCrossValidationDoes) {
  const std::string csv = SampleCsv(150);
  v1::Spec spec = SampleSpec("amount", "ridge", "search { metric: 'r2' }");
  AddDimension(spec, "alpha", {300.0, 0.5});
  AddDimension(spec, "z:impute", {"mean", 9.0});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  ASSERT_EQ(model.record.trials_size(), 4);
  for (const v1::Trial& trial : model.record.trials()) {
    v1::Spec plain = SampleSpec("amount", "ridge");
    const ParamMap hyperparameters = ToParams(trial.params()).value();
    SetParams(plain, {{"alpha", hyperparameters.at("alpha")}});
    SetOptions(plain, "z", {{"impute", hyperparameters.at("z:impute")}});
    EXPECT_NEAR(trial.score(), CrossValidateOn(csv, plain).value().metrics().at("r2"), 1e-7);
  }
  EXPECT_EQ(model.record.trials(2).weight(), 1);
  EXPECT_EQ(model.record.params().at("alpha").number_value(), 0.5);
  EXPECT_EQ(model.record.params().at("z:impute").string_value(), "mean");
}

TEST(Search, VariesStepsAndLearners) {
  const std::string csv = PlainCsv(200);
  v1::Spec spec = PlainSpec("bent", "ridge");
  AddDimension(spec, "learner", {"ridge", "baseline"});
  AddDimension(spec, "steps", {"none", "polynomial"});
  AddDimension(spec, "polynomial:degree", {1.0, 2.0});
  AddDimension(spec, "alpha", {1.0});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  EXPECT_EQ(model.record.trials_size(), 6);
  EXPECT_EQ(model.record.params().at("polynomial:degree").number_value(), 2);
  EXPECT_EQ(model.pipeline.graph.primary().preprocessor.steps.size(), 1U);
}

TEST(Search, GoesOnAfterAFailedTrialAndIsTheSameAtAnyThreadCount) {
  const std::string csv = SampleCsv(150);
  v1::Spec spec = SampleSpec("flag", "logistic_regression",
                             "search { method: SEARCH_METHOD_BAYES trials: 12 }");
  AddDimension(spec, "C", {});
  AddDimension(spec, "max_iter", {-1.0, 50.0});
  SetThreadCount(1);
  const absl::StatusOr<TrainedModel> alone = TrainOn(csv, spec);
  SetThreadCount(0);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  EXPECT_TRUE(BytesOf(model) == BytesOf(alone.value()));
  EXPECT_EQ(model.record.trials_size(), 12);
  EXPECT_THAT(ReasonsOf(model.record.warnings()), Contains("TRIALS_FAILED"));
}

TEST(Search, EveryLearnerHasADefaultSpaceOrSaysThatItHasNone) {
  const std::string csv = SampleCsv(60);
  for (v1::Spec spec : SampleSpecs()) {
    spec.mutable_search()->set_trials(2);
    spec.mutable_splitting()->set_folds(2);
    const absl::StatusOr<TrainedModel> model = TrainOn(csv, spec);
    if (model.ok()) {
      for (const v1::Trial& trial : model->record.trials())
        EXPECT_TRUE(trial.has_score()) << trial.ShortDebugString();
    } else {
      EXPECT_TRUE(Refused(model, reason::kInvalidRequest, {"space is empty"})) << spec.learner();
    }
  }
}

TEST(Search, RefusesWhatItCannotSearch) {
  const std::string csv = SampleCsv(60);
  const auto run = [&](const std::string& search) {
    return TrainOn(csv, SampleSpec("amount", "ridge", "search {" + search + "}"));
  };
  EXPECT_TRUE(Refused(run("metric: 'f1'"), reason::kInvalidRequest, {"does not suit", "rmse"}));
  EXPECT_TRUE(Refused(run("space { key: 'alfa' }"), reason::kUnknownParameter, {"alpha"}));
  EXPECT_TRUE(Refused(run("space { key: 'tol' }"), reason::kInvalidParameter, {"is empty"}));
  EXPECT_TRUE(Refused(run("space { key: 'alpha' low: 2 high: 1 }"), reason::kInvalidParameter,
                      {"must rise"}));
  EXPECT_TRUE(
      Refused(run("space { key: 'polynomial:degree' }"), reason::kInvalidRequest, {"spec.steps"}));
  EXPECT_TRUE(Refused(run("space { key: 'alpha' values { number_value: -1 } }"),
                      reason::kInvalidParameter, {"every trial"}));
  EXPECT_TRUE(Refused(run("trials: 0"), reason::kInvalidRequest));
}

TEST(Search, NestedInCrossValidationItFindsNothingInNoise) {
  const std::string csv = PlainCsv(200);
  FITD_ASSERT_OK_AND_ASSIGN(
      const v1::CrossValidation result,
      CrossValidateOn(csv, PlainSpec("noise", "knn", "search { method: SEARCH_METHOD_GRID }")));
  EXPECT_LT(result.metrics().at("r2"), 0.02);
  for (const v1::Evaluation& fold : result.folds()) EXPECT_EQ(fold.chosen_trials_size(), 1);
}

// The least value of a bowl that a method finds.
double Minimize(const std::string& method, uint64_t seed) {
  const std::string csv = SampleCsv(20);
  v1::Spec spec = SampleSpec("amount", "elastic_net",
                             "search { trials: 25 method: SEARCH_METHOD_" + method + "}");
  spec.set_seed(seed);
  const TrainingPlan plan = PlanOn(csv, spec);
  Sampler sampler = Sampler::Create(plan, spec.search()).value();
  std::vector<std::optional<double>> losses;
  for (auto next = sampler.Next(losses); !next.empty(); next = sampler.Next(losses)) {
    for (const ParamMap& hyperparameters : next) {
      losses.emplace_back(
          std::pow(std::log10(std::get<double>(hyperparameters.at("alpha"))) / 6, 2) +
          std::pow(std::get<double>(hyperparameters.at("l1_ratio")) - 0.3, 2));
    }
  }
  EXPECT_EQ(losses.size(), 25U);
  return std::ranges::min(losses).value_or(NAN);
}

TEST(Sampler, TheBayesianOneClosesInOnAMinimum) {
  double bayes = 0;
  double random = 0;
  for (uint64_t seed = 0; seed < 4; ++seed) {
    bayes += Minimize("BAYES", seed);
    random += Minimize("RANDOM", seed);
  }
  EXPECT_LT(10 * bayes, random);
}

TEST(Sampler, AGridIsEvenInTheLogarithm) {
  const Axis axis{.low = 0.01, .high = 100, .log_scale = true};
  EXPECT_THAT(axis.Grid(5), testing::ElementsAre(ParamValue(0.01), ParamValue(0.1), ParamValue(1.0),
                                                 ParamValue(10.0), ParamValue(100.0)));
}

TEST(SearchSpace, ADecimalOneOrTheTopOfARangeOfFractionsIsAll) {
  const std::string csv = PlainCsv(50);
  const auto grid = [&](const std::string& dimension) {
    const v1::Spec spec = PlainSpec("y", "random_forest", "search { space {" + dimension + "} }");
    return ResolveSpace(PlanOn(csv, spec), spec.search().space()).value()[0].Grid(3);
  };
  using Values = std::vector<ParamValue>;
  const std::string ones = "values { string_value: '1.0' } values { number_value: 1 }";
  EXPECT_EQ(grid("key: 'max_features' " + ones), (Values{"all", 1.0}));
  EXPECT_EQ(grid("key: 'min_samples_leaf' " + ones), Values{1.0});
  EXPECT_EQ(grid("key: 'max_features' low: 0.5 high: 1"), (Values{0.5, 0.75, "all"}));
}

TEST(SearchSpace, DefaultRangesFollowTheTargetsScale) {
  // The target's standard deviation is 120,000.
  std::string csv = "x,y\n";
  for (int x = 0; x < 20; ++x) csv += fmt::format("{},{}\n", x, x % 2 * 240'000);
  const auto first_range = [&](const char* learner) {
    v1::Spec spec = MakeSpec("y", learner);
    spec.set_task(v1::TASK_REGRESSION);
    const Axis axis = ResolveSpace(PlanOn(csv, spec), {}).value()[0];
    return std::tuple(axis.key, axis.low, axis.high);
  };
  EXPECT_EQ(first_range("svm"), std::tuple("C", 1e3, 1e8));
  EXPECT_EQ(first_range("lasso"), std::tuple("alpha", 1.0, 1e5));
  EXPECT_EQ(first_range("ridge"), std::tuple("alpha", 1e-3, 1e4));
}

TEST(Work, ATimeLimitStopsFitsThatRunSideBySide) {
  const auto endless = [](const WorkContext& context) {
    return ForEachFit(4, "fit", FitOrder::kSideBySide, context,
                      [](size_t, const WorkContext&) -> absl::Status {
                        for (;; std::this_thread::yield()) ThrowIfCancelled();
                      });
  };
  EXPECT_FALSE(RunWithin(0.01, {}, endless).has_value());
}

TEST(TimeLimit, EndsWorkThatNeverReportsProgress) {
  std::atomic<int> pieces = 0;
  const auto work = [&](const WorkContext&) {
    ParallelFor(2, [&](size_t) { ParallelFor(1000, [&](size_t) { ++pieces; }); });
    return absl::OkStatus();
  };
  EXPECT_FALSE(RunWithin(0, {}, work).has_value());
  EXPECT_EQ(pieces, 0);
  EXPECT_TRUE(RunWithin(HUGE_VAL, {}, work).has_value());
  EXPECT_EQ(pieces, 2000);
}

}  // namespace
}  // namespace fitd
