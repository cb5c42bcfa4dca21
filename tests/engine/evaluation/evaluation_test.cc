#include <numeric>

#include "engine/evaluation/evaluator.h"
#include "engine/evaluation/metrics/decision.h"
#include "engine/evaluation/metrics/ranking.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/evaluation/tasks/supervised.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using Numbers = std::vector<double>;

void ExpectMetrics(const google::protobuf::Map<std::string, double>& metrics,
                   std::initializer_list<std::pair<const char*, double>> expected) {
  for (const auto& [name, value] : expected) {
    ASSERT_TRUE(metrics.contains(name)) << name;
    EXPECT_NEAR(metrics.at(name), value, 1e-12) << name;
  }
}

v1::Evaluation MeasureTwo(const std::vector<int32_t>& classes, const Numbers& probabilities,
                          const v1::DecisionOptions& decision = {}) {
  Numbers scores;
  for (const double probability : probabilities)
    scores.insert(scores.end(), {1 - probability, probability});
  return Measure({Task::kClassification, {"y"}, {"no", "yes"}, 1},
                 {{classes.begin(), classes.end()}}, scores, Numbers{0.75, 0.25}, decision);
}

TEST(Metrics, Regression) {
  // The errors are 0.5, 0.5, 0 and 1, and the squares about the mean add up to 29.1875.
  const OutputSpec output_spec{Task::kRegression, {"y"}};
  const v1::Evaluation result =
      Measure(output_spec, {.targets = {{3, -0.5, 2, 7}}}, Numbers{2.5, 0, 2, 8}, Numbers{2.875});
  ExpectMetrics(
      result.metrics(),
      {{"mse", 0.375}, {"rmse", std::sqrt(0.375)}, {"mae", 0.5}, {"r2", 1 - 1.5 / 29.1875}});
  ExpectMetrics(result.baseline(), {{"r2", 0}, {"mse", 29.1875 / 4}});
  const v1::Evaluation flat =
      Measure(output_spec, {.targets = {{1, 1}}}, Numbers{1, 2}, Numbers{1});
  EXPECT_FALSE(flat.metrics().contains("r2"));
  EXPECT_TRUE(flat.undefined_metrics().contains("r2"));
}

TEST(Metrics, TwoClasses) {
  const v1::Evaluation result = MeasureTwo({0, 0, 1, 1}, {0.1, 0.4, 0.35, 0.8});
  ExpectMetrics(result.metrics(), {{"accuracy", 0.75},
                                   {"balanced_accuracy", 0.75},
                                   {"precision", 1},
                                   {"recall", 0.5},
                                   {"specificity", 1},
                                   {"false_positive_rate", 0},
                                   {"f1", 2.0 / 3},
                                   {"roc_auc", 0.75},
                                   {"pr_auc", (1 + 2.0 / 3) / 2},
                                   {"log_loss", -std::log(0.9 * 0.6 * 0.35 * 0.8) / 4},
                                   {"brier", (0.01 + 0.16 + 0.4225 + 0.04) / 4},
                                   {"bayes_error", (0.1 + 0.4 + 0.35 + 0.2) / 4}});
  ExpectMetrics(result.baseline(), {{"accuracy", 0.5}, {"roc_auc", 0.5}, {"pr_auc", 0.5}});
  EXPECT_THAT(result.confusion().rows(0).counts(), ElementsAre(2, 0));
  EXPECT_THAT(result.confusion().rows(1).counts(), ElementsAre(1, 1));
}

TEST(Metrics, AThresholdAndCosts) {
  v1::DecisionOptions decision;
  decision.set_threshold(0.4);
  decision.set_false_negative_cost(5);
  ExpectMetrics(MeasureTwo({0, 0, 1, 1}, {0.1, 0.4, 0.35, 0.8}, decision).metrics(),
                {{"false_positive_rate", 0.5}, {"cost_sensitive_accuracy", 2.0 / (2 + 1 + 5)}});
  EXPECT_TRUE(
      Refused(CheckDecision({Task::kRegression, {"y"}}, decision), reason::kInvalidRequest));
}

TEST(Metrics, UndefinedOnesAreAbsentAndCertainMistakesFinite) {
  const v1::Evaluation result = MeasureTwo({1, 1}, {0, 0});
  for (const char* name : {"roc_auc", "precision", "specificity"}) {
    EXPECT_FALSE(result.metrics().contains(name)) << name;
    EXPECT_NE(result.undefined_metrics().at(name), "") << name;
  }
  ExpectMetrics(result.metrics(), {{"log_loss", 52 * std::log(2)}, {"f1", 0}});
}

TEST(Metrics, ManyClasses) {
  // The predictions are a, c, b, a, a, b, each with a probability of 0.6.
  Numbers scores(18, 0.2);
  for (const int at : {0, 5, 7, 9, 12, 16}) scores[at] = 0.6;
  const v1::Evaluation result = Measure({Task::kClassification, {"y"}, {"a", "b", "c"}},
                                        {{0, 1, 2, 0, 1, 2}}, scores, Numbers(3, 1.0 / 3));
  ExpectMetrics(result.metrics(), {{"accuracy", 1.0 / 3},
                                   {"f1_micro", 1.0 / 3},
                                   {"precision_macro", 2.0 / 9},
                                   {"recall_macro", 1.0 / 3},
                                   {"f1_macro", 0.8 / 3},
                                   {"brier", (2 * 0.24 + 4 * 1.04) / 6},
                                   {"roc_auc", (0.875 + 0.25 + 0.375) / 3},
                                   {"pr_auc", (2.0 / 3 + 1.0 / 3 + 1.0 / 3) / 3}});
  ExpectMetrics(result.classes(0).metrics(), {{"precision", 2.0 / 3}, {"recall", 1}});
}

