// Training, scoring and searching without labels, with few labels, and from rewards.
#include <numbers>

#include "engine/evaluation/evaluator.h"
#include "engine/evaluation/metrics/cluster_metrics.h"
#include "engine/learners/stored_features.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::ElementsAre;
using Labels = std::vector<int32_t>;

v1::Spec SpecFor(const std::string& learner, const ParamMap& params = {},
                 const std::string& target = "") {
  v1::Spec spec = SampleSpec(target, learner, "features: ['x', 'y']");
  if (target.empty()) spec.clear_targets();
  SetParams(spec, params);
  return spec;
}

// Four clouds, in units far from 1.
std::string CloudsCsv(size_t rows) {
  Random random(2);
  std::string csv = "x,y,cloud\n";
  for (size_t row = 0; row < rows; ++row) {
    const double x = (row % 2 == 0 ? 1000 : 2000) + 50 * random.Normal();
    csv += fmt::format("{:.2f},{:.5f},c{}\n", x,
                       (row % 4 < 2 ? 0.1 : 0.2) + 0.005 * random.Normal(), row % 4);
  }
  return csv;
}

Strings NamesOf(const v1::Table& table) {
  Strings names;
  for (const v1::Column& column : table.columns()) names.push_back(column.name());
  return names;
}

// In pieces of about `piece` bytes, with the model as it was stored.
absl::StatusOr<v1::Evaluation> EvaluateReloaded(const TrainedModel& trained, std::string_view csv,
                                                size_t piece = 1 << 30) {
  FITD_ASSIGN_OR_RETURN(const TrainedModel model, ReadModelFile(BytesOf(trained)));
  FITD_ASSIGN_OR_RETURN(Evaluator evaluator, Evaluator::Create(model.pipeline, {}));
  FileStream stream({}, evaluator.fields());
  for (size_t at = 0; at < csv.size(); at += piece) {
    FITD_RETURN_IF_ERROR(
        stream.Add(csv.substr(at, piece), at + piece >= csv.size(),
                   [&](const Table& table, bool) { return evaluator.Add(table); }));
  }
  return evaluator.Finish({});
}

TEST(ClusterMeasures, ByHand) {
  const std::vector<FeatureInfo> features(1);
  const Points points = Points::Clamped(StoredFeatures(features, {0, 2, 10, 30}));
  EXPECT_NEAR(Silhouette(points, Pairing::kSquaredDifference, Labels{5, 5, 1, 2}).value_or(0),
              (8.0 / 10 + 6.0 / 8) / 4, 1e-12);
  EXPECT_FALSE(Silhouette(points, Pairing::kSquaredDifference, Labels{0, 0, 0, 0}));
  // One pair is together in both, of 1 and 2, where chance gives 1/3. The entropies are 1.5 and 1
  // bits.
  const Agreement agreement =
      Agree(Labels{0, 0, 1, 2, 2}, Labels{0, 0, 1, 1, -1}).value_or(Agreement());
  EXPECT_NEAR(agreement.adjusted_rand_index, 4.0 / 7, 1e-12);
  EXPECT_NEAR(agreement.normalized_mutual_information, 0.8, 1e-12);
}

TEST(Clusters, ASearchFindsTheirNumberAndTheLabelOnlyScoresThem) {
  const std::string csv = CloudsCsv(400);
  for (const auto& [learner, key] :
       {std::pair("kmeans", "n_clusters"), {"gaussian_mixture", "n_components"}}) {
    v1::Spec spec = SpecFor(learner, {}, "cloud");
    AddDimension(spec, key, {1.0, 2.0, 3.0, 4.0, 7.0});
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec, 0.25));
    EXPECT_EQ(model.record.params().at(key).number_value(), 4) << learner;
    EXPECT_EQ(model.record.holdout().metrics().at("adjusted_rand_index"), 1);
    EXPECT_EQ(model.record.diagnosis().verdict(), v1::VERDICT_GOOD_FIT);
    EXPECT_EQ(model.record.projection().groups_size(), 300);
    const double center = model.record.learned(1).table().columns(1).numbers(0);
    EXPECT_NEAR(std::abs(center - 1500), 500, 20);
  }
}

