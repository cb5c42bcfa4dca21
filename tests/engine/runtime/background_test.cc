#include "engine/runtime/explanations/background.h"

#include <set>

#include "tests/support/models.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

// The second feature has a correlation of 0.8 with the first, and the third is 1 in a quarter.
Problem CorrelatedRows(size_t rows) {
  Random random(1);
  std::vector columns(3, std::vector<double>(rows));
  for (size_t row = 0; row < rows; ++row) {
    columns[0][row] = random.Normal();
    columns[1][row] = 0.8 * columns[0][row] + 0.6 * random.Normal();
    columns[2][row] = row % 4 == 0 ? 1 : 0;
  }
  Problem problem;
  problem.Add({.name = "a"}, columns[0]);
  problem.Add({.name = "b"}, columns[1]);
  problem.Add({.name = "c", .kind = FeatureKind::kIndicator}, columns[2]);
  return problem;
}

TEST(SyntheticRows, HoldNoNumberOfAnyRow) {
  for (const size_t rows : {5, 12, 200, 5000}) {
    const Problem problem = CorrelatedRows(rows);
    const std::vector<double> made_up = SyntheticRows(problem);
    const std::set<double> numbers(made_up.begin(), made_up.end());
    for (const size_t feature : {0, 1}) {
      for (const double value : problem.columns[feature]) ASSERT_FALSE(numbers.contains(value));
    }
  }
}

TEST(SyntheticRows, HaveTheDistributionOfTheRows) {
  const std::vector<double> rows = SyntheticRows(CorrelatedRows(5000));
  ASSERT_EQ(rows.size(), 3 * kBackgroundRows);
  const auto mean_product = [&](size_t first, size_t second) {
    double sum = 0;
    for (size_t at = 0; at < rows.size(); at += 3) sum += rows[at + first] * rows[at + second];
    return sum / kBackgroundRows;
  };
  EXPECT_NEAR(mean_product(0, 0), 1, 0.15);
  EXPECT_NEAR(mean_product(0, 1), 0.8, 0.2);
  EXPECT_NEAR(mean_product(2, 2), 0.25, 0.05);
}

// A learner that says it holds no rows must not have a row's number in its file, scaled or not.
TEST(ModelFile, HoldsANumberOfARowOnlyIfItsRecordSaysSo) {
  const std::string csv = SampleCsv(300);
  int holding = 0;
  for (const v1::Spec& spec : SampleSpecs()) {
    FITD_ASSERT_OK_AND_ASSIGN(const TrainedModel model, TrainOn(csv, spec));
    if (model.record.holds_training_rows()) {
      ++holding;
      continue;
    }
    const std::string file = BytesOf(model);
    FITD_ASSERT_OK_AND_ASSIGN(const Table table, Infer(csv)->Read(model.pipeline.inputs));
    const auto encoded = PredictOn(model.pipeline, FileData(csv), {v1::OUTPUT_ENCODED}).value();
    // Two numbers side by side, since a threshold or an extreme is one of a row too.
    const auto& columns = encoded.table().columns();
    for (size_t row = 0; row < table.rows; ++row) {
      const std::array pair = {columns[0].numbers(static_cast<int>(row)),
                               columns[1].numbers(static_cast<int>(row))};
      if (pair[0] == std::round(pair[0]) || pair[1] == std::round(pair[1]) ||
          std::isnan(pair[0] + pair[1]))
        continue;
      const std::array narrow = {static_cast<float>(pair[0]), static_cast<float>(pair[1])};
      const auto is_in_file = [&](const auto& numbers) {
        return file.find(reinterpret_cast<const char*>(numbers.data()), 0, sizeof(numbers)) !=
               std::string::npos;
      };
      ASSERT_FALSE(is_in_file(pair) || is_in_file(narrow)) << spec.learner() << ", row " << row;
    }
  }
  EXPECT_GT(holding, 3);
}

}  // namespace
}  // namespace fitd
