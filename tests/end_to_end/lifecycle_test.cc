// Jobs, and what becomes of them and of the server at a start, a stop and a crash.
#include <atomic>
#include <csignal>
#include <future>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using client::FileData;
using client::MakeSpec;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// Enough that the job is still at work when the test interrupts it, a few milliseconds in.
constexpr int kInterruptibleRounds = 6000;

using Lifecycle = EndToEnd;

TEST_F(Lifecycle, ARepeatedRequestIdReturnsTheFirstJob) {
  v1::TrainRequest request;
  request.set_model("line");
  *request.mutable_data() = FileData(LineCsv(20, 2));
  *request.mutable_spec() = MakeSpec("y", "linear_regression");
  request.mutable_wait()->set_seconds(120);
  request.set_request_id("once");
  const v1::Job first = Must(fitd().StartJob(request));
  EXPECT_EQ(first.state(), v1::JOB_STATE_SUCCEEDED);
  StartServer();
  EXPECT_EQ(Must(fitd().StartJob(request)).id(), first.id());
  EXPECT_THAT(Must(fitd().ListVersions()), SizeIs(1));

  request.clear_request_id();
  EXPECT_EQ(Must(fitd().Train(request)).version(), 2);
  EXPECT_EQ(Must(fitd().Train(request)).version(), 3);
  const std::vector<v1::Job> jobs = Must(fitd().ListJobs());
  ASSERT_THAT(jobs, SizeIs(3));
  EXPECT_EQ(jobs.back().id(), first.id());
  EXPECT_THAT(Must(fitd().ListJobs(2)), SizeIs(2));
}

