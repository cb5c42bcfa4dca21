// Logged predictions, their outcomes and the live scores, against arithmetic done here.
#include <cmath>
#include <functional>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

// line:1 predicts 2x. The order "o7" has x = 7.
class PredictionLogs : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    TrainLine(2);
    Must(fitd().SetAlias("line:1", "prod"));
  }

  void Enable(Words flags = {}) const {
    flags.insert(flags.begin(), {"logs", "enable", "line", "--key", "order"});
    EXPECT_THAT(Output(flags), HasSubstr("line are being logged"));
  }

  static std::string Orders(int first, int count) {
    std::string csv = "order,x\n";
    for (int x = first; x < first + count; ++x) csv += fmt::format("o{0},{0}\n", x);
    return csv;
  }

  void Serve(int count) const {
    Output({"predict", "line@prod", WriteFile("orders.csv", Orders(0, count))});
  }

  // Returns the path of a file with the outcomes of the first `count` orders.
  std::string Outcomes(int count, const std::function<double(int)>& outcome) const {
    std::string csv = "y,order\n";
    for (int x = count - 1; x >= 0; --x) csv += fmt::format("{},o{}\n", outcome(x), x);
    return WriteFile("outcomes.csv", csv);
  }

  v1::VersionPerformance Live() const {
    const auto found = Json<v1::Performance>({"models", "performance", "line:1", "--json"});
    return found.versions_size() == 1 ? found.versions(0) : v1::VersionPerformance();
  }
};

TEST_F(PredictionLogs, OutcomesThatArriveLaterGiveTheLiveScore) {
  Serve(10);
  Enable();
  EXPECT_THAT(Output({"models", "performance", "line"}), HasSubstr("no logged predictions"));
  Serve(300);
  EXPECT_THAT(Output({"models", "performance", "line"}), HasSubstr("None has an outcome yet"));
  ASSERT_EQ(StopServer(), 0);
  StartServer();
  // Half of the errors are 3 and half are -4.
  const std::string path = Outcomes(200, [](int x) { return 2 * x + (x % 2 == 0 ? 3 : -4); });
  for (int time = 0; time < 2; ++time)
    EXPECT_THAT(Output({"logs", "outcomes", "line", path}), ContainsRegex("matched +200"));
  const v1::VersionPerformance live = Live();
  EXPECT_EQ(live.predictions(), 300);
  ASSERT_EQ(live.rows(), 200);
  EXPECT_NEAR(live.metrics().at("mae"), 3.5, 1e-3);
  EXPECT_NEAR(live.metrics().at("rmse"), std::sqrt(12.5), 1e-3);
  EXPECT_TRUE(live.worse_than_holdout());
  EXPECT_THAT(Output({"models", "performance", "line", "--days", "1", "--period-hours", "1"}),
              AllOf(ContainsRegex("line:1 +prod +300 +200 +rmse +3.536 +[0-9.]+ to [0-9.]+"),
                    ContainsRegex("mae +3.500"), HasSubstr("clearly worse than on its holdout")));

  // A correction, from a dataset, replaces the errors of the first hundred with 0.
  Output({"datasets", "upload", "corrected", Outcomes(100, [](int x) { return 2 * x; })});
  Output({"logs", "outcomes", "line", "dataset:corrected"});
  EXPECT_NEAR(Live().metrics().at("mae"), 1.75, 1e-3);
}

TEST_F(PredictionLogs, OutcomesThatMatchNothingAreReportedAndWaitForTheirPrediction) {
  Enable();
  Serve(2);
  const std::string path = WriteFile("few.csv", "order,y\no0,1\no1,\n,5\no2,5\n");
  EXPECT_THAT(
      Output({"logs", "outcomes", "line", path}),
      AllOf(HasSubstr("4 rows"), ContainsRegex(" matched +1"), ContainsRegex("unmatched +1"),
            ContainsRegex("incomplete +2"), HasSubstr("Unmatched keys: \"o2\"\n")));
  Serve(3);
  EXPECT_EQ(Live().rows(), 2);
  EXPECT_THAT(Refusal(1, {"logs", "outcomes", "line", WriteFile("keyless.csv", "x,y\n1,2\n")}),
              HasSubstr("\"order\""));
  Refusal(1, {"logs", "outcomes", "line", WriteFile("bad.csv", "order,y\no1,2\no0,oops\n")});
  EXPECT_EQ(Live().rows(), 2) << "a refused file stores nothing";
}

