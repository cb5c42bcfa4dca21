// Each bound refuses what passes it, and others go on being served.
#include <deque>
#include <future>
#include <sstream>

#include "engine/store/reasons.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;

using Limits = EndToEnd;

TEST_F(Limits, ALargeRequestOrUploadIsRefused) {
  StartServer({"--max-request-mb", "2", "--max-upload-mb", "1"});
  TrainLine(2);
  EXPECT_TRUE(absl::IsResourceExhausted(
      fitd().Predict("line", client::MatrixData(std::vector(300'000, 1.0))).status()));
  const HttpReply reply = Http("POST", "/v1/models/line:predict", std::string(3 << 20, ' '));
  EXPECT_EQ(reply.status, 413);
  EXPECT_THAT(reply.body, HasSubstr("--max-request-mb"));
  const HttpConnection chunked(http_address());
  chunked.Send(
      "POST /v1/models/line:predict HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nffffffffff\r\n");
  EXPECT_EQ(chunked.Receive().status, 413);

  std::istringstream csv(LineCsv(200'000, 2));
  EXPECT_TRUE(Refused(fitd().UploadDataset("big", client::Source::Stream(csv)),
                      reason::kLimitExceeded, {"--max-upload-mb"}));
  EXPECT_TRUE(std::filesystem::is_empty(data_dir() + "/drafts"));
  EXPECT_EQ(SlopeOf("line"), 2);
}

TEST_F(Limits, JobsAreBoundedInNumberAndTime) {
  StartServer({"--concurrent-jobs", "1", "--max-queued-jobs", "1"});
  const std::string id = StartBoosting().id();
  v1::CrossValidateRequest request;
  *request.mutable_data() = client::DatasetData("noise");
  *request.mutable_spec() = client::MakeSpec("y", "baseline");
  Must(fitd().StartJob(request));
  EXPECT_TRUE(Refused(fitd().StartJob(request), reason::kOverloaded, {"waiting"}));
  StartServer({"--job-seconds", "1"});
  EXPECT_TRUE(Refused(client::ErrorOf(Must(fitd().WatchJob(id))), reason::kLimitExceeded,
                      {"--job-seconds"}));
}

TEST_F(Limits, IdleAndDrippingConnectionsMakeRoom) {
  StartServer({"--max-connections", "4"});
  TrainLine(2);
  std::deque<HttpConnection> idle;
  for (int i = 0; i < 8; ++i) {
    idle.emplace_back(http_address()).Send("POST /v1/models/line:predict HTTP/1.1\r\nX-Slow: ");
    idle.emplace_back(fitd().address());
  }
  EXPECT_TRUE(Eventually([&] {
    for (size_t i = 0; i < idle.size(); i += 2) idle[i].Send("x");
    return Http("POST", "/v1/models/line:predict", R"({"rows": [{"x": 1}]})").status == 200;
  }));
  FITD_ASSERT_OK(client::Client(fitd().address(), {.retry_for = absl::Minutes(1)}).Health());
  EXPECT_GE(std::ranges::count_if(idle, &HttpConnection::HasEnded), 10);
}

TEST_F(Limits, IdleStreamsMakeRoomAndNeverHoldUpPredictions) {
  TrainLine(2);
  StartServer({"--max-streams", "2"});
  const v1::Data row = client::MatrixData(std::vector{1.0});
  client::PredictionStream first = fitd().OpenPredictionStream();
  client::PredictionStream second = fitd().OpenPredictionStream();
  Must(first.Predict("line", row));
  Must(second.Predict("line", row));
  EXPECT_EQ(SlopeOf("line"), 2);
  EXPECT_TRUE(Eventually([&] {
    const absl::Status status = fitd().ExportVersion("line").status();
    EXPECT_TRUE(status.ok() || Refused(status, reason::kOverloaded)) << status;
    return status.ok();
  }));
  EXPECT_NE(first.Predict("line", row).ok(), second.Predict("line", row).ok());
}

TEST_F(Limits, OverloadIsRefusedWhileSmallRequestsGoOn) {
  StartServer({"--threads", "1", "--max-queued-requests", "1"});
  const v1::Data rows = TrainHeavy(20'000);
  TrainLine(2);
  SlopeOf("line");
  std::vector<std::future<absl::Status>> calls;
  calls.reserve(12);
  for (int i = 0; i < 12; ++i)
    calls.push_back(
        std::async(std::launch::async, [&] { return fitd().Predict("heavy", rows).status(); }));
  EXPECT_TRUE(Eventually(
      [&] { return fitd().Predict("line", client::MatrixData(std::vector{1.0})).ok(); }));
  int refused = 0;
  for (auto& call : calls) {
    const absl::Status status = call.get();
    EXPECT_TRUE(status.ok() || Refused(status, reason::kOverloaded)) << status;
    refused += status.ok() ? 0 : 1;
  }
  EXPECT_GT(refused, 0);
  EXPECT_LT(refused, 12);
}

TEST_F(Limits, WorkStopsAtItsDeadline) {
  const v1::Data rows = TrainHeavy(1'000'000);
  EXPECT_TRUE(absl::IsDeadlineExceeded(
      fitd().WithTimeout(absl::Seconds(2)).Predict("heavy", rows).status()));
  EXPECT_TRUE(Eventually([&] {
    return Metric(R"(fitd_calls_total{operation="Predict",code="DEADLINE_EXCEEDED"})") == 1;
  }));
  EXPECT_EQ(Metric(R"(fitd_predicted_rows_total{model="heavy",version="1"})"), 0);
}

TEST_F(Limits, ConnectionsFitTheLimitOnDescriptorsAndMonitoringGetsThrough) {
  WrapServer({"prlimit", "--nofile=128"});
  StartServer();
  EXPECT_THAT(server().err(), HasSubstr("allows only 32 connections"));
  std::deque<HttpConnection> busy;
  for (int i = 0; i < 32; ++i) busy.emplace_back(http_address());
  const auto ask_when_full = [&](const std::string& path) {
    for (const HttpConnection& connection : busy) connection.Ask("GET", "/v2/health/live");
    return Http("GET", path).status;
  };
  EXPECT_EQ(ask_when_full("/metrics"), 200);
  EXPECT_EQ(ask_when_full("/v2/health/ready"), 200);
  EXPECT_EQ(ask_when_full("/v2"), 429);
  EXPECT_EQ(TrainLine(2).version(), 1);
}

TEST_F(Limits, AnUploadTakesMemoryThatDoesNotGrowWithIt) {
#if defined(ABSL_HAVE_ADDRESS_SANITIZER) || defined(ABSL_HAVE_THREAD_SANITIZER)
  GTEST_SKIP() << "the sanitizer's own memory passes the limit";
#endif
  // 60 million numbers are 480 MB as columns. Those that may be flags are read to their end.
  std::string header = "c0";
  std::string row = "1";
  for (int column = 1; column < 100; ++column) {
    header += fmt::format(",c{}", column);
    row += fmt::format(",{}", column % 2);
  }
  std::string csv = header + "\n";
  for (int i = 0; i < 600'000; ++i) csv += fmt::format("{}{}\n", i % 9, row);
  ASSERT_EQ(Process({{"gzip", "-1", WriteFile("large.csv", csv)}}).Wait().status, 0);
  Output({"datasets", "upload", "large", Path("large.csv.gz")});
  const v1::Dataset dataset = Must(fitd().GetDataset("large"));
  EXPECT_EQ(dataset.rows(), 600'000);
  const std::string status = ReadFile(fmt::format("/proc/{}/status", server().id()));
  EXPECT_LT(std::stoi(status.substr(status.find("VmHWM:") + 6)), 300 << 10);
  EXPECT_TRUE(std::filesystem::is_empty(data_dir() + "/drafts"));
}

TEST_F(Limits, EvaluationsBySegmentShareABudgetOfMemory) {
  StartServer({"--request-memory-mb", "1"});
  TrainLine(2);
  const auto evaluate = [&](int rows) {
    std::istringstream csv(LineCsv(rows, 2));
    v1::InspectionOptions by_x;
    by_x.add_segment_columns("x");
    return fitd().EvaluateFile("line", client::Source::Stream(csv), {}, {}, by_x).status();
  };
  EXPECT_TRUE(Refused(evaluate(200'000), reason::kLimitExceeded, {"--request-memory-mb"}));
  // Together these pass the budget, so each must have given its part back.
  for (int i = 0; i < 50; ++i) FITD_ASSERT_OK(evaluate(4000));
}

TEST_F(Limits, MoreModelsThanTheCacheHoldsAreAllServed) {
  StartServer({"--model-cache-mb", "1"});
  TrainLine(2);
  const std::string bytes = Must(fitd().ExportVersion("line"));
  for (int i = 0; i < 100; ++i) {
    std::istringstream file(bytes);
    Must(fitd().ImportVersion(fmt::format("m{}", i), client::Source::Stream(file)));
  }
  for (int i = 0; i < 200; ++i) ASSERT_EQ(SlopeOf(fmt::format("m{}", i % 100)), 2);
  EXPECT_LE(Metric("fitd_cache_bytes"), 1 << 20);
  EXPECT_GT(Metric("fitd_cache_evictions_total"), 100);
}

}  // namespace
}  // namespace fitd
