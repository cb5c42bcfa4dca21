// Gates, canaries, shadows and drift, as a caller sees them.
#include <set>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;

class Promotion : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    for (const double slope : {1, 2}) TrainLine(slope);
    Must(fitd().SetAlias("line:1", "prod"));
  }

  std::string Answerer(const std::string& key = "") const {
    return Must(fitd().Predict("line@prod", client::RowBuilder().Add({{"x", 3}}).Build(),
                               client::PredictOptions().WithRoutingKey(key)))
        .model();
  }

  std::set<int> KeysOnCanary() const {
    std::set<int> keys;
    for (int key = 0; key < 400; ++key) {
      if (Answerer(std::to_string(key)) == "line:2") keys.insert(key);
    }
    return keys;
  }
};

TEST_F(Promotion, TheGateNeedsAClearGainAndShowsBothScores) {
  const auto promote = [&](double slope, int rows = 50) {
    return Words{"models", "promote",        "line:2",
                 "prod",   "--if-better-on", WriteFile("rows.csv", LineCsv(rows, slope))};
  };
  // With x = 0 to 49, the root of the mean square is 28.43.
  EXPECT_THAT(Refusal(3, promote(0)), HasSubstr("no better than line:1: rmse 56.87 against 28.43"));
  EXPECT_THAT(Refusal(3, promote(1.5)), HasSubstr("the alias stays"));
  EXPECT_THAT(Refusal(1, promote(2, 10)), HasSubstr("at least 30 rows"));
  EXPECT_EQ(Answerer(), "line:1");
  EXPECT_THAT(Output(promote(3)), HasSubstr("line:2 beats line:1: rmse 28.43 against 56.87"));
  EXPECT_EQ(Answerer(), "line:2");
  EXPECT_LT(Must(fitd().ListAliasHistory("line")).at(0).comparison().p_value(), 1e-6);
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(data_dir() + "/blobs"), {}), 2);
}

TEST_F(Promotion, AScriptTellsTheGatesRefusalFromAnOutage) {
  const Words promote = {"models", "promote",        "line:2",
                         "prod",   "--if-better-on", WriteFile("rows.csv", LineCsv(50, 1)),
                         "--json", "--timeout",      "1"};
  const Ended refused = Fitctl(promote);
  EXPECT_EQ(refused.status, 3);
  EXPECT_THAT(refused.out, HasSubstr(R"("reason":"NOT_BETTER")"));
  StopServer();
  const Ended outage = Fitctl(promote);
  EXPECT_EQ(outage.status, 1);
  EXPECT_THAT(outage.out, testing::AllOf(testing::StartsWith(R"({"error": {"code":)"),
                                         testing::Not(HasSubstr("NOT_BETTER"))));
}

TEST_F(Promotion, TheGateRefusesTheCandidatesTrainingRows) {
  const std::string rows = WriteFile("rows.csv", LineCsv(100, 3));
  Output({"train", rows, "--model", "line", "--target", "y", "--learner", "ridge"});
  const auto refusal = [&](const std::string& file) {
    return Refusal(3, {"models", "promote", "line:3", "prod", "--if-better-on", file});
  };
  EXPECT_THAT(refusal(rows), HasSubstr("line:3 was trained on the rows of this same file"));
  EXPECT_THAT(refusal(WriteFile("more.csv", LineCsv(160, 3))),
              testing::ContainsRegex("line:3 was trained on about [45].% of these rows"));
  EXPECT_EQ(Answerer(), "line:1");
}

TEST_F(Promotion, WarnsOfAColumnThatCallersMustNowSend) {
  Must(fitd().Train("line", client::FileData("x,extra,y\n1,5,2\n2,3,4\n3,9,6\n4,1,8\n5,2,10\n"),
                    client::MakeSpec("y", "ridge")));
  EXPECT_THAT(Fitctl({"models", "promote", "line:3", "prod"}).err,
              HasSubstr(R"(line:3 needs "extra")"));
}

TEST_F(Promotion, ADryRunSaysWhatWouldChangeAndChangesNothing) {
  const auto dry_run = [&](Words words) {
    const size_t changes = Must(fitd().ListAliasHistory("line")).size();
    const std::string serving = Answerer();
    words.insert(words.begin(), "models");
    words.emplace_back("--dry-run");
    std::string output = Output(words);
    EXPECT_THAT(output, HasSubstr("nothing changed"));
    EXPECT_EQ(Must(fitd().ListAliasHistory("line")).size(), changes);
    EXPECT_EQ(Answerer(), serving);
    return output;
  };
  EXPECT_THAT(dry_run({"promote", "line:2", "prod"}),
              HasSubstr("line@prod would become line:2; it is line:1."));
  EXPECT_THAT(dry_run({"promote", "line:2", "prod", "--if-better-on",
                       WriteFile("rows.csv", LineCsv(50, 3))}),
              HasSubstr("line:2 beats line:1"));
  EXPECT_THAT(dry_run({"promote", "line:2", "prod", "--shadow", "1"}),
              HasSubstr("would stay line:1, with line:2"));
  EXPECT_FALSE(fitd().GetExperiment("line@prod").ok());

  Output({"models", "promote", "line:2", "prod", "--shadow", "1"});
  EXPECT_THAT(dry_run({"rollback", "line@prod"}), HasSubstr("no longer have line:2"));
  Must(fitd().GetExperiment("line@prod"));
  Must(fitd().SetAlias("line:2", "prod"));
  EXPECT_THAT(dry_run({"rollback", "line@prod"}), HasSubstr("would become line:1; it is line:2."));
  EXPECT_EQ(Must(fitd().RollbackAlias("line@prod")).version(), 1);
}

