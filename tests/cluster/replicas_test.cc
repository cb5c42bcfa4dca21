#include <cmath>
#include <csignal>
#include <thread>

#include "tests/cluster/fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;

TEST_F(Cluster, ManyMayStartAtOnceOnAnEmptyDatabase) {
  std::list<Process> members;
  for (int i = 0; i < 5; ++i) members.emplace_back(Member({"--data-dir", Path(std::to_string(i))}));
  for (Process& member : members)
    EXPECT_EQ(client::Client(AwaitAddresses(member).first).Health(), absl::OkStatus());
}

TEST_F(Cluster, EveryReplicaFollowsAliasesNewVersionsAndDeletions) {
  const Node& a = Start("all");
  const Node& b = Start("serve");
  TrainLineOn(a, 1);
  Must(a.client->SetAlias("line:1", "prod"));
  EXPECT_EQ(b.SlopeOf("line@prod") + b.SlopeOf("line") + b.SlopeOf("line:1"), 3);
  TrainLineOn(a, 2);
  Must(a.client->SetAlias("line:2", "prod"));
  EXPECT_TRUE(Eventually([&] {
    const double slope = b.SlopeOf("line@prod");
    EXPECT_TRUE(slope == 1 || slope == 2);
    return slope == 2 && b.SlopeOf("line") == 2;
  }));
  Must(a.client->DeleteVersions("line:1"));
  EXPECT_TRUE(Eventually(
      [&] { return std::isnan(b.SlopeOf("line:1")) && b.Metric("fitd_cache_models") == 1; }));
}

TEST_F(Cluster, ReplicasAgreeOnACanaryAndPoolWhatTheySee) {
  const Node& a = Start("all");
  const Node& b = Start("serve");
  for (const double slope : {1, 2}) TrainLineOn(a, slope);
  Must(a.client->SetAlias("line:1", "prod"));
  EXPECT_EQ(a.SlopeOf("line@prod") + b.SlopeOf("line@prod"), 2);
  EXPECT_TRUE(Eventually([&] { return Must(a.client->GetDrift("line:1")).rows() == 2; }));
  Output({"models", "promote", "line:2", "prod", "--canary", "1", "--server", a.address});
  EXPECT_TRUE(Eventually([&] { return b.SlopeOf("line@prod") == 2; }));
  EXPECT_TRUE(Eventually(
      [&] { return Must(a.client->GetExperiment("line@prod")).candidate().calls() == 1; }));
}

TEST_F(Cluster, AWorkerAnswersOnlyHealthAndMetrics) {
  const Node& worker = Start("work");
  EXPECT_EQ(worker.client->Health(), absl::OkStatus());
  EXPECT_EQ(worker.Metric(R"(fitd_jobs{state="queued"})"), 0);
  EXPECT_EQ(client::ReasonOf(worker.client->ListVersions().status()), "WORKER_ONLY");
  EXPECT_EQ(HttpConnection(worker.http_address).Ask("POST", "/v1/models/m:predict", "{}").status,
            400);
}

TEST_F(Cluster, AReplicaServesThroughTheLossOfTheDatabaseAndCatchesUp) {
  const Node& a = Start("all");
  const Node& b = Start("serve");
  for (const double slope : {1, 2}) TrainLineOn(a, slope);
  Must(a.client->SetAlias("line:1", "prod"));
  EXPECT_EQ(b.SlopeOf("line@prod"), 1);

  Postgres().Kill();
  EXPECT_TRUE(Eventually([&] { return b.Metric("fitd_catalog_lag_seconds") > 1; }));
  EXPECT_EQ(b.SlopeOf("line@prod") + b.SlopeOf("line:1"), 2);
  EXPECT_EQ(b.client->Health(), absl::OkStatus());
  EXPECT_EQ(client::ReasonOf(a.client->SetAlias("line:2", "prod").status()), "CATALOG_UNAVAILABLE");
  EXPECT_EQ(HttpConnection(b.http_address).Ask("GET", "/v2/models/line:2").status, 503);

  Postgres().Start();
  EXPECT_TRUE(Eventually([&] { return a.client->SetAlias("line:2", "prod").ok(); }));
  EXPECT_TRUE(Eventually([&] { return b.SlopeOf("line@prod") == 2; }));
}

TEST_F(Cluster, AHangingDatabaseIsGivenUpOn) {
  const Node& node = Start("all");
  TrainLineOn(node, 1);
  EXPECT_EQ(node.SlopeOf("line"), 1);
  Postgres().Signal(SIGSTOP);
  EXPECT_EQ(client::ReasonOf(node.client->ListVersions().status()), "CATALOG_UNAVAILABLE");
  EXPECT_EQ(node.SlopeOf("line"), 1);
  Postgres().Signal(SIGCONT);
  EXPECT_TRUE(Eventually([&] { return node.client->ListVersions().ok(); }));
}

