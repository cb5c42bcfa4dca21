#include "engine/search/automl/candidate_fitter.h"
#include "engine/search/automl/ensemble_selection.h"
#include "engine/search/calibration.h"
#include "engine/training/variants/hyperparameters.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

TEST(Blend, FindsTheBestMixThatIsAllowed) {
  const std::vector<double> scores = {-1, 3, 100};
  const auto weights_for = [&](int most_members) {
    return SelectEnsemble({{{&scores[0], 1}, {&scores[1], 1}, {&scores[2], 1}},
                           [](std::span<const double> mixed) { return 1 + mixed[0] * mixed[0]; },
                           [&](std::span<const double> weights) {
                             return 3 - std::ranges::count(weights, 0) <= most_members;
                           }});
  };
  EXPECT_THAT(weights_for(3),
              testing::Pointwise(testing::DoubleNear(1e-12), std::vector{0.75, 0.25, 0.0}));
  EXPECT_THAT(weights_for(1), testing::ElementsAre(1, 0, 0));
}

TEST(Temperature, UndoesAKnownOverconfidenceAndLeavesTrueProbabilitiesAlone) {
  for (const double confidence : {1.0, 1.6}) {
    Random random(2);
    std::vector<double> probabilities;
    std::vector<int32_t> classes;
    for (int row = 0; row < 20'000; ++row) {
      const double log_odds = random.Normal();
      classes.push_back(random.Uniform() < 1 / (1 + std::exp(-log_odds)));
      const double stated = 1 / (1 + std::exp(-confidence * log_odds));
      probabilities.insert(probabilities.end(), {1 - stated, stated});
    }
    EXPECT_NEAR(FitSharpness(Predictions::Of(probabilities, 2), classes), 1 / confidence,
                confidence == 1 ? 0 : 0.03);
  }
}

// One candidate on three folds of a plan.
struct FoldTrial {
  FoldTrial(const TrainingPlan& plan, const Candidate& candidate)
      : folds(plan, Folds::Make(plan, plan.rows, plan.resolved.spec.splitting()).value()),
        entry(
            CandidateFitter(folds, {3, plan.rows.size(), true}, Objective::Create(plan, "").value())
                .Fit(candidate, ApplyHyperparameters(plan, candidate.Hyperparameters()).value(),
                     HUGE_VAL, [](const Entry&) { return ""; }, {})) {}

  FoldFitter folds;
  Entry entry;
};

TEST(Auto, KeepsTheVeryModelsThatItScoredAlsoThroughAnotherMachine) {
  const std::string csv = VisitsCsv(450);
  v1::Spec spec = VisitsSpec("amount", "auto");
  spec.mutable_splitting()->set_folds(3);
  const TrainingPlan plan = PlanOn(csv, spec);
  std::vector<Field> inputs;
  for (const ResolvedColumn& input : plan.resolved.inputs) inputs.push_back(input.field);
  for (const Candidate& candidate :
       {Candidate{"gradient_boosting"}, Candidate{"tabular_mlp", {{"hidden_layer_sizes", 8.0}}}}) {
    const FoldTrial trial(plan, candidate);
    const ArchiveWriter out;
    trial.entry.Save(out);
    const std::string bytes = out.Bytes();
    FITD_ASSERT_OK_AND_ASSIGN(const Entry entry,
                              Entry::Load(ArchiveReader::Open(bytes).value(), plan));
    EXPECT_EQ(entry.hyperparameters, trial.entry.hyperparameters);
    EXPECT_EQ(entry.report.chosen, trial.entry.report.chosen);
    EXPECT_EQ(entry.report.learned.size(), trial.entry.report.learned.size());
    ASSERT_EQ(entry.fold_models.size(), 3) << entry.error;
    for (size_t fold = 0; fold < 3; ++fold) {
      ModelGraph::Member alone = entry.fold_models[fold];
      alone.weight = 1;
      const RowSplit split = trial.folds.folds().Split(fold);
      std::vector<double> scores(split.held_out.size());
      ASSERT_TRUE(
          ModelGraph({alone})
              .Score(inputs, plan.table, Rows::Ascending(split.held_out), scores, nullptr, {})
              .ok());
      EXPECT_THAT(scores, testing::Pointwise(testing::DoubleNear(1e-9), entry.scores[fold]))
          << candidate.learner;
    }
  }
}

TEST(Auto, AnOutlierCannotTakeAMemberOutOfTheTargetsRange) {
  const std::string csv = PlainCsv(300);
  FITD_ASSERT_OK_AND_ASSIGN(
      const TrainedModel model,
      TrainOn(csv, PlainSpec("y", "auto", "search { trials: 2 time_limit { seconds: 600 } }")));
  ASSERT_EQ(model.pipeline.graph.primary().learner, "ridge");
  const auto predicted = PredictOn(ReadModelFile(BytesOf(model)).value().pipeline,
                                   FileData("a,b,side\n1e6,100,left\n1,100,left\n"));
  const std::vector<double> targets = CsvNumbers(csv, "y");
  EXPECT_THAT(NumbersOf(predicted.value(), "prediction"),
              testing::ElementsAre(testing::DoubleNear(std::ranges::max(targets), 1),
                                   testing::DoubleNear(9, 0.4)));
}