TEST(WithoutLabels, EachTaskAnswersScoresAndCrossValidates) {
  const std::string csv = CloudsCsv(6000);
  for (const auto& [learner, metric, columns] :
       std::vector<std::tuple<std::string, std::string, Strings>>{
           {"kmeans", "silhouette", {"prediction", "distance"}},
           {"pca", "reconstruction_error", {"component_1", "component_2"}},
           {"kernel_density", "log_likelihood", {"log_density"}},
           {"gaussian_mixture", "log_likelihood", {"prediction", "log_density"}},
           {"isolation_forest", "outlier_fraction", {"prediction", "score"}}}) {
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model,
                              TrainOn(CloudsCsv(200), SpecFor(learner), 0.2));
    EXPECT_EQ(NamesOf(PredictOn(model.pipeline, FileData("x,y\n1,2\n")).value().table()), columns);
    FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation whole, EvaluateReloaded(model, csv));
    EXPECT_NEAR(EvaluateReloaded(model, csv, 9000).value().metrics().at(metric),
                whole.metrics().at(metric), 1e-9)
        << learner;
    EXPECT_TRUE(CrossValidateOn(CloudsCsv(100), SpecFor(learner), false)
                    .value()
                    .std_deviation()
                    .contains(metric));
  }
  EXPECT_TRUE(Refused(TrainOn(csv, SpecFor("isolation_forest", {}, "cloud")),
                      reason::kUnsuitableData, {"needs two"}));
}

TEST(Pca, AllComponentsGiveTheRowsBack) {
  v1::Spec spec = SpecFor("pca");
  spec.add_features("cloud");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(CloudsCsv(100), spec));
  FITD_ASSERT_OK_AND_ASSIGN(
      const v1::PredictResponse back,
      PredictOn(model.pipeline, FileData("x,y,cloud\n1234,0.5,c2\n"), {v1::OUTPUT_RECONSTRUCTION}));
  EXPECT_THAT(NamesOf(back.table()), ElementsAre("x", "y", "cloud"));
  EXPECT_NEAR(back.table().columns(0).numbers(0), 1234, 1e-6);
  EXPECT_EQ(back.table().columns(2).strings(0), "c2");
}

TEST(Steps, ProjectionsFeedAnyLearner) {
  const std::string csv = SampleCsv(300);
  for (const char* step : {"pca", "lda"}) {
    for (const char* learner : {"gradient_boosting", "logistic_regression", "naive_bayes"}) {
      FITD_ASSERT_OK_AND_ASSIGN(
          const TrainedModel model,
          TrainOn(csv, SampleSpec("kind", learner, fmt::format("steps {{ name: '{}' }}", step))));
      EXPECT_GT(EvaluateReloaded(model, SampleCsv(300, 1)).value().metrics().at("accuracy"), 0.7)
          << step << learner;
    }
  }
  v1::Spec text = RichSpec("knn");
  text.add_steps()->set_name("pca");
  (*text.mutable_steps(0)->mutable_options())["n_components"].set_number_value(3);
  EXPECT_EQ(TrainOn(RichCsv(), text).value().pipeline.graph.features().size(), 3U);
  EXPECT_TRUE(Refused(TrainOn(csv, SampleSpec("amount", "ridge", "steps { name: 'lda' }")),
                      reason::kInvalidParameter, {"classes"}));
}

// Two rings, of which only the first `labelled` rows say which they are on.
std::string RingsCsv(size_t rows, size_t labelled) {
  Random random(rows);
  std::string csv = "x,y,ring,day\n";
  for (size_t row = 0; row < rows; ++row) {
    const double angle = 2 * std::numbers::pi * random.Uniform();
    const double radius = (row % 2 == 0 ? 1 : 3) + 0.1 * random.Normal();
    const char* ring = row % 2 == 0 ? "in" : "out";
    csv += fmt::format("{:.3f},{:.3f},{},{}\n", radius * std::cos(angle), radius * std::sin(angle),
                       row < labelled ? ring : "", row % 10);
  }
  return csv;
}