TEST_F(Cluster, WhileTheStorageIsAwayTheOldVersionAnswersAndJobsWait) {
  const Node& a = Start("all");
  const Node& b = Start("serve");
  for (const double slope : {1, 2}) TrainLineOn(a, slope);
  Must(a.client->SetAlias("line:1", "prod"));
  EXPECT_EQ(b.SlopeOf("line@prod"), 1);
  const v1::TrainRequest request = BoostingOnNoise(*b.client, 10);

  S3().Kill();
  Must(a.client->SetAlias("line:2", "prod"));
  const v1::Job job = Must(b.client->StartJob(request));
  EXPECT_TRUE(Eventually([&] { return b.HasLogged("the storage at") && a.HasLogged("waits"); }));
  EXPECT_EQ(b.SlopeOf("line@prod"), 1);
  EXPECT_EQ(client::ReasonOf(b.client->ExportVersion("line:2").status()), "BLOBS_UNAVAILABLE");

  S3().Start();
  EXPECT_TRUE(Eventually([&] { return b.SlopeOf("line@prod") == 2; }));
  EXPECT_EQ(Must(b.client->WatchJob(job.id())).model_version().version(), 1);
}

TEST_F(Cluster, OneClientSpreadsItsCallsAndOutlivesAReplica) {
  const Words brief = {"--max-connection-seconds", "1"};
  const Node& a = Start("all", brief);
  Node& b = Start("serve", brief);
  TrainLineOn(a, 1);
  const client::Client both("ipv4:" + a.address + "," + b.address);
  const auto predict = [&] {
    Must(both.Predict("line", client::RowBuilder().Add({{"x", 1}}).Build()));
  };
  for (int call = 0; call < 200; ++call) {
    predict();
    std::this_thread::sleep_for(std::chrono::milliseconds(10));
  }
  for (const Node& node : nodes_) {
    EXPECT_GT(node.Metric(R"(fitd_predicted_rows_total{model="line",version="1"})"), 60);
  }
  b.process.Signal(SIGKILL);
  for (int call = 0; call < 10; ++call) predict();
}

TEST_F(Cluster, AnUnreachableOrWrongServiceIsNamedWithoutItsSecret) {
  const auto refusal = [](const Launch& launch) {
    const Ended ended = Process(launch).Wait();
    EXPECT_NE(ended.status, 0);
    for (const char* secret : {PostgresServer::kPassword, "s3cret"}) {
      EXPECT_THAT(ended.err, testing::Not(HasSubstr(secret)));
    }
    return ended.err;
  };
  const std::string nowhere = "127.0.0.1:" + std::to_string(FreePort());
  EXPECT_THAT(refusal(Member({"--s3-endpoint", "http://" + nowhere})), HasSubstr(nowhere));
  EXPECT_THAT(refusal(Member({"--catalogue=" + catalog_})), HasSubstr("--catalogue"));
  Start("serve");
  blobs_ = S3().NewPlace();
  EXPECT_THAT(refusal(Member({})), HasSubstr("does not hold this catalog's blobs"));
  catalog_.insert(catalog_.find('@'), "2");
  EXPECT_THAT(refusal(Member({})), HasSubstr("password authentication failed"));
  catalog_ = fmt::format("postgresql://fitd:{}@{}/db", PostgresServer::kPassword, nowhere);
  EXPECT_THAT(refusal(Member({})), HasSubstr("Connection refused"));
}

TEST_F(Cluster, AnInstallationIsCopiedInWholeAndBackedUpAgain) {
  for (const double slope : {1, 2, 3}) TrainLine(slope);
  for (const char* version : {"line:1", "line:2"}) Must(fitd().SetAlias(version, "prod"));
  Must(fitd().DeleteVersions("line:3"));
  Output({"datasets", "upload", "penguins", kPenguins});
  const auto everything = [&](const std::string& address) {
    std::string all;
    for (Words words : std::vector<Words>{{"models", "list"},
                                          {"models", "history", "line"},
                                          {"models", "describe", "line@prod"},
                                          {"jobs", "list"},
                                          {"datasets", "describe", "penguins"}}) {
      words.insert(words.end(), {"--server", address});
      all += Output(words);
    }
    return all + Must(client::Client(address).ExportVersion("line:1"));
  };
  const std::string before = everything(fitd().address());
  const Launch copy = Member({"copy", "--data-dir", data_dir()});
  EXPECT_THAT(Process(copy).Wait().err, HasSubstr("another fitd is using"));
  StopServer();
  EXPECT_EQ(Process(copy).Wait().status, 0);
  EXPECT_THAT(Process(copy).Wait().err, HasSubstr("give an empty one"));

  const Node& node = Start("all");
  EXPECT_EQ(everything(node.address), before);
  std::filesystem::remove_all(data_dir());
  Must(node.client->Backup(data_dir()));
  StartServer();
  EXPECT_EQ(everything(fitd().address()), before);

  EXPECT_EQ(Must(node.client->RollbackAlias("line@prod")).version(), 1);
  EXPECT_EQ(TrainLineOn(node, 4).version(), 4);
  Must(
      node.client->Train("p", client::DatasetData("penguins"), client::MakeSpec("species", "lda")));
}

}  // namespace
}  // namespace fitd