TEST(Auto, ExplainsAndBoundsThePredictionsOfALargeEnsemble) {
  v1::Spec spec = PlainSpec("bent", "auto", "search { trials: 11 time_limit { seconds: 600 } }");
  // The usual bound on an ensemble's latency would leave a slow machine with a small one.
  SetParams(spec, {{"max_prediction_microseconds", 1e6}});
  const TrainedModel model = TrainAndReload(PlainCsv(500), spec, 0.2);
  ASSERT_GT(model.pipeline.graph.members().size(), 6);
  const auto out = PredictOn(model.pipeline, FileData("a,b,side\n2,100,left\n"),
                             {v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION}, 0.9)
                       .value();
  const auto value = [&](const std::string& name) { return NumbersOf(out, name).at(0); };
  EXPECT_NEAR(value("base_value") + value("contribution_a") + value("contribution_b") +
                  value("contribution_side"),
              value("prediction"), 1e-6);
  // The truth is a * a + a / 2, whose mean is 1.
  EXPECT_NEAR(value("contribution_a"), 4, 0.6);
  EXPECT_NEAR(value("contribution_side"), 0, 0.1);
  EXPECT_LT(value("lower"), value("prediction"));
  EXPECT_GT(value("upper"), value("prediction"));
}

TEST(Auto, EveryEntryOfThePortfolioIsValidForSomeTable) {
  const std::string csv = PolicyCsv(400);
  const TrainingPlan prices = PlanOn(csv, PolicySpec("price", "auto"));
  const TrainingPlan classes = PlanOn(csv, PolicySpec("rare", "auto"));
  for (const TrainingPlan* plan : {&prices, &classes}) {
    const std::vector<Candidate> candidates = FirstCandidates(*plan, plan->rows);
    EXPECT_GT(candidates.size(), 15);
    for (const Candidate& candidate : candidates) {
      EXPECT_TRUE(ApplyHyperparameters(prices, candidate.Hyperparameters()).ok() ||
                  ApplyHyperparameters(classes, candidate.Hyperparameters()).ok())
          << candidate.learner;
    }
  }
}

TEST(Auto, BeatsALinearModelAndStoresWhatItScored) {
  const std::string csv = PlainCsv(400);
  const v1::Spec spec = PlainSpec(
      "bent", "auto", "search { trials: 8 time_limit { seconds: 600 } } splitting { folds: 3 }");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec, 0.25));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel linear,
                            TrainOn(csv, PlainSpec("bent", "ridge"), 0.25));
  EXPECT_LT(model.record.holdout().metrics().at("rmse"),
            0.5 * linear.record.holdout().metrics().at("rmse"));
  ASSERT_EQ(model.record.trials_size(), 8);
  EXPECT_LE(model.record.search().score(), model.record.trials(0).score());
  std::map<std::string, double> weights;
  for (const v1::Trial& trial : model.record.trials()) weights[trial.learner()] += trial.weight();
  for (const auto& member : model.pipeline.graph.members())
    weights[member.learner] -= member.weight;
  EXPECT_THAT(weights, testing::Each(testing::Pair(testing::_, testing::DoubleNear(0, 1e-12))));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel stored, ReadModelFile(BytesOf(model)));
  EXPECT_EQ(PredictOn(stored.pipeline, FileData(csv)).value().SerializeAsString(),
            PredictOn(model.pipeline, FileData(csv)).value().SerializeAsString());
}

TEST(Auto, WithNoTimeGivesTheDefaultModelAndSaysSo) {
  const std::string csv = PlainCsv(400);
  FITD_ASSERT_OK_AND_ASSIGN(
      const TrainedModel model,
      TrainOn(csv, PlainSpec("bent", "auto", "search { time_limit { nanos: 1000 } }"), 0.25));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel plain, TrainOn(csv, PlainSpec("bent", ""), 0.25));
  EXPECT_EQ(model.record.holdout().metrics().at("rmse"),
            plain.record.holdout().metrics().at("rmse"));
  ASSERT_EQ(model.record.trials_size(), 1);
  EXPECT_EQ(model.record.trials(0).weight(), 1);
  EXPECT_EQ(model.record.search().folds(), 0U);
  ASSERT_THAT(ReasonsOf(model.record.warnings()), testing::ElementsAre("TIME_LIMIT_TOO_SHORT"));
  EXPECT_THAT(model.record.warnings(0).message(), testing::HasSubstr("not even one fit"));
}

TEST(Auto, CopesWithFewerGroupsThanFolds) {
  const v1::Spec spec = SampleSpec(
      "amount", "auto", "features: 'x' search { trials: 2 } splitting { group_column: 'colour' }");
  EXPECT_GT(TrainOn(SampleCsv(300), spec, 0.3).value().record.holdout().metrics().at("r2"), 0);
}

TEST(Auto, ChoosesAThresholdFromItsOwnFolds) {
  const v1::Spec spec = PlainSpec("flag", "auto",
                                  "search { trials: 2 time_limit { seconds: 600 } } "
                                  "decision { false_negative_cost: 9 }");
  // For true probabilities the best is 1 / (1 + 9).
  EXPECT_NEAR(TrainOn(PlainCsv(1500), spec).value().record.threshold(), 0.1, 0.07);
}

TEST(Auto, KeepsToItsBounds) {
  const std::string csv = PlainCsv(200);
  v1::Spec spec = PlainSpec("flag", "auto", "search { trials: 6 } splitting { folds: 2 }");
  SetParams(spec, {{"explainable", true}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
  ASSERT_EQ(model.pipeline.graph.members().size(), 1U);
  for (const v1::Trial& trial : model.record.trials())
    EXPECT_EQ(trial.explainability(), v1::EXPLAINABILITY_HIGH);
  SetParams(spec, {{"max_prediction_microseconds", 1e-6}});
  EXPECT_TRUE(Refused(TrainOn(csv, spec), reason::kInvalidParameter, {"the fastest needs"}));
}

}  // namespace
}  // namespace fitd