TEST_F(Promotion, ARollbackWarnsOfAColumnThatCallersMustSendAgain) {
  Must(fitd().Train("line", client::FileData("x,extra,y\n1,5,2\n2,3,4\n3,9,6\n4,1,8\n5,2,10\n"),
                    client::MakeSpec("y", "ridge")));
  for (const char* version : {"line:3", "line:2"}) Must(fitd().SetAlias(version, "prod"));
  EXPECT_THAT(Fitctl({"models", "rollback", "line@prod", "--dry-run"}).err,
              HasSubstr(R"(line:3 needs "extra")"));
}

TEST_F(Promotion, ACanaryKeepsItsCallersAsItGrowsAndOutlastsARestart) {
  Output({"models", "promote", "line:2", "prod", "--canary", "0.2"});
  const std::set<int> few = KeysOnCanary();
  EXPECT_NEAR(static_cast<double>(few.size()), 80, 25);
  EXPECT_THAT(Refusal(1, {"models", "delete", "line:2"}), HasSubstr("is trying"));
  EXPECT_THAT(Http("POST", "/v1/models/line@prod:predict",
                   fmt::format(R"({{"rows": [{{"x": 1}}], "routing_key": "{}"}})", *few.begin()))
                  .body,
              HasSubstr("line:2"));
  StopServer();
  StartServer();
  EXPECT_EQ(KeysOnCanary(), few);
  const v1::ExperimentReport report = Must(fitd().GetExperiment("line@prod"));
  EXPECT_EQ(report.candidate().calls(), 2 * few.size() + 1);
  EXPECT_EQ(report.present().calls(), 2 * (400 - few.size()));

  EXPECT_EQ(
      Http(
          "POST", "/v1/models/line:2:promote",
          R"({"alias": "prod", "experiment": {"kind": "EXPERIMENT_KIND_CANARY", "fraction": 0.6}})")
          .status,
      200);
  const std::set<int> many = KeysOnCanary();
  EXPECT_NEAR(static_cast<double>(many.size()), 240, 30);
  EXPECT_TRUE(std::ranges::includes(many, few));

  EXPECT_THAT(Output({"models", "rollback", "line@prod"}), HasSubstr("stays line:1"));
  EXPECT_TRUE(KeysOnCanary().empty());
  EXPECT_THAT(Refusal(1, {"models", "rollback", "line@prod"}), HasSubstr("pointed nowhere"));
}

TEST_F(Promotion, AShadowNeverAnswersButIsCompared) {
  EXPECT_THAT(Refusal(1, {"models", "promote", "line:2", "prod", "--shadow", "10"}),
              HasSubstr("at most 1"));
  EXPECT_THAT(Refusal(1, {"models", "promote", "line:2", "new", "--shadow", "1"}),
              HasSubstr("first"));
  Output({"models", "promote", "line:2", "prod", "--shadow", "1"});
  for (int call = 0; call < 9; ++call) EXPECT_EQ(Answerer(), "line:1");
  Output({"predict", "line@prod", WriteFile("one.csv", "x\n3\n")});
  v1::ExperimentReport report;
  EXPECT_TRUE(Eventually(
      [&] { return (report = Must(fitd().GetExperiment("line@prod"))).compared_rows() == 10; }));
  EXPECT_NEAR(report.mean_difference(), 3, 1e-9);
  EXPECT_GT(report.candidate().mean_seconds(), 0);
  EXPECT_THAT(Http("GET", "/v1/models/line@prod:experiment").body,
              HasSubstr(R"("compared_rows":"10")"));
  Must(fitd().SetAlias("line:2", "prod"));
  EXPECT_THAT(Refusal(1, {"models", "experiment", "line@prod"}),
              HasSubstr("has no canary or shadow"));
}