TEST(Metrics, RankingWithTiesAgreesWithCountingPairs) {
  Random random(0);
  for (int trial = 0; trial < 100; ++trial) {
    Numbers positives(1 + random.Below(20));
    Numbers negatives(1 + random.Below(20));
    for (double& score : positives) score = static_cast<double>(1 + random.Below(6));
    for (double& score : negatives) score = static_cast<double>(random.Below(6));
    double pairs = 0;
    double precisions = 0;
    for (const double score : positives) {
      double hits = 0;
      double misses = 0;
      for (const double other : positives) hits += other >= score;
      for (const double other : negatives) {
        misses += other >= score;
        pairs += score == other ? 0.5 : score > other;
      }
      precisions += hits / (hits + misses);
    }
    const RankingScores scores =
        ScoreRanking({{positives.begin(), positives.end()}, {negatives.begin(), negatives.end()}});
    EXPECT_NEAR(*scores.roc_auc, pairs / positives.size() / negatives.size(), 1e-12);
    EXPECT_NEAR(*scores.average_precision, precisions / positives.size(), 1e-12);
  }
}

TEST(CrossValidate, AFoldColumnGivesTheScoresWorkedOutByHand) {
  // The other folds' means are 6, 4.5 and 3.5, so the mean absolute errors are 4, 1 and 3.5.
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                            Infer("f,x,y\n10,1,7\n1,2,1\n2,3,4\n1,4,3\n2,5,6\n10,6,7\n"));
  v1::Spec spec = MakeSpec("y", "baseline");
  spec.mutable_splitting()->set_fold_column("f");
  FITD_ASSERT_OK_AND_ASSIGN(const v1::CrossValidation result,
                            CrossValidate(spec, dataset, SelectModel));
  ASSERT_EQ(result.folds_size(), 3);
  EXPECT_EQ(result.folds(2).fold(), "10");
  ExpectMetrics(result.folds(0).metrics(), {{"mae", 4}});
  ExpectMetrics(result.metrics(), {{"mae", 8.5 / 3}});
  ExpectMetrics(result.std_deviation(), {{"mae", std::sqrt((29.25 - 8.5 * 8.5 / 3) / 2)}});
  EXPECT_THAT(result.spec().features(), ElementsAre("x"));
  EXPECT_THAT(ReasonsOf(result.warnings()), Contains("METRIC_UNDEFINED_IN_FOLDS"));

  spec.mutable_splitting()->Clear();
  spec.mutable_splitting()->set_folds(7);
  EXPECT_TRUE(Refused(CrossValidate(spec, dataset, SelectModel), reason::kUnsuitableData,
                      {"`spec.splitting.folds`"}));
}

TEST(CrossValidate, EveryLearnerThatUsesFeaturesBeatsTheBaseline) {
  const std::string csv = SampleCsv(300);
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(csv));
  for (const v1::Spec& spec : SampleSpecs()) {
    FITD_ASSERT_OK_AND_ASSIGN(const v1::CrossValidation result,
                              CrossValidate(spec, dataset, SelectModel));
    const auto loss = [](const auto& scores) {
      return scores.contains("mse") ? scores.at("mse") : 1 - scores.at("accuracy");
    };
    const double ratio = loss(result.metrics()) / loss(result.baseline());
    if (FindLearner(spec.learner()).value()->traits.uses_features) {
      EXPECT_LT(ratio, 0.7) << spec.ShortDebugString();
    } else {
      EXPECT_NEAR(ratio, 1, 1e-12);
    }
  }
}

absl::StatusOr<v1::Evaluation> EvaluateOn(const Pipeline& pipeline, const Strings& batches) {
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(pipeline, {}));
  for (const std::string& csv : batches) {
    FITD_ASSIGN_OR_RETURN(const Table table, ReadFile(csv, {}, evaluator.fields()));
    FITD_RETURN_IF_ERROR(evaluator.Add(table));
  }
  return evaluator.Finish({});
}

TEST(Evaluator, TheHoldoutReportIsTheStoredModelOnTheHeldOutRows) {
  const std::string csv = SampleCsv(200);
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(csv));
  const Cells cells = CellsOf(dataset);
  for (const v1::Spec& spec : SampleSpecs()) {
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, Train(spec, {}, dataset, SelectModel));
    EXPECT_EQ(model.record.provenance().training_rows(), 160U);
    FITD_ASSERT_OK_AND_ASSIGN(const TrainingPlan plan, PlanTraining(spec, dataset));
    Strings batches;
    for (const RowIndex row :
         SetAside(plan, plan.rows, 40, Random(spec.seed(), kHoldoutStream)).held_out) {
      const Strings& r = cells[row];
      batches.push_back(SampleCsv(0) +
                        fmt::format("{},{},{},{},{},{}", r[0], r[1], r[2], r[3], r[4], r[5]));
    }
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel stored, ReadModelFile(BytesOf(model)));
    FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation result, EvaluateOn(stored.pipeline, batches));
    for (const auto& [name, value] : model.record.holdout().metrics()) {
      EXPECT_NEAR(result.metrics().at(name), value, 1e-12) << name;
    }
  }
}

TEST(Evaluator, ReadsLabelsAsTrainingDid) {
  const std::string csv = "c,y\na,2.5\na,2.50\nb,1\nb,1.0\nb,NA\n";
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, MakeSpec("y", "baseline")));
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation result,
                            EvaluateOn(model.pipeline, {csv, "c,y\nnew,1\n"}));
  EXPECT_EQ(result.rows(), 5U);
  EXPECT_THAT(ReasonsOf(result.warnings()), ElementsAre("ROWS_WITHOUT_TARGET", "UNSEEN_LEVELS"));
}

}  // namespace
}  // namespace fitd
