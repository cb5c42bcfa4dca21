#include "engine/monitoring/logs/prediction_logs.h"

#include <thread>

#include "engine/base/random.h"
#include "engine/evaluation/train.h"
#include "engine/monitoring/logs/segment_store.h"
#include "engine/search/select_model.h"
#include "engine/store/migrations.h"
#include "engine/table/readers/file_reader.h"
#include "tests/support/registry_fixture.h"

namespace fitd {
namespace {

// The model "m" predicts y = x, and logs by the column "id".
class PredictionLogsTest : public RegistryFixture {
 protected:
  void SetUp() override {
    ReadOptions options;
    v1::Spec spec;
    spec.add_targets("y");
    spec.set_learner("linear_regression");
    const TrainedModel model =
        Train(spec, 0, *InferFile("x,y\n1,1\n2,2\n4,4\n", options), SelectModel).value();
    TempBlob file = TempBlobOf("");
    FITD_ASSERT_OK(
        WriteModelFile(model, [&](std::string_view piece) { return file.Append(piece); }));
    FITD_ASSERT_OK(registry_->versions.Import("m", std::move(file)));
    Enable();
  }

  void Enable(double fraction = 1) {
    v1::EnableLogRequest request;
    request.set_model("m");
    request.mutable_settings()->set_key("id");
    request.mutable_settings()->set_inputs(true);
    request.mutable_settings()->set_fraction(fraction);
    FITD_ASSERT_OK(logs_.Enable(request));
  }

  void Predict(const std::string& rows, LogWriter& writer) {
    const Route route = registry_->models.ResolveRoute("m").value();
    const Pipeline& pipeline = route.model->pipeline;
    const Table table =
        ReadFile("id,x\n" + rows, {.header = true}, WithKey(pipeline.inputs, *route.log)).value();
    const Rows all = Rows::All(table.rows);
    writer.Add(route, false, pipeline.inputs, table, all,
               Predictor::Create(pipeline, {})->Predict(table, all).value());
  }

  void Record(const std::string& rows) {
    FITD_ASSERT_OK_AND_ASSIGN(OutcomeUpload upload, logs_.StartOutcomes("m"));
    FITD_ASSERT_OK(
        upload.Add(ReadFile("id,y\n" + rows, {.header = true}, upload.fields()).value()));
    FITD_ASSERT_OK(upload.Finish({}, {}));
  }

  void Erase(const std::string& key) {
    v1::EraseKeysRequest request;
    request.set_model("m");
    request.add_keys(key);
    FITD_ASSERT_OK(logs_.Erase(request));
  }

  v1::VersionPerformance Scores() {
    v1::GetPerformanceRequest request;
    request.set_model("m");
    return logs_.Performance(request).value().versions(0);
  }

  size_t CountSegments() { return ListSegments(*registry_->store.catalog, "m")->size(); }

