// What a dashboard asks for: all models at a glance, and a search's trials while it runs.
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

using Overview = EndToEnd;

TEST_F(Overview, ModelsComeInPagesWithTheVersionsInService) {
  EXPECT_THAT(Fitctl({"models", "status"}).err, HasSubstr("fitctl train"));
  for (const double slope : {1, 2, 3, 4}) TrainLine(slope);
  Must(fitd().Train("arc", client::FileData(LineCsv(20, 1)), client::MakeSpec("y", "ridge")));
  Must(fitd().SetAlias("line:1", "prod"));
  Output({"models", "promote", "line:2", "prod", "--canary", "0.2"});

  v1::ListModelsResponse first;
  v1::ListModelsResponse second;
  ParseJson(Http("GET", "/v1/overview?page_size=1").body, first);
  ParseJson(Http("GET", "/v1/overview?page_size=1&page_token=" + first.next_page_token()).body,
            second);
  ASSERT_THAT(first.models(), SizeIs(1));
  ASSERT_THAT(second.models(), SizeIs(1));
  EXPECT_EQ(first.models(0).name(), "arc");
  EXPECT_EQ(second.models(0).name(), "line");
  EXPECT_THAT(second.next_page_token(), IsEmpty());

  const v1::ModelOverview line = Must(fitd().ListModels("line")).at(0);
  EXPECT_EQ(line.version_count(), 4);
  std::vector<int> numbers;
  for (const v1::VersionOverview& version : line.versions())
    numbers.push_back(version.model_version().version());
  EXPECT_THAT(numbers, testing::ElementsAre(1, 2, 4));
  EXPECT_THAT(Output({"models", "status"}),
              AllOf(ContainsRegex("arc:1 +newest"), ContainsRegex("line:1 +prod"),
                    ContainsRegex("line:2 +canary of prod \\(20.0%\\)")));
  EXPECT_THAT(Json<v1::ListModelsResponse>({"models", "status", "arc", "--json"}).models(),
              SizeIs(1));
  EXPECT_THAT(Refusal(1, {"models", "status", "absent"}), HasSubstr("no model"));
}

TEST_F(Overview, TrafficIsCountedAndDriftIsWarnedOf) {
  Must(fitd().Train("wide", client::FileData(LineCsv(2000, 1)), client::MakeSpec("y", "ridge")));
  EXPECT_THAT(Must(fitd().ListModels()).at(0).warnings(), IsEmpty());
  Must(fitd().Predict("wide", client::FileData(LineCsv(300, 1))));
  // Stopping stores the counts, which otherwise takes some seconds.
  StopServer();
  StartServer();
  const v1::ModelOverview wide = Must(fitd().ListModels()).at(0);
  EXPECT_THAT(wide.versions(0).hourly_rows(), AllOf(SizeIs(25), testing::Contains(300)));
  ASSERT_THAT(wide.warnings(), SizeIs(1));
  EXPECT_EQ(wide.warnings(0).reason(), "DRIFTED");
  EXPECT_THAT(Output({"models", "status"}),
              AllOf(ContainsRegex("wide:1 +newest +300"), HasSubstr(R"(wide:1 has drift in "x")")));
}

TEST_F(Overview, WithoutTokensEveryCallerIsAnAdmin) {
  const v1::GetCallerResponse caller = Must(fitd().GetCaller());
  EXPECT_EQ(caller.role(), "admin");
  EXPECT_THAT(caller.actor(), IsEmpty());
}

TEST_F(Overview, AJobHasItsTrialsOnlyWhileItSearches) {
  v1::TrainRequest request;
  request.set_model("birds");
  *request.mutable_data() = client::FileData(ReadFile(kPenguins));
  *request.mutable_spec() = client::MakeSpec("island", "auto");
  request.mutable_spec()->mutable_search()->mutable_time_limit()->set_seconds(4);
  v1::Job searching;
  const v1::Job ended =
      Must(fitd().WatchJob(Must(fitd().StartJob(request)).id(), [&](const v1::Job& job) {
        if (!job.trials().empty()) searching = job;
      }));
  ASSERT_THAT(searching.trials(), Not(IsEmpty()));
  EXPECT_EQ(searching.state(), v1::JOB_STATE_RUNNING);
  EXPECT_EQ(searching.search().metric(), "log_loss");
  for (const v1::Job& job : {ended, Must(fitd().GetJob(ended.id()))}) {
    EXPECT_THAT(job.trials(), IsEmpty());
    EXPECT_THAT(job.model_version().trials(), Not(IsEmpty()));
  }
}

}  // namespace
}  // namespace fitd