TEST_F(Lifecycle, AWatchSeesProgressAndTheResult) {
  std::vector<double> progress;
  const v1::Job job =
      Must(fitd().WatchJob(StartBoosting(kInterruptibleRounds).id(),
                           [&](const v1::Job& now) { progress.push_back(now.progress()); }));
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(job.model_version().iterations(), kInterruptibleRounds);
  EXPECT_GT(progress.size(), 1);
  EXPECT_TRUE(std::is_sorted(progress.begin(), progress.end()));
  EXPECT_EQ(progress.back(), 1);
  EXPECT_EQ(Must(fitd().CancelJob(job.id())).state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_TRUE(Refused(fitd().WatchJob("none"), reason::kJobNotFound));
}

TEST_F(Lifecycle, CancellingEndsTheProcessAndStoresNothing) {
  const std::string id = StartBoosting().id();
  const pid_t process = server().Jobs().at(0);
  EXPECT_TRUE(Refused(fitd().DeleteDataset("noise"), reason::kInUse, {id}));
  const v1::Job job =
      Must(fitd().WatchJob(id, [&](const v1::Job&) { Must(fitd().CancelJob(id)); }));
  EXPECT_TRUE(Refused(client::ErrorOf(job), {absl::StatusCode::kCancelled, client::kJobCancelled}));
  EXPECT_TRUE(Eventually([&] { return !IsRunning(process); }));
  EXPECT_THAT(Must(fitd().ListVersions()), IsEmpty());
  FITD_ASSERT_OK(fitd().DeleteDataset("noise"));
}

TEST_F(Lifecycle, AJobSurvivesAKilledServerAndYieldsOneVersion) {
  const std::string id = StartBoosting(kInterruptibleRounds).id();
  ASSERT_EQ(kill(server().Jobs().at(0), SIGSTOP), 0);
  // The watch begins before the crash, and must resume by itself.
  std::atomic<bool> watching = false;
  auto watched = std::async(std::launch::async, [&, watcher = fitd()] {
    return watcher.WatchJob(id, [&](const v1::Job&) { watching = true; });
  });
  ASSERT_TRUE(Eventually([&] { return watching.load(); }));
  StartServer();
  const v1::Job job = Must(watched.get());
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(job.attempts(), 2);
  StartServer();
  EXPECT_THAT(Must(fitd().ListVersions()), SizeIs(1));
}

TEST_F(Lifecycle, AJobDiesWithItsServerAndFailsAfterThreeAttempts) {
  const std::string id = StartBoosting().id();
  for (int attempt = 1; attempt <= 3; ++attempt) {
    AwaitTraining(id);
    EXPECT_EQ(Must(fitd().GetJob(id)).attempts(), attempt);
    const pid_t process = server().Jobs().at(0);
    server().Signal(SIGKILL);
    ASSERT_TRUE(Eventually([&] { return !IsRunning(process); }));
    StartServer();
  }
  EXPECT_TRUE(
      Refused(client::ErrorOf(Must(fitd().GetJob(id))), reason::kJobCrashed, {"3 attempts"}));
  EXPECT_THAT(Must(fitd().ListVersions()), IsEmpty());
}

TEST_F(Lifecycle, ACrashOfTheJobsProcessFailsThatJobAlone) {
  const std::string id = StartBoosting().id();
  ASSERT_EQ(kill(server().Jobs().at(0), SIGKILL), 0);
  EXPECT_TRUE(Refused(client::ErrorOf(Must(fitd().WatchJob(id))), reason::kJobCrashed, {"signal"}));
  EXPECT_EQ(TrainLine(2).version(), 1);
}

TEST_F(Lifecycle, TheSpareProcessRunsOneJobMayBeKilledAndDiesWithItsServer) {
  const auto next_spare = [&] {
    EXPECT_TRUE(Eventually([&] { return !server().ChildrenNamed("fitd-spare").empty(); }));
    return server().ChildrenNamed("fitd-spare").at(0);
  };
  TrainLine(2);
  const pid_t killed = next_spare();
  ASSERT_EQ(kill(killed, SIGKILL), 0);
  ASSERT_TRUE(Eventually([&] { return !IsRunning(killed); }));
  EXPECT_EQ(TrainLine(3).version(), 2);

  const pid_t used = next_spare();
  const std::string id = StartBoosting().id();
  EXPECT_EQ(server().Jobs(), std::vector{used});
  Must(fitd().CancelJob(id));
  const pid_t last = next_spare();
  EXPECT_FALSE(IsRunning(used));
  server().Signal(SIGKILL);
  EXPECT_TRUE(Eventually([&] { return !IsRunning(last); }));
  StartServer();
}

TEST_F(Lifecycle, AJobPastTheMemoryLimitFailsAndServingGoesOn) {
  TrainLine(2);
  StartServer({"--job-memory-mb", "16"});
  const auto result = fitd().Train("big", FileData(LineCsv(1'500'000, 2)), MakeSpec("y"));
  EXPECT_TRUE(Refused(result, reason::kOutOfMemory, {"--job-memory-mb"}));
  EXPECT_EQ(SlopeOf("line"), 2);
}

TEST_F(Lifecycle, ACleanStopRequeuesWithoutCountingTheAttempt) {
  const std::string id = StartBoosting().id();
  for (int stops = 0; stops < 4; ++stops) {
    const pid_t process = server().Jobs().at(0);
    EXPECT_EQ(StopServer(), 0);
    EXPECT_FALSE(IsRunning(process));
    StartServer();
    AwaitTraining(id);
  }
  const v1::Job job = Must(fitd().GetJob(id));
  EXPECT_EQ(job.state(), v1::JOB_STATE_RUNNING);
  EXPECT_EQ(job.attempts(), 1);
}

TEST_F(Lifecycle, ASecondServerCannotShareTheFolderOrAPort) {
  const std::string free = "127.0.0.1:0";
  const auto refusal = [&](const std::string& folder, const std::string& grpc,
                           const std::string& http) {
    const Ended ended =
        Process(Program("fitd", {"--data-dir", folder, "--listen", grpc, "--http-listen", http}))
            .Wait();
    EXPECT_EQ(ended.status, 1);
    return ended.err;
  };
  EXPECT_THAT(refusal(data_dir(), free, free), HasSubstr("--data-dir"));
  EXPECT_THAT(refusal(Path("other"), fitd().address(), free), HasSubstr("--listen"));
  EXPECT_THAT(refusal(Path("other"), free, http_address()), HasSubstr("--http-listen"));
}

TEST_F(Lifecycle, AFlagThatWouldDoNothingIsRefused) {
  for (const std::string flag : {"--s3-region", "--s3-endpoint", "--blob-cache-mb"}) {
    const Ended ended = Process(Program("fitd", {"--data-dir", data_dir(), flag, "1"})).Wait();
    EXPECT_EQ(ended.status, 2);
    EXPECT_THAT(ended.err, testing::HasSubstr(flag + " requires --blobs"));
  }
}

TEST_F(Lifecycle, AStopLetsCallsInFlightFinishAndWaitsForNoIdleClient) {
  TrainLine(2);
  const std::string body = R"({"rows": [{"x": 4}]})";
  HttpConnection idle(http_address());
  HttpConnection slow(http_address());
  slow.Send(HttpHead("POST", "/v1/models/line:predict", body.size()));
  client::PredictionStream stream = fitd().OpenPredictionStream();
  Must(stream.Predict("line", client::MatrixData(std::vector{1.0})));
  ASSERT_TRUE(Eventually([&] { return Metric("fitd_calls_in_flight") == 3; }));

  server().Signal(SIGTERM);
  ASSERT_TRUE(Eventually([&] { return !HttpConnection(http_address()).connected(); }));
  slow.Send(body);
  const HttpReply reply = slow.Receive();
  EXPECT_EQ(reply.status, 200);
  EXPECT_THAT(reply.head, HasSubstr("Connection: close"));
  EXPECT_NEAR(Must(stream.Predict("line", client::MatrixData(std::vector{3.0}))).values()[0], 6,
              1e-6);
  const Ended ended = server().Wait();
  EXPECT_EQ(ended.status, 0);
  EXPECT_THAT(ended.err, testing::Not(HasSubstr("cutting off")));
  StartServer();
}

TEST_F(Lifecycle, AStopCutsOffWhatOutlastsTheDrain) {
  StartServer({"--drain-seconds", "1"});
  HttpConnection stalled(http_address());
  stalled.Send(HttpHead("POST", "/v1/models/line:predict", 100));
  ASSERT_TRUE(Eventually([&] { return Metric("fitd_calls_in_flight") == 2; }));
  EXPECT_EQ(StopServer(), 0);
  EXPECT_THAT(server().err(), HasSubstr("cutting off 1 call"));
}

TEST_F(Lifecycle, ACallWaitsForAServerThatIsRestarting) {
  TrainLine(2);
  const client::Client patient(fitd().address(), {.retry_for = absl::Minutes(1)});
  server().Signal(SIGKILL);
  server().Wait();
  const client::Client hasty(fitd().address(), {.retry_for = absl::ZeroDuration()});
  EXPECT_TRUE(Refused(hasty.Health(), {absl::StatusCode::kUnavailable, client::kUnreachable},
                      {fitd().address()}));
  auto moved = std::async(std::launch::async, [&] { return patient.SetAlias("line", "prod"); });
  StartServer();
  EXPECT_EQ(Must(moved.get()).version(), 1);
}

TEST_F(Lifecycle, AFrozenServerMeetsTheTimeout) {
  TrainLine(2);
  const client::Client brief = fitd().WithTimeout(absl::Milliseconds(100));
  const Reason timed_out = {absl::StatusCode::kDeadlineExceeded, client::kTimedOut};
  server().Freeze();
  EXPECT_TRUE(Refused(brief.GetVersion("line"), timed_out));
  EXPECT_TRUE(Refused(brief.UploadDataset("birds", client::Source::File(kPenguins)), timed_out));
  EXPECT_TRUE(Refused(brief.ExportVersion("line"), timed_out));
  const Ended health = Fitctl({"health", "--timeout", "0.1"});
  EXPECT_EQ(health.status, 1);
  EXPECT_THAT(health.err, HasSubstr("did not answer in time"));
  server().Signal(SIGCONT);
}

}  // namespace
}  // namespace fitd
