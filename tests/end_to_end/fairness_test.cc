// No caller stalls the rest: not by leaving, nor by taking every thread or job slot.
#include <sched.h>
#include <sys/resource.h>

#include <deque>
#include <thread>

#include "client/connection.h"
#include "fitd/v1/model_service.pb.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

class Fairness : public EndToEnd {
 protected:
  void SetUp() override {
    StartServer({"--threads", "1", "--max-queued-requests", "4", "--tokens-file",
                 WriteFile("tokens", "hog admin " + hog_ + "\nother admin " + other_ + "\n")},
                {hog_});
  }

  static std::string As(const std::string& token) {
    return "Authorization: Bearer " + token + "\r\n";
  }

  // Explaining these takes the model "heavy" many minutes.
  static std::string ManyRows() {
    std::string rows = R"({"a": 1, "b": 2})";
    for (int doubling = 0; doubling < 18; ++doubling) rows += "," + rows;
    return "[" + rows + "]";
  }

  void AskForExplanations(std::deque<HttpConnection>& callers, int count) const {
    const std::string body = R"({"outputs": ["explanation"], "rows": )" + ManyRows() + "}";
    for (int i = 0; i < count; ++i) {
      callers.emplace_back(http_address())
          .Send(HttpHead("POST", "/v1/models/heavy:predict", body.size(), As(hog_)) + body);
    }
  }

  // Apart from the call that asks.
  bool AwaitCallsInFlight(int count) const {
    return Eventually([&] { return Metric("fitd_calls_in_flight", As(other_)) == count + 1; });
  }

  const std::string hog_ = std::string(24, 'h');
  const std::string other_ = std::string(24, 'o');
};

TEST_F(Fairness, WorkStopsWhenItsHttpCallerHangsUp) {
  TrainHeavy(0);
  std::deque<HttpConnection> callers;
  AskForExplanations(callers, 8);
  ASSERT_TRUE(AwaitCallsInFlight(8));
  callers.clear();
  EXPECT_TRUE(AwaitCallsInFlight(0));
}

TEST_F(Fairness, WorkStopsWhenItsGrpcCallerLeaves) {
  TrainHeavy(0);
  std::string csv = "a,b,y\n";
  for (int row = 0; row < 3'000'000; ++row) csv += "1,2,3\n";
  const std::string file = WriteFile("rows.csv", csv);
  const auto as_hog = [&](const Words& arguments) {
    Launch launch = Program("fitctl", arguments);
    launch.environment.push_back("FITD_TOKEN=" + hog_);
    return launch;
  };
  ASSERT_EQ(Process(as_hog({"datasets", "upload", "rows", file})).Wait().status, 0);
  for (const char* command : {"predict", "evaluate"}) {
    for (const std::string& data : {file, std::string("dataset:rows")}) {
      std::optional<Process> caller(as_hog({command, "heavy", data}));
      ASSERT_TRUE(AwaitCallsInFlight(1));
      std::this_thread::sleep_for(std::chrono::milliseconds(300));
      caller.reset();
      ASSERT_TRUE(AwaitCallsInFlight(0)) << command << " " << data;
    }
  }

  v1::PredictRequest request;
  request.set_model("heavy");
  request.add_outputs(v1::OUTPUT_EXPLANATION);
  *request.mutable_data() = client::FileData(ManyRows());
  const client::Connection connection(fitd().address(), {hog_});
  {
    client::Stream call(connection, *request.GetDescriptor(), absl::Hours(1));
    v1::PredictResponse response;
    ASSERT_EQ(call.Wait(response), client::Stream::Event::kWritten);
    call.Write(request, /*last=*/true);
    call.Poll(response);
    ASSERT_TRUE(AwaitCallsInFlight(1));
  }
  EXPECT_TRUE(AwaitCallsInFlight(0));
}

TEST_F(Fairness, ACallerThatFillsThePoolHoldsUpNeitherOthersNorMonitoring) {
  TrainHeavy(0);
  TrainLine(2);
  std::deque<HttpConnection> callers;
  AskForExplanations(callers, 8);
  ASSERT_TRUE(Eventually([&] { return Metric("fitd_queued_requests", As(other_)) == 4; }));
  const auto ask = [&](const std::string& model, const std::string& token) {
    return Http("POST", "/v1/models/" + model + ":predict",
                R"({"outputs": ["explanation"], "rows": [{"x": 1, "a": 1, "b": 1}]})", As(token))
        .status;
  };
  EXPECT_EQ(ask("heavy", hog_), 429);
  EXPECT_EQ(ask("heavy", other_), 200);
  EXPECT_EQ(ask("line", hog_), 200) << "its own calls to another model";
  EXPECT_EQ(Http("GET", "/v2/health/ready").status, 200);
  EXPECT_EQ(Http("GET", "/metrics", "", As(hog_)).status, 200);
}

TEST_F(Fairness, ACallerThatHoldsEverySlotGivesOneUp) {
  const v1::TrainRequest endless = BoostingOnNoise(fitd(), kEndlessRounds);
  Words jobs(3);
  for (std::string& job : jobs) job = Must(fitd().StartJob(endless)).id();
  for (const int running : {0, 1}) AwaitTraining(jobs[running]);
  const client::Client other(fitd().address(), {.credentials = {other_}});
  Must(other.WithTimeout(absl::Minutes(1))
           .Train("line", client::FileData(LineCsv(20, 2)), client::MakeSpec("y", "ridge")));
  AwaitTraining(jobs[1]);
  EXPECT_EQ(Must(fitd().GetJob(jobs[1])).attempts(), 1) << "giving way is no failed attempt";
  EXPECT_THAT(server().err(), testing::Not(testing::HasSubstr(jobs[0] + " is preempted")));
}

TEST_F(Fairness, AJobIsBelowServingButNotBelowEveryOtherProgram) {
  StartBoosting();
  const pid_t job = server().Jobs().at(0);
  EXPECT_EQ(sched_getscheduler(job), SCHED_BATCH);
  EXPECT_EQ(getpriority(PRIO_PROCESS, job), std::min(getpriority(PRIO_PROCESS, 0) + 4, 19));
}

}  // namespace
}  // namespace fitd
