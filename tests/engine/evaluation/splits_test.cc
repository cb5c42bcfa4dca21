#include <set>

#include "engine/evaluation/splits/folds.h"
#include "engine/evaluation/splits/splits.h"
#include "engine/search/select_model.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::ElementsAre;

Folds FoldsOf(const TrainingPlan& plan) {
  return Folds::Make(plan, plan.rows, plan.resolved.spec.splitting()).value();
}

TEST(Splits, TheHoldoutIsStratifiedSeededAndLeavesEachClassARow) {
  TrainingPlan plan{.ground_truth = {SpillVector<int32_t>(101)}};
  std::fill_n(plan.ground_truth.classes.begin(), 10, 1);
  plan.ground_truth.classes.back() = 2;
  for (RowIndex row = 0; row < 101; ++row) plan.rows.push_back(row);
  const RowSplit split = SetAside(plan, plan.rows, 20, Random(1));
  std::vector<int> held(3);
  for (const RowIndex row : split.held_out) ++held[plan.ground_truth.classes[row]];
  EXPECT_THAT(held, ElementsAre(18, 2, 0));
  std::vector<RowIndex> both;
  std::ranges::merge(split.train, split.held_out, std::back_inserter(both));
  EXPECT_EQ(both, plan.rows);
  EXPECT_EQ(SetAside(plan, plan.rows, 20, Random(1)).held_out, split.held_out);
  EXPECT_NE(SetAside(plan, plan.rows, 20, Random(2)).held_out, split.held_out);
  EXPECT_EQ(SetAside(plan, plan.rows, 101, Random(1)).train.size(), 3U);
}

TEST(Splits, FoldsShareOutEachClassEvenlyAndRepeatsDiffer) {
  const std::string csv = SampleCsv(203) + "0,0,red,0,no,odd\n";
  const TrainingPlan plan = PlanOn(csv, SampleSpec("kind", "", "splitting { repeats: 2 }"));
  const Folds folds = FoldsOf(plan);
  std::vector<std::vector<int>> counts(5, std::vector<int>(5));  // Each class, then all together.
  for (const RowIndex row : plan.rows) {
    ++counts[plan.ground_truth.classes[row]][folds.of_position(1)[row]];
    ++counts[4][folds.of_position(1)[row]];
  }
  for (const auto& sizes : counts) EXPECT_LE(std::ranges::max(sizes) - std::ranges::min(sizes), 1);
  EXPECT_THAT(ReasonsOf(folds.warnings()), ElementsAre("CLASS_RARER_THAN_FOLDS"));
  EXPECT_EQ(folds.Name(9), "2.5");
  EXPECT_NE(folds.Split(0).held_out, folds.Split(5).held_out);
}

// Every way in which the plan's rows are ever divided.
std::vector<RowSplit> AllSplits(const TrainingPlan& plan) {
  std::vector<RowSplit> splits = {SetAside(plan, plan.rows, 40, Random(3)),
                                  InnerSplitter(plan)(plan.rows, 0.1)};
  const Folds folds = FoldsOf(plan);
  for (size_t fold = 0; fold < folds.count(); ++fold) splits.push_back(folds.Split(fold));
  return splits;
}

TEST(Splits, AGroupStaysOnOneSide) {
  const std::string csv = PlainCsv(200);
  for (const std::string how : {"repeats: 2", "leave_one_out: true", "validation_fraction: 0.3"}) {
    const TrainingPlan plan =
        PlanOn(csv, PlainSpec("flag", "", "splitting { group_column: 'person' " + how + "}"));
    for (const RowSplit& split : AllSplits(plan)) {
      std::set<RowIndex> people;
      for (const RowIndex row : split.held_out) people.insert(row / 4);
      EXPECT_EQ(split.held_out.size(), 4 * people.size()) << how;
      EXPECT_THAT(split.held_out.size(), testing::AllOf(testing::Gt(0), testing::Le(60))) << how;
    }
  }
}

