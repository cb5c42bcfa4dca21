// The tables and sentences that fitctl prints.
#include <gmock/gmock.h>

#include "client/fitctl/report/diagnosis_tables.h"
#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/report/search_tables.h"
#include "client/fitctl/text/unicode.h"
#include "tests/fitctl/sample_results.h"

namespace fitd::fitctl {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

TEST(Tables, AlignByWidthAndLeaveOutEmptyColumns) {
  TextTable table({"name", "unused", ">n"});
  table.AddRow({"企鵝", "", "7"});
  table.AddRow({"a\tb", "", "1,234"});
  table.AddRow({"dropped", "x", "0"});
  EXPECT_EQ(table.KeepFirst(2), 1);
  EXPECT_THAT(table.Lines(), ElementsAre("  name      n", "  企鵝      7", "  a\\tb  1,234"));
  EXPECT_EQ(Shortened("企鵝企鵝", 8), "企鵝企鵝");
  EXPECT_EQ(Shortened("企鵝企鵝", 6), "企...");
}

TEST(Tables, ScoresStandBesideTheirIntervalsAndTheBaseline) {
  const v1::Evaluation evaluation = SampleClassification(2);
  EXPECT_THAT(ScoresTable(evaluation, Detail::kSummary).rows()[0],
              ElementsAre("accuracy", "0.8400", "0.7600 to 0.9000", "0.7000"));
  EXPECT_THAT(ScoreNotes(evaluation),
              ElementsAre("f1 is undefined: no row is positive", HasSubstr("baseline"),
                          HasSubstr("\"class 1\", predicted at a probability of 0.5 or more"),
                          HasSubstr("--threshold 0.123456789 ")));
}

TEST(Tables, AMeanOverFoldsBorrowsNoIntervalFromThePooledRows) {
  v1::CrossValidation result = SampleCrossValidation();
  EXPECT_THAT(MeansTable(result).rows()[0],
              ElementsAre("accuracy", "0.8500", "0.07000", "", "0.7000"));
  EXPECT_THAT(FoldsTable(result).rows()[0], ElementsAre("north", "60", "0.8000", "C=10"));
  result.clear_folds();
  EXPECT_THAT(MeansTable(result).rows()[0], Contains("0.7600 to 0.9000"));
}

TEST(Tables, TheCommonestMistakeComesFirst) {
  const TextTable mistakes = MistakesTable(SampleClassification(30).confusion());
  EXPECT_EQ(mistakes.rows().size(), 29);
  EXPECT_THAT(mistakes.rows()[0], ElementsAre("class 28", "class 29", "29"));
}

TEST(Tables, TrialsAreRankedInTheMetricsDirectionWithFailuresLast) {
  v1::ModelVersion version = SampleVersion({});
  EXPECT_THAT(TrialsTable(version).Lines(),
              ElementsAre("  trial  accuracy  std deviation  C      kernel",
                          "      3    0.9000                 0.1    rbf",
                          "      4    0.8000                 3.142  linear",
                          "      1    0.7000        0.02000  0.001  rbf",
                          "      2                           100    poly    failed: it diverged"));
  EXPECT_THAT(SearchNotes(version), ElementsAre("Chose C=0.1 kernel=rbf.", HasSubstr("0.9000"),
                                                "1 trial failed: it diverged"));
  version.mutable_search()->set_higher_is_better(false);
  EXPECT_EQ(TrialsTable(version).rows()[1][0], "1");
}

TEST(Tables, ALeaderboardShowsTheBlendAndWhatEachCandidateCosts) {
  const v1::ModelVersion version = SampleLeaderboard();
  const TextTable board = TrialsTable(version);
  EXPECT_THAT(board.rows()[0],
              ElementsAre("ridge", "1.500", "25.0%", "2 ms", "0.4 µs", "high", "alpha=2"));
  EXPECT_THAT(board.rows()[2], Contains("(dropped: far behind after 1 fold)"));
  EXPECT_EQ(SearchNotes(version)[0],
            "Chose an ensemble of 2 models: 75% random_forest, 25% ridge.");
  EXPECT_THAT(SearchNotes(version), Not(Contains(HasSubstr("failed"))));
}

TEST(Tables, BiasAndVarianceAreSharesOfTheirSum) {
  EXPECT_THAT(BiasVarianceTable(SampleVersion({}).diagnosis().bias_variance()).Lines(),
              ElementsAre("  bias and noise  0.09000  75.0%", "  variance        0.03000  25.0%"));
}

}  // namespace
}  // namespace fitd::fitctl
