// What needs several columns at once: filling a gap from the others, and a column that gives the
// target away.
#include "tests/support/models.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::Not;

// b = 2 a + 10 for the colour red, and 2 a otherwise. Every fifth b is a gap.
std::string RelatedColumns() {
  std::string csv = "a,colour,b,y\n";
  for (int a = 0; a < 200; ++a) {
    const bool red = a % 3 == 0;
    csv += fmt::format("{},{},{},{}\n", a, red ? "red" : "blue",
                       a % 5 == 0 ? "" : std::to_string(2 * a + 10 * red),
                       a % 5 == 0 ? 100 : 1 + a % 2);
  }
  return csv;
}

TEST(Impute, RegressionFillsAGapFromTheOtherColumns) {
  v1::Spec spec = MakeSpec("y", "ridge");
  SetOptions(spec, "b", {{"impute", "regression"}, {"scale", "none"}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel trained, TrainOn(RelatedColumns(), spec));
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, ReadModelFile(BytesOf(trained)));
  FITD_ASSERT_OK_AND_ASSIGN(
      const v1::PredictResponse response,
      PredictOn(model.pipeline, FileData("a,colour,b\n50,red,\n60,blue,\n1,red,7\n"),
                {v1::OUTPUT_ENCODED}));
  const v1::Column& b = *response.table().columns().rbegin();
  ASSERT_EQ(b.name(), "b");
  EXPECT_THAT(b.numbers(), testing::Pointwise(testing::DoubleNear(0.1), {110.0, 120.0, 7.0}));
}

TEST(Impute, DropLeavesOutTrainingRowsButAnswersEveryRow) {
  v1::Spec spec = MakeSpec("y", "baseline");
  SetOptions(spec, "b", {{"impute", "drop"}});
  FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(RelatedColumns(), spec));
  EXPECT_THAT(ReasonsOf(model.record.warnings()), Contains("ROWS_WITH_GAPS"));
  FITD_ASSERT_OK_AND_ASSIGN(const v1::PredictResponse response,
                            PredictOn(model.pipeline, FileData("a,colour,b\n50,red,\n")));
  EXPECT_DOUBLE_EQ(response.table().columns(0).numbers(0), 1.5);
}

// The warnings where the column c is cell(y, noise), for a target y of numbers or of their signs.
Strings WarningsFor(bool classes, absl::FunctionRef<std::string(double y, double noise)> cell) {
  Random random(4);
  std::string csv = "c,other,y\n";
  for (int row = 0; row < 400; ++row) {
    const double y = random.Normal();
    const std::string c = cell(y, random.Normal());
    csv += fmt::format("{},{},{}\n", c, random.Normal(), classes ? y > 0 : y);
  }
  return ReasonsOf(TrainOn(csv, MakeSpec("y", "decision_tree")).value().record.warnings());
}

TEST(Leaks, AreFoundWhateverTheirShape) {
  EXPECT_THAT(WarningsFor(false, [](double y, double) { return FormatNumber(std::exp(3 * y)); }),
              Contains("TARGET_LEAK"));
  EXPECT_THAT(WarningsFor(true, [](double y, double) { return y > 0 ? "paid" : "open"; }),
              Contains("TARGET_LEAK"));
  EXPECT_THAT(
      WarningsFor(true, [](double y, double noise) { return y > 0 ? FormatNumber(noise) : ""; }),
      Contains("TARGET_LEAK"));
}

TEST(Leaks, AStrongColumnIsNone) {
  for (const bool classes : {false, true}) {
    EXPECT_THAT(
        WarningsFor(classes, [](double y, double noise) { return FormatNumber(y + 0.3 * noise); }),
        Not(Contains("TARGET_LEAK")));
  }
}

}  // namespace
}  // namespace fitd