TEST_F(PredictionLogs, ASampleKeepsTheSameKeysOfPredictionsAndOutcomes) {
  Enable({"--fraction", "0.25", "--keep-days", "7"});
  Serve(1000);
  SlopeOf("line");
  const std::string path = Outcomes(1000, [](int x) { return 2 * x; });
  const auto recorded =
      Json<v1::RecordOutcomesResponse>({"logs", "outcomes", "line", path, "--json"});
  EXPECT_NEAR(recorded.matched(), 250, 60);
  EXPECT_EQ(recorded.unmatched(), 0);
  EXPECT_EQ(recorded.unsampled(), 1000 - recorded.matched());
  EXPECT_THAT(Output({"logs", "describe", "line"}),
              AllOf(HasSubstr("25% of the keys"), HasSubstr("7 days"),
                    HasSubstr(fmt::format("{0} predictions and {0} outcomes", recorded.matched())),
                    HasSubstr("1 row since this server started: they had no \"order\"")));
  EXPECT_THAT(Refusal(1, {"logs", "to-dataset", "line", "seen"}), HasSubstr("--inputs"));
}

TEST_F(PredictionLogs, ErasedKeysLeaveTheLogAndTheDatasetsMadeAfterwards) {
  Enable({"--inputs"});
  Serve(1500);
  Output({"logs", "outcomes", "line", Outcomes(1200, [](int x) { return 5 * x; })});
  EXPECT_THAT(Output({"logs", "show", "line", "--key", "o7"}),
              AllOf(ContainsRegex("prediction by line:1 +prediction=14"),
                    ContainsRegex("inputs +x=7\n"), ContainsRegex("outcome +y=35\n")));
  EXPECT_EQ(Output({"logs", "erase", "line", "--key", "o7", "--key", "o1400", "--key", "nobody"}),
            "Erased 2 predictions and 1 outcome from the log of line.\n");
  EXPECT_THAT(Fitctl({"logs", "show", "line", "--key", "o7"}).err, HasSubstr("holds nothing"));
  EXPECT_THAT(Output({"logs", "to-dataset", "line", "seen"}), HasSubstr("1,199 rows"));
  EXPECT_THAT(Output({"predict", "line", "dataset:seen", "--keep", "order", "--skip-drift"}),
              AllOf(HasSubstr("\no8,"), Not(HasSubstr("\no7,"))));
  Output({"models", "retrain", "line", "dataset:seen"});
  EXPECT_NEAR(SlopeOf("line:2"), 5, 1e-3);

  EXPECT_THAT(Fitctl({"logs", "erase", "line", "--key", "o8"}).err, HasSubstr("seen"));
  EXPECT_THAT(Refusal(1, {"logs", "to-dataset", "line", "seen"}), HasSubstr("--replace"));
  EXPECT_THAT(Output({"logs", "to-dataset", "line", "seen", "--new-version", "--days", "1"}),
              HasSubstr("dataset:seen:2: 1,198 rows"));
  EXPECT_THAT(Output({"datasets", "list", "seen"}), HasSubstr("the prediction log of line"));
}

TEST_F(PredictionLogs, DisablingKeepsTheRowsUnlessTheyAreDeleted) {
  Enable();
  Serve(5);
  EXPECT_THAT(Output({"logs", "disable", "line"}), HasSubstr("keeps 5 predictions"));
  Serve(9);
  EXPECT_THAT(Output({"logs", "describe", "line"}),
              AllOf(HasSubstr("not being logged"), HasSubstr("5 predictions")));
  EXPECT_THAT(Must(fitd().LookUpKey("line", "o1")), SizeIs(1));
  EXPECT_THAT(Output({"logs", "disable", "line", "--delete"}), HasSubstr("its log is deleted"));
  Enable();
  EXPECT_THAT(Must(fitd().LookUpKey("line", "o1")), IsEmpty());
}

