// `models retrain`, as a nightly cron job would run it.
#include <random>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::SizeIs;

// price@prod is a ridge regression, trained on dataset:sales while y was 2x.
class Retraining : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer();
    Output({"datasets", "upload", "sales", Sales(200, 2)});
    Output({"train", "dataset:sales", "--model", "price", "--target", "y", "--learner", "ridge",
            "--param", "alpha=0.5", "--holdout", "0.3", "--tag", "first=yes"});
    Must(fitd().SetAlias("price:1", "prod"));
  }

  std::string Sales(int rows, double slope) {
    std::normal_distribution<double> normal;
    std::string csv = "x,y\n";
    for (int row = 0; row < rows; ++row) {
      const double x = normal(random_);
      csv += fmt::format("{:.5f},{:.5f}\n", x, slope * x + 0.1 * normal(random_));
    }
    return WriteFile("sales.csv", csv);
  }

  int Serving() const { return Must(fitd().GetVersion("price@prod")).version(); }

  const Words nightly_ = {"models", "retrain", "price@prod", "dataset:sales",
                          "--promote-if-better"};

 private:
  std::mt19937 random_{1};
};

TEST_F(Retraining, ItPromotesABetterVersionAndThenHasNothingToDo) {
  EXPECT_THAT(Output(nightly_), HasSubstr("price:1 is up to date"));
  Output({"datasets", "append", "sales", Sales(1800, 4)});
  EXPECT_THAT(Output(nightly_),
              AllOf(HasSubstr("Retrained price:1 as price:2."), HasSubstr("price:2 beats price:1"),
                    HasSubstr("moved price@prod to price:2")));
  EXPECT_NEAR(SlopeOf("price@prod"), 0.1 * 2 + 0.9 * 4, 0.15);
  const v1::ModelVersion version = Must(fitd().GetVersion("price:2"));
  EXPECT_EQ(version.params().at("alpha").number_value(), 0.5);
  EXPECT_NEAR(version.holdout().rows(), 600, 60);
  EXPECT_THAT(Output({"models", "describe", "price:2"}),
              AllOf(ContainsRegex("retrained from +price:1\n"), HasSubstr("dataset:sales:2"),
                    Not(HasSubstr("first=yes"))));
  EXPECT_THAT(Output({"jobs", "describe", version.provenance().job_id()}),
              AllOf(ContainsRegex("retrains +price:1"), HasSubstr("Promoted")));
  EXPECT_THAT(Output(nightly_), HasSubstr("price:2 is up to date"));
  EXPECT_THAT(Must(fitd().ListVersions("price")), SizeIs(2));
}

TEST_F(Retraining, AVersionThatIsNoBetterIsANormalResultAndIsTrainedOnce) {
  Output({"datasets", "append", "sales", Sales(200, 2)});
  EXPECT_THAT(Output(nightly_), HasSubstr("Not promoted to price@prod: "));
  EXPECT_THAT(Fitctl(nightly_).err, HasSubstr("already retrained"));
  Words json = nightly_;
  json.emplace_back("--json");
  const v1::Job job = Json<v1::RetrainResponse>(json).job();
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_FALSE(job.retraining().promoted());
  EXPECT_EQ(job.retraining().refusal().reason(), "NOT_BETTER");
  EXPECT_EQ(Serving(), 1);
  EXPECT_THAT(Must(fitd().ListVersions("price")), SizeIs(2));
}

TEST_F(Retraining, ItTakesAFileAndMovesNoAliasUnlessAsked) {
  const std::string path = Sales(300, 7);
  const Words retrain = {"models",  "retrain", "price@prod", path,       "--tag",
                         "by=cron", "--note",  "Weekly",     "--no-wait"};
  const std::string id = Output(retrain);
  EXPECT_THAT(Output({"jobs", "watch", id.substr(0, id.size() - 1)}),
              AllOf(HasSubstr("Retrained price:1 as price:2."), Not(HasSubstr("romoted"))));
  EXPECT_EQ(Output(retrain), id);
  EXPECT_EQ(Serving(), 1);
  EXPECT_NEAR(SlopeOf("price:2"), 7, 0.1);
  EXPECT_THAT(Output({"models", "describe", "price:2"}),
              AllOf(HasSubstr("by=cron"), HasSubstr("Weekly"), HasSubstr("sales.csv")));
  EXPECT_THAT(Output({"models", "retrain", "price:2", path, "--report", Path("r.html")}),
              HasSubstr("up to date"));
  EXPECT_THAT(ReadFile(Path("r.html")), HasSubstr(R"("name":"price","version":2,)"));
}

TEST_F(Retraining, TheClientWaitsForTheJobAndReturnsItsFailure) {
  v1::RetrainRequest request;
  request.set_model("price:1");
  request.set_promote_if_better(true);
  *request.mutable_data() = client::FileData(ReadFile(Sales(300, 7)));
  EXPECT_TRUE(Must(fitd().Retrain(request)).job().retraining().promoted());
  EXPECT_EQ(Serving(), 2);
  request.set_promote_if_better(false);
  *request.mutable_data() = client::FileData("x,z\n1,2\n3,4\n");
  EXPECT_TRUE(Refused(fitd().Retrain(request), reason::kUnknownColumn, {"\"y\""}));
  EXPECT_THAT(Refusal(1, {"models", "retrain", "price:1", Sales(50, 1), "--promote-if-better"}),
              HasSubstr("alias"));
  EXPECT_THAT(Refusal(1, {"models", "retrain", "absent", "dataset:sales"}), HasSubstr("no model"));
}

}  // namespace
}  // namespace fitd