  PredictionLogs logs_{*registry_, size_t{1} << 20, /*does_upkeep=*/false};
};

TEST_F(PredictionLogsTest, AgreesWithAPlainMapThroughCorrectionsErasureAndCompaction) {
  Random random(1);
  std::map<size_t, double> predicted;
  std::map<size_t, double> outcomes;
  for (int step = 0; step < 90; ++step) {
    const size_t key = random.Below(40);
    const auto value = static_cast<double>(random.Below(100));
    if (step % 10 == 9) {
      Erase(std::to_string(key));
      predicted.erase(key);
      outcomes.erase(key);
    } else if (step % 2 == 0) {
      Record(fmt::format("{}.0,{}\n", key, outcomes[key] = value));
    } else {
      Predict(fmt::format("{},{}\n", key, predicted[key] = static_cast<double>(key)),
              logs_.writer());
    }
    FITD_ASSERT_OK(CompactLog(registry_->store, *registry_->models.ResolveRoute("m")->log));
  }
  std::erase_if(outcomes, [&](const auto& outcome) { return !predicted.contains(outcome.first); });
  double error = 0;
  for (const auto& [key, outcome] : outcomes) error += std::abs(outcome - predicted[key]);
  const v1::VersionPerformance scores = Scores();
  ASSERT_EQ(scores.rows(), outcomes.size());
  EXPECT_NEAR(scores.metrics().at("mae"), error / static_cast<double>(outcomes.size()), 1e-9);
  EXPECT_LT(CountSegments(), 16U);
  EXPECT_EQ(CountBlobs(), CountSegments() + 1) << "and the model";
}

TEST_F(PredictionLogsTest, AnOutcomeSentAgainAdmitsNoLaterPredictionButACorrectionDoes) {
  Predict("again,1\ncorrected,1\n", logs_.writer());
  Record("again,5\ncorrected,7\n");
  std::this_thread::sleep_for(std::chrono::milliseconds(1100));
  Predict("again,5\ncorrected,5\n", logs_.writer());
  Record("again,5\ncorrected,5\n");
  EXPECT_NEAR(Scores().metrics().at("mae"), (4 + 0) / 2.0, 1e-9);
}

TEST_F(PredictionLogsTest, ALowerFractionKeepsTheOutcomesOfWhatWasLogged) {
  Predict("a,1\nb,2\nc,3\n", logs_.writer());
  Enable(1e-6);
  Record("a,1\nb,2\nc,3\n");
  EXPECT_EQ(Scores().rows(), 3);
}

TEST_F(PredictionLogsTest, AnErasureReachesRowsThatAnotherReplicaStillHolds) {
  LogWriter replica(registry_->store, size_t{1} << 20);
  Predict("a,1\nb,2\n", replica);
  Erase("a");
  FITD_ASSERT_OK(replica.Flush());
  EXPECT_EQ(logs_.Get("m")->predictions(), 1U);
  std::this_thread::sleep_for(std::chrono::milliseconds(2));
  Predict("a,1\n", replica);
  FITD_ASSERT_OK(replica.Flush());
  EXPECT_EQ(logs_.Get("m")->predictions(), 2U) << "a later prediction is a new row";
}

TEST_F(PredictionLogsTest, RowsOfADeletedLogDoNotReachTheNext) {
  LogWriter replica(registry_->store, size_t{1} << 20);
  Predict("a,1\n", replica);
  v1::DisableLogRequest request;
  request.set_model("m");
  request.set_delete_rows(true);
  FITD_ASSERT_OK(logs_.Disable(request));
  Enable();
  FITD_ASSERT_OK(replica.Flush());
  EXPECT_EQ(logs_.Get("m")->predictions(), 0U);
  EXPECT_EQ(CountBlobs(), 1);
}

TEST_F(PredictionLogsTest, WhileTheStoreFailsRowsWaitOrAreCountedAsDropped) {
  const auto rename = [&](const std::string& change) {
    FITD_ASSERT_OK(registry_->store.catalog->Transact(
        [&](Transaction& transaction) { return transaction.Define("ALTER TABLE " + change); }));
  };
  LogWriter writer(registry_->store, 1000);
  rename("log_erasures RENAME TO away");
  for (int i = 0; i < 100; ++i) Predict(fmt::format("k{},1\n", i), writer);
  EXPECT_FALSE(writer.Flush().ok());
  rename("away RENAME TO log_erasures");
  FITD_ASSERT_OK(writer.Flush());
  const LogCounts counts = writer.counts()["m"];
  EXPECT_GT(counts.stored, 10U);
  EXPECT_GT(counts.buffer_full, 50U);
  EXPECT_EQ(counts.stored + counts.buffer_full, 100U);
  EXPECT_EQ(logs_.Get("m")->predictions(), counts.stored);
}

TEST_F(PredictionLogsTest, ManyThreadsLoseNoRow) {
  {
    std::vector<std::jthread> callers;
    callers.reserve(4);
    for (int thread = 0; thread < 4; ++thread) {
      callers.emplace_back([&, thread] {
        for (int call = 0; call < 50; ++call) {
          std::string rows;
          for (int row = 0; row < (call % 2 == 0 ? 1 : 39); ++row)
            rows += fmt::format("k{}-{}-{},1\n", thread, call, row);
          Predict(rows, logs_.writer());
          if (call % 20 == 0) Erase("absent");
        }
      });
    }
  }
  EXPECT_EQ(Scores().predictions(), 4U * 25 * 40);
}

TEST_F(StoreFixture, TheFirstCatalogsDatasetsBecomeFirstVersionsThatItsJobsHold) {
  const std::unique_ptr<Catalog> catalog = OpenBareCatalog();
  FITD_ASSERT_OK(catalog->Migrate(Migrations().first(1)));
  FITD_ASSERT_OK(catalog->Change("INSERT INTO datasets VALUES ('d', 'a', 0, 'b', NULL, '', '')"));
  FITD_ASSERT_OK(
      catalog->Change("INSERT INTO jobs VALUES (1, 'j', NULL, 1, 'd', '', '', ''), (2, 'k', NULL, "
                      "1, '~t', '', '', '')"));
  FITD_ASSERT_OK(catalog->Migrate(Migrations()));
  FITD_ASSERT_OK_AND_ASSIGN(const StoredDataset stored, catalog->Read([](Transaction& transaction) {
    return FindDataset(transaction, "d:1");
  }));
  EXPECT_EQ(stored.columns_blob, "b");
  EXPECT_THAT(FirstCells(*catalog->Query("SELECT dataset FROM jobs ORDER BY position")),
              testing::ElementsAre("d:1", "~t"));
  EXPECT_THAT(FirstCells(*catalog->Query("SELECT hash FROM used_blobs ORDER BY hash")),
              testing::ElementsAre("a", "b"));
}

}  // namespace
}  // namespace fitd
