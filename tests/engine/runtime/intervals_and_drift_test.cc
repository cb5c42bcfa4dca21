#include "engine/runtime/training_summary/drift_baseline.h"
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

v1::Spec ThreeFeatureSpec(const std::string& target, const std::string& learner) {
  v1::Spec spec = MakeSpec(target, learner);
  for (const char* feature : {"x", "z", "colour"}) spec.add_features(feature);
  return spec;
}

TEST(Intervals, TakeTheRankThatTheGuaranteeNeeds) {
  const OutputSpec output_spec{Task::kRegression, {"y"}};
  const HeldOutErrors errors = HeldOutErrors::Of(
      output_spec, {{}, {{5, -1, 9, 2, -7, 3, 8, 4, -6}}}, std::vector<double>(9));
  EXPECT_EQ(errors.Bounds(output_spec, 0.7)->at(0), 7);
  EXPECT_EQ(errors.Bounds(output_spec, 0.71)->at(0), 8);
  EXPECT_EQ(errors.Bounds(output_spec, 0.9)->at(0), 9);
  EXPECT_TRUE(
      Refused(errors.Bounds(output_spec, 0.95), reason::kUnsuitableData, {"at least 19", "has 9"}));
  for (const double level : {0.0, 1.0, 90.0, kMissing})
    EXPECT_TRUE(Refused(errors.Bounds(output_spec, level), reason::kInvalidRequest));
}

TEST(Intervals, CoverNewRowsAsOftenAsTheyPromise) {
  const std::string later = SampleCsv(4000, 1);
  const Cells cells = CellsOf(*Infer(later));
  for (const char* learner : {"ridge", "knn"}) {
    const TrainedModel model =
        TrainOn(SampleCsv(4000), ThreeFeatureSpec("amount", learner), 0.5).value();
    const auto served =
        *PredictOn(ReadModelFile(BytesOf(model))->pipeline, FileData(later), {}, 0.8);
    const std::vector<double> lower = NumbersOf(served, "lower");
    const std::vector<double> upper = NumbersOf(served, "upper");
    double covered = 0;
    for (size_t row = 0; row < cells.size(); ++row)
      covered +=
          std::clamp(std::stod(cells[row][3]), lower[row], upper[row]) == std::stod(cells[row][3]);
    EXPECT_NEAR(covered / 4000, 0.8, 0.03) << learner;
  }
  const TrainedModel model = TrainOn(SampleCsv(4000), ThreeFeatureSpec("kind", "lda"), 0.5).value();
  const auto served = *PredictOn(model.pipeline, FileData(later), {}, 0.95);
  double covered = 0;
  for (const char* label : {"low", "mid", "top"}) {
    const std::vector<double> in_set = NumbersOf(served, std::string("in_set_") + label);
    for (size_t row = 0; row < cells.size(); ++row)
      covered += cells[row][5] == label ? in_set.at(row) : 0;
  }
  EXPECT_NEAR(covered / 4000, 0.95, 0.02);
}

class DriftTest : public testing::Test {
 protected:
  void Train(const std::string& csv, const v1::Spec& spec) {
    pipeline_ = ReadModelFile(BytesOf(TrainOn(csv, spec, 0.2).value())).value().pipeline;
  }
  void Serve(const std::string& csv) {
    FITD_ASSERT_OK(PredictOn(pipeline_, FileData(csv), {}, {}, &sums_));
  }
  v1::Drift Detect() {
    return DetectDrift(pipeline_.drift.value(), pipeline_.inputs, sums_.Take());
  }

  static Strings Drifted(const v1::Drift& drift) {
    Strings names;
    for (const v1::ColumnDrift& column : drift.columns()) {
      if (column.drifted()) names.push_back(column.name());
    }
    if (drift.prediction().drifted()) names.emplace_back("prediction");
    return names;
  }

  // SampleCsv()'s inputs, after `change`.
  static std::string Changed(size_t rows, const std::function<void(size_t, Strings&)>& change) {
    const std::string csv = SampleCsv(rows, 7);
    std::string changed = "x,z,colour\n";
    size_t row = 0;
    for (Strings& cells : CellsOf(*Infer(csv))) {
      change(row++, cells);
      changed += fmt::format("{},{},{}\n", cells[0], cells[1], cells[2]);
    }
    return changed;
  }