TEST(FewLabels, SpreadAlongTheRings) {
  const std::string csv = RingsCsv(1000, 4);
  const auto accuracy = [&](const v1::Spec& spec) {
    return EvaluateReloaded(TrainOn(csv, spec).value(), RingsCsv(300, 300))
        .value()
        .metrics()
        .at("accuracy");
  };
  EXPECT_EQ(accuracy(SpecFor("label_spreading", {{"n_neighbors", 12.0}}, "ring")), 1);
  EXPECT_LT(accuracy(SpecFor("knn", {{"n_neighbors", 1.0}}, "ring")), 0.9);
  EXPECT_TRUE(Refused(TrainOn(RingsCsv(50, 0), SpecFor("self_training", {}, "ring")),
                      reason::kUnsuitableData, {"no row has a value"}));
}

TEST(FewLabels, AreScoredAloneAndNoLaterRowIsLearnedFrom) {
  v1::Spec spec = SpecFor("self_training", {{"base", "qda"}}, "ring");
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(RingsCsv(500, 50), spec, 0.2));
  EXPECT_EQ(model.record.holdout().rows(), 10U);
  EXPECT_EQ(model.record.provenance().training_rows(), 490U);
  EXPECT_GT(model.record.statistics().at("self_labelled_rows"), 300);
  spec.mutable_splitting()->set_time_column("day");
  EXPECT_EQ(TrainOn(RingsCsv(500, 50), spec, 0.2).value().record.provenance().training_rows(),
            400U);
}

// A corridor of cells 0 to 4. Leaving it to the right earns 1, and to the left 0.2.
std::string CorridorCsv(size_t rows, bool only_left = false) {
  Random random(4);
  std::string csv = "cell,action,reward,next_cell,done\n";
  for (size_t row = 0; row < rows; ++row) {
    const int cell = static_cast<int>(row % 5);
    const bool right = random.Below(2) == 0 && !(only_left && cell > 0);
    const int next = cell + (right ? 1 : -1);
    const bool done = next < 0 || next > 4;
    csv += fmt::format("{},{},{},{},{}\n", cell, right ? "right" : "left",
                       next > 4   ? 1
                       : next < 0 ? 0.2
                                  : 0,
                       done ? "" : std::to_string(next), done);
  }
  return csv;
}

TEST(Policy, LearnsAndEstimatesTheValuesOfACorridor) {
  v1::Spec spec = MakeSpec("action", "fitted_q");
  SetParams(spec, {{"terminal", "done"}, {"discount", 0.5}});
  const std::string csv = CorridorCsv(500);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec, 0.2));
  FITD_ASSERT_OK_AND_ASSIGN(const v1::PredictResponse prediction,
                            PredictOn(model.pipeline, FileData("cell\n0\n1\n2\n3\n4\n")));
  EXPECT_THAT(NamesOf(prediction.table()), ElementsAre("prediction", "value_left", "value_right"));
  EXPECT_THAT(prediction.table().columns(0).strings(),
              ElementsAre("left", "right", "right", "right", "right"));
  EXPECT_NEAR(prediction.table().columns(2).numbers(1), 0.125, 1e-6);
  FITD_ASSERT_OK_AND_ASSIGN(const v1::Evaluation found, EvaluateReloaded(model, csv));
  EXPECT_NEAR(found.metrics().at("policy_value"), (0.2 + 0.125 + 0.25 + 0.5 + 1) / 5, 1e-6);
  EXPECT_LT(found.baseline().at("policy_value"), 0.25);
  EXPECT_EQ(found.metrics().at("coverage"), 1);
  EXPECT_THAT(ReasonsOf(EvaluateReloaded(model, CorridorCsv(500, true)).value().warnings()),
              Contains("POOR_COVERAGE"));
  AddDimension(spec, "max_iter", {1.0, 6.0});
  EXPECT_EQ(TrainOn(csv, spec).value().record.params().at("max_iter").number_value(), 6);
}

TEST(Policy, NamesWhatItsLogLacks) {
  const v1::Spec spec = MakeSpec("action", "fitted_q");
  EXPECT_TRUE(Refused(TrainOn("s,action,reward\n1,a,1\n2,b,0\n", spec), reason::kUnknownColumn,
                      {"next_s"}));
  EXPECT_TRUE(Refused(TrainOn("s,action,next_s\n1,a,1\n2,b,0\n", spec), reason::kUnknownColumn,
                      {"reward"}));
  EXPECT_TRUE(Refused(TrainOn("s,action,reward,next_s\n1,a,1,2\n2,b,0,\n", spec),
                      reason::kMalformedValue, {"row 2", "terminal"}));
}

}  // namespace
}  // namespace fitd