TEST(Splits, ScoredRowsAreLaterThanAllTrainingRows) {
  const std::string csv = PlainCsv(200);
  const TrainingPlan plan = PlanOn(csv, PlainSpec("y", "", "splitting { time_column: 'day' }"));
  const auto time_of = [&](RowIndex row) { return plan.times[row]; };
  for (const RowSplit& split : AllSplits(plan)) {
    ASSERT_GE(split.held_out.size(), 15U);
    EXPECT_LT(time_of(std::ranges::max(split.train, {}, time_of)),
              time_of(std::ranges::min(split.held_out, {}, time_of)));
  }
  const RowSplit last = FoldsOf(plan).Split(4);
  EXPECT_EQ(last.train.size() + last.held_out.size(), 200U);
}

TEST(Splits, RefusesWhatCannotDivideTheRows) {
  const std::string csv = PlainCsv(30);
  const auto run = [&](const std::string& how) {
    return CrossValidateOn(csv, SampleSpec("y", "ridge", "features: 'a' splitting {" + how + "}"));
  };
  EXPECT_TRUE(Refused(run("group_column: 'side'"), reason::kUnsuitableData, {"2 groups"}));
  EXPECT_TRUE(Refused(run("time_column: 'side'"), reason::kUnsuitableData, {"neither dates nor"}));
  EXPECT_TRUE(
      Refused(run("time_column: 'day' folds: 20"), reason::kUnsuitableData, {"distinct times"}));
  EXPECT_TRUE(Refused(run("time_column: 'day' repeats: 2"), reason::kInvalidRequest,
                      {"`spec.splitting.repeats`"}));
  EXPECT_TRUE(Refused(run("folds: 3 leave_one_out: true"), reason::kInvalidRequest));
  EXPECT_TRUE(Refused(run("fold_column: 'side' group_column: 'person'"), reason::kUnsuitableData,
                      {"two folds"}));
  EXPECT_TRUE(Refused(run("validation_fraction: 0.001"), reason::kUnsuitableData, {"set aside"}));
}

// The pipeline's bytes after a fit on two of every three rows, with `replacement` for the others.
std::string FitBesideOtherRows(const v1::Spec& spec, std::string_view replacement) {
  const std::string sample = SampleCsv(400);
  std::string csv;
  std::vector<RowIndex> rows;
  RowIndex line = 0;
  for (size_t begin = 0, end = 0; begin < sample.size(); begin = end, ++line) {
    end = sample.find('\n', begin) + 1;
    csv += line % 3 == 1 ? replacement : std::string_view(sample).substr(begin, end - begin);
    if (line > 0 && line % 3 != 1) rows.push_back(line - 1);
  }
  const TrainingPlan plan = PlanTraining(spec, Infer(csv).value()).value();
  const auto fit = SelectModel(plan, rows, spec.splitting(), {}).value().fitted;
  const ArchiveWriter out;  // It may borrow the pipeline's arrays.
  fit.pipeline.Save(out);
  return out.Bytes();
}

TEST(Splits, HeldOutRowsDoNotReachTheFit) {
  for (v1::Spec spec : SampleSpecs()) {
    SetOptions(spec, "z", {{"impute", "median"}});
    EXPECT_TRUE(FitBesideOtherRows(spec, "0,0,red,0,no,low\n") ==
                FitBesideOtherRows(spec, "1e6,,pink,-500,yes,top\n"))
        << spec.ShortDebugString();
  }
}

TEST(Splits, HeldOutRowsDoNotReachASearchOrAThreshold) {
  for (const char* learner : {"gradient_boosting", "knn", "logistic_regression"}) {
    const v1::Spec spec = SampleSpec(
        "flag", learner,
        "search { trials: 3 } decision { false_negative_cost: 3 } splitting { folds: 2 }");
    EXPECT_TRUE(FitBesideOtherRows(spec, "0,0,red,0,no,low\n") ==
                FitBesideOtherRows(spec, "1e6,,pink,-500,yes,top\n"))
        << learner;
  }
}

}  // namespace
}  // namespace fitd