  Pipeline pipeline_;
  SumAccumulator sums_;
};

TEST_F(DriftTest, UnchangedRowsRaiseNoAlarmHoweverFewWereTrainedOn) {
  for (const size_t trained : {40, 300, 5000}) {
    for (uint64_t seed = 0; seed < 10; ++seed) {
      Train(SampleCsv(trained, 100 + seed),
            ThreeFeatureSpec(seed % 2 == 0 ? "amount" : "kind", seed % 2 == 0 ? "ridge" : "lda"));
      for (const size_t rows : {200, 3000}) {
        Serve(SampleCsv(rows, seed));
        const v1::Drift drift = Detect();
        EXPECT_TRUE(drift.has_verdict());
        EXPECT_THAT(Drifted(drift), testing::IsEmpty()) << trained << ' ' << seed << ' ' << rows;
      }
    }
  }
}

TEST_F(DriftTest, NamesWhatMovedUnlessThereAreTooFewRows) {
  using testing::ElementsAre;
  Train(SampleCsv(3000), ThreeFeatureSpec("amount", "ridge"));
  const auto shift = [](size_t, Strings& cells) {
    cells[0] = FormatNumber(std::stod(cells[0]) + 1);
  };
  Serve(Changed(199, shift));
  EXPECT_THAT(Drifted(Detect()), testing::IsEmpty());
  Serve(Changed(2000, shift));
  const v1::Drift shifted = Detect();
  EXPECT_THAT(Drifted(shifted), ElementsAre("x", "prediction"));
  // For two normal distributions it is the squared distance of their means, of which bins lose a
  // little.
  EXPECT_NEAR(shifted.columns(0).score(), 0.95, 0.15);

  Serve(Changed(2000, [](size_t row, Strings& cells) {
    if (row % 2 == 0) cells[1].clear();
    if (row % 10 == 0) cells[2] = "pink";
  }));
  const v1::Drift holed = Detect();
  EXPECT_THAT(Drifted(holed), ElementsAre("z", "colour"));
  EXPECT_NEAR(holed.columns(1).gap_fraction(), 0.55, 0.02);
  EXPECT_NEAR(holed.columns(1).training_gap_fraction(), 0.1, 0.02);
  EXPECT_DOUBLE_EQ(holed.columns(2).unseen_fraction(), 0.1);
}

// The first batches are looked at far more closely than the last.
TEST_F(DriftTest, ASortedFileCountsAsAWhole) {
  Train(SampleCsv(3000), ThreeFeatureSpec("amount", "ridge"));
  const std::string csv = SampleCsv(60'000, 1);
  Cells cells = CellsOf(*Infer(csv));
  std::ranges::sort(cells, {}, [](const Strings& row) { return row[2]; });
  for (size_t first = 0; first < cells.size(); first += 1000) {
    std::string batch = "x,z,colour\n";
    for (const Strings& row : std::span(cells).subspan(first, 1000))
      batch += fmt::format("{},{},{}\n", row[0], row[1], row[2]);
    Serve(batch);
  }
  const v1::Drift drift = Detect();
  EXPECT_EQ(drift.rows(), 60'000);
  EXPECT_LT(drift.columns(2).score(), 0.01);
}

TEST_F(DriftTest, LaterDatesAreNoDriftButLongerTextsAre) {
  Train(RichCsv(), RichSpec("logistic_regression"));
  std::string later = "x,age,grade,town,day,note\n";
  for (int row = 0; row < 500; ++row) {
    later +=
        fmt::format("{},{},{},town{},2030-01-01,a far longer note than any that training had\n",
                    row % 7 == 0 ? "" : std::to_string(row % 13), row % 11,
                    row % 3 == 0 ? "low" : "top", row % 4);
  }
  Serve(later);
  Strings drifted = Drifted(Detect());
  std::erase(drifted, "prediction");
  EXPECT_THAT(drifted, testing::ElementsAre("note"));
}

}  // namespace
}  // namespace fitd
