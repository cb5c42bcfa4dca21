#include "engine/training/trained_model.h"

#include "engine/base/parallel.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

class ModelFile : public testing::TestWithParam<v1::Spec> {
 protected:
  static TrainedModel Trained(size_t rows) {
    return TrainOn(SampleCsv(rows), GetParam(), {}).value();
  }

  static absl::StatusOr<std::vector<double>> Scores(const TrainedModel& model) {
    return model.pipeline.Score(AwkwardRows(model.pipeline.inputs, 40), Rows::All(40));
  }
};

TEST_P(ModelFile, AReloadedModelHasTheSameAnswersAndBytes) {
  const TrainedModel model = Trained(300);
  const std::string bytes = BytesOf(model);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel loaded, ReadModelFile(bytes));
  EXPECT_EQ(Scores(loaded).value(), Scores(model).value());
  EXPECT_TRUE(BytesOf(loaded) == bytes);
}

TEST_P(ModelFile, TheThreadCountDoesNotChangeAByte) {
  SetThreadCount(1);
  const std::string alone = BytesOf(Trained(6000));
  SetThreadCount(2);
  const std::string together = BytesOf(Trained(6000));
  SetThreadCount(0);
  EXPECT_TRUE(alone == together);
}

TEST_P(ModelFile, TheRecordedSpecTrainsTheSameModel) {
  const TrainedModel model = Trained(100);
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel again,
                            TrainOn(SampleCsv(100), model.record.spec(), {}));
  EXPECT_TRUE(BytesOf(again) == BytesOf(model));
}

TEST_P(ModelFile, TruncationAndFlippedBitsAreRefused) {
  const std::string bytes = BytesOf(Trained(30));
  for (size_t at = 0; at < bytes.size(); at += at < 64 ? 1 : 101) {
    ASSERT_TRUE(Refused(ReadModelFile(bytes.substr(0, at)), reason::kDamagedFile)) << at;
    std::string flipped = bytes;
    flipped[at] ^= 1;
    ASSERT_FALSE(ReadModelFile(flipped).ok()) << at;
  }
}

TEST_P(ModelFile, DamageBehindAValidChecksumIsRefusedOrHarmless) {
  TrainedModel model = Trained(30);
  model.record.Clear();  // So that the damage lands in the pipeline.
  const std::string bytes = BytesOf(model);
  Random random(0);
  size_t loaded_count = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = bytes;
    const size_t at = kModelHeaderBytes + random.Below(bytes.size() - kModelHeaderBytes);
    damaged[at] = static_cast<char>(trial % 2 == 0 ? random.Next() : damaged[at] + 1);
    if (trial % 10 == 0) damaged.resize(at);
    Reseal(damaged);
    const absl::StatusOr<TrainedModel> loaded = ReadModelFile(damaged);
    if (!loaded.ok()) {
      ASSERT_THAT(ReasonOf(loaded.status()), testing::AnyOf("DAMAGED_FILE", "NEWER_FORMAT"));
      continue;
    }
    ++loaded_count;
    for (const double score : Scores(*loaded).value_or(std::vector<double>())) {
      ASSERT_TRUE(std::isfinite(score)) << at;
    }
  }
  EXPECT_GT(loaded_count, 0U);
}

INSTANTIATE_TEST_SUITE_P(EveryLearner, ModelFile, testing::ValuesIn(SampleSpecs()),
                         [](const auto& test) {
                           return test.param.learner() + "_" + test.param.targets(0);
                         });

TEST(ModelFormat, ALargeFileHasThePlainChecksum) {
  TrainedModel model = TrainOn(SampleCsv(30), SampleSpecs()[0]).value();
  model.record.mutable_spec()->add_targets(std::string(2'500'000, 'y'));
  const std::string bytes = BytesOf(model);
  std::string resealed = bytes;
  Reseal(resealed);
  EXPECT_TRUE(resealed == bytes);
  EXPECT_TRUE(ReadModelFile(bytes).ok());
}

TEST(ModelFormat, ANewerOneAsksForAnUpgrade) {
  std::string bytes = BytesOf(TrainOn(SampleCsv(30), SampleSpecs()[0]).value());
  bytes[8] = kModelFormatVersion + 1;
  EXPECT_TRUE(Refused(ReadModelFile(bytes), reason::kNewerFormat, {"upgrade"}));
}

TEST(ModelFormat, EveryKindOfEncoderSurvivesIt) {
  const std::string csv = RichCsv();
  for (const char* learner :
       {"logistic_regression", "naive_bayes", "knn", "lda", "gradient_boosting"}) {
    SCOPED_TRACE(learner);
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, RichSpec(learner)));
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel loaded, ReadModelFile(BytesOf(model)));
    const Table table = ReadFile(csv, {}, loaded.pipeline.inputs).value();
    EXPECT_EQ(loaded.pipeline.Score(table, Rows::All(table.rows)).value(),
              model.pipeline.Score(table, Rows::All(table.rows)).value());
  }
}

}  // namespace
}  // namespace fitd