TEST_F(PredictionLogs, TheGateJudgesAShadowByItsOutcomes) {
  TrainLine(3);
  Enable();
  const Words promote = {"models", "promote", "line:2", "prod", "--if-better-live"};
  EXPECT_NE(Fitctl(promote).status, 0) << "it is not being tried";
  Output({"models", "promote", "line:2", "prod", "--shadow", "1"});
  Must(fitd().Predict("line@prod", client::FileData(Orders(0, 100))));
  ASSERT_TRUE(Eventually([&] { return Must(fitd().LookUpKey("line", "o99")).size() == 2; }));
  EXPECT_THAT(Output({"logs", "show", "line", "--key", "o1"}),
              HasSubstr("shadow prediction by line:2"));

  Output({"logs", "outcomes", "line", Outcomes(100, [](int x) { return 2.1 * x; })});
  EXPECT_THAT(Output({"models", "performance", "line"}), HasSubstr("The gate would refuse it now"));
  EXPECT_THAT(Refusal(3, promote), HasSubstr("no better"));
  Output({"logs", "outcomes", "line", Outcomes(100, [](int x) { return 2.9 * x; })});
  // The root mean square of 0, ..., 99 is 57.30.
  const std::string victory = "line:2 beats line:1: rmse 5.730 against 51.57 on 100 rows";
  EXPECT_THAT(Output({"models", "performance", "line"}), HasSubstr(victory));
  EXPECT_THAT(Output(promote), HasSubstr(victory));
  EXPECT_EQ(SlopeOf("line@prod"), 3);
}

TEST_F(PredictionLogs, ACanaryIsComparedOnTheRowsThatEachSideServed) {
  TrainLine(3);
  Enable();
  Output({"models", "promote", "line:2", "prod", "--canary", "0.5"});
  int candidate_rows = 0;
  for (int x = 0; x < 200; ++x) {
    const auto options = client::PredictOptions().WithRoutingKey(std::to_string(x));
    if (Must(fitd().Predict("line@prod", client::FileData(Orders(x, 1)), options)).model() ==
        "line:2")
      ++candidate_rows;
  }
  Must(fitd().RecordOutcomesFile(
      "line", client::Source::File(Outcomes(200, [](int x) { return 3 * x + 1; }))));
  EXPECT_THAT(Output({"models", "promote", "line:2", "prod", "--if-better-live"}),
              ContainsRegex(fmt::format("rmse 1.000 on {} rows against [0-9.]+ on {} rows",
                                        candidate_rows, 200 - candidate_rows)));
}

TEST_F(PredictionLogs, MistakesAreExplainedInTheWordsOfFitctl) {
  const std::string path = Outcomes(3, [](int x) { return x; });
  EXPECT_THAT(Refusal(1, {"logs", "outcomes", "line", path}), HasSubstr("fitctl logs enable"));
  EXPECT_THAT(Refusal(1, {"logs", "enable", "absent", "--key", "order"}), HasSubstr("no model"));
  EXPECT_THAT(Refusal(2, {"logs", "enable", "line"}), HasSubstr("--key"));
  EXPECT_THAT(Refusal(2, {"logs", "erase", "line"}), HasSubstr("--key"));
  for (const char* flag : {"--fraction", "--keep-days"})
    EXPECT_THAT(Refusal(1, {"logs", "enable", "line", "--key", "order", flag, "0"}),
                HasSubstr(flag));
  Enable();
  for (const char* flag : {"--days", "--period-hours"})
    EXPECT_THAT(Refusal(1, {"models", "performance", "line", flag, "0"}), HasSubstr(flag));
  Refusal(2, {"models", "promote", "line", "prod", "--if-better-live", "--if-better-on", path});
}

TEST_F(PredictionLogs, BatchScoringCanStayOutOfTheDriftCounts) {
  const std::string path = WriteFile("rows.csv", LineCsv(500, 1));
  Output({"predict", "line", path, "--skip-drift"});
  Must(fitd().Predict("line", client::FileData(LineCsv(50, 1)),
                      client::PredictOptions().SkippingDrift()));
  Output({"predict", "line", WriteFile("online.csv", LineCsv(7, 1))});
  EXPECT_EQ(Must(fitd().GetDrift("line")).rows(), 7);
  Output({"models", "export", "line", Path("line.fitd")});
  EXPECT_THAT(Refusal(2, {"predict", Path("line.fitd"), path, "--skip-drift"}),
              HasSubstr("--skip-drift"));
}

}  // namespace
}  // namespace fitd