TEST_F(Promotion, DriftOutlastsARestartAndReachesTheMetrics) {
  Must(fitd().Train("wide", client::FileData(LineCsv(500, 1)), client::MakeSpec("y", "ridge")));
  Output({"predict", "wide", WriteFile("few.csv", LineCsv(100, 1))});
  EXPECT_THAT(Output({"models", "drift", "wide"}), HasSubstr("100 rows, too few to judge"));
  Output({"predict", "wide", Path("few.csv")});
  StopServer();
  StartServer();
  Output({"predict", "wide", Path("few.csv")});
  EXPECT_THAT(Output({"models", "drift", "wide"}), HasSubstr("300 rows. 1 of 1 column drifted"));
  EXPECT_EQ(Metric(R"(fitd_drifted_columns{model="wide",version="1"})"), 1);
  EXPECT_GT(Metric(R"(fitd_drift_score{model="wide",version="1",column="x"})"), 1);
  EXPECT_THAT(Http("GET", "/v1/models/wide:drift").body, HasSubstr(R"("drifted":true)"));
  EXPECT_THAT(Http("GET", "/v1/models/wide:drift?hours=2").body, HasSubstr(R"("rows":"300")"));
  for (const std::string query : {"hours=169", "hours=many", "days=2", "hours=1&hours=2"})
    EXPECT_EQ(Http("GET", "/v1/models/wide:drift?" + query).status, 400) << query;
}

TEST_F(Promotion, TheMetricsFollowWhatServesAlsoAfterARestart) {
  for (int twice = 0; twice < 2; ++twice)
    Must(fitd().Train("wide", client::FileData(LineCsv(500, 1)), client::MakeSpec("y", "ridge")));
  Must(fitd().SetAlias("wide:1", "prod"));
  Output({"predict", "wide@prod", WriteFile("few.csv", LineCsv(300, 1))});
  StopServer();
  StartServer();
  const std::string drift = R"(fitd_drifted_columns{model="wide",version="1"})";
  const std::string alias = R"(fitd_alias_version{model="wide",alias="prod"})";
  EXPECT_EQ(Metric(drift), 1);
  EXPECT_EQ(Metric(alias), 1);
  Must(fitd().SetAlias("wide:2", "prod"));
  EXPECT_EQ(Metric(drift), -1);
  EXPECT_EQ(Metric(alias), 2);
  EXPECT_EQ(Metric(fmt::format(
                R"(fitd_alias_info{{model="wide",alias="prod",version="2",model_id="{}"}})",
                Must(fitd().GetVersion("wide:2")).model_id())),
            1);
}

TEST_F(Promotion, AModelFromElsewhereIsImportedAndExplainedOverHttp) {
  const std::string file = FITD_EXAMPLES_DIR "/../tests/imports/xgboost_binary.json";
  EXPECT_THAT(Http("POST", "/v1/models/guest:import", ReadFile(file)).body,
              HasSubstr(R"("origin":"xgboost")"));
  const std::string row = R"("rows": [{"x": 1, "n": null, "colour": "red", "shop": 14}])";
  EXPECT_THAT(
      Http("POST", "/v1/models/guest:predict", "{" + row + R"(, "outputs": ["explanation"]})").body,
      testing::AllOf(HasSubstr("contribution_shop"), HasSubstr(R"("unit":"log_odds")")));
  EXPECT_THAT(Http("POST", "/v1/models/guest:predict", "{" + row + R"(, "interval": 0.9})").body,
              HasSubstr("held-out rows"));
  EXPECT_THAT(Refusal(1, {"models", "drift", "guest"}), HasSubstr("trained elsewhere"));
  EXPECT_THAT(Http("POST", "/v1/models/guest:import?target=has+b%C3%B6ught", ReadFile(file)).body,
              HasSubstr(R"("targets":["has böught"])"));
  Output({"models", "import", "guest", file, "--target", "bought"});
  EXPECT_THAT(
      Output({"evaluate", "guest",
              WriteFile("rows.csv", "x,n,colour,shop,bought\n1,0,red,7,1\n-2,1,blue,0,0\n")}),
      HasSubstr("accuracy"));
}

TEST_F(Promotion, AnImportTakesWhatItsFileDoesNotRecord) {
  const std::string file = FITD_EXAMPLES_DIR "/../tests/imports/xgboost_binary.json";
  const auto version =
      Json<v1::ModelVersion>({"models", "import", "guest", file, "--labels", "stay,leave",
                              "--missing", "-999", "--sparse", "--rounds", "2", "--json"});
  EXPECT_EQ(version.spec().positive_label(), "leave");
  EXPECT_EQ(version.iterations(), 2);
  const std::string route = "/v1/models/guest:import?";
  EXPECT_EQ(
      Http("POST", route + "labels=stay,leave&missing=-999&sparse=true&rounds=2", ReadFile(file))
          .status,
      200);
  const std::string missing =
      Output({"predict", "guest:1", WriteFile("missing.csv", "x,n,colour,shop\n,,red,7\n"),
              "--probabilities"});
  const std::string marked = WriteFile("marked.csv", "x,n,colour,shop\n-999,False,red,7\n");
  for (const char* model : {"guest:1", "guest:2"})
    EXPECT_EQ(Output({"predict", model, marked, "--probabilities"}), missing);
  for (const std::string query : {"missing=none", "label=a,b", "rounds=0", "labels=a"})
    EXPECT_EQ(Http("POST", route + query, ReadFile(file)).status, 400) << query;
  EXPECT_THAT(Http("POST", "/v1/models/guest:import", "a,b\n").body,
              HasSubstr("UNSUPPORTED_MODEL"));
}

}  // namespace
}  // namespace fitd
