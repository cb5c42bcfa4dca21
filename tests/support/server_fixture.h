// A real fitd on loopback for each test, with a client and fitctl that talk to it.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "fitd/client.h"
#include "tests/support/http.h"
#include "tests/support/process.h"
#include "tests/support/status_matchers.h"

namespace fitd {

inline const std::string kPenguins = FITD_EXAMPLES_DIR "/penguins.csv";
inline const std::string kNewPenguins = FITD_EXAMPLES_DIR "/new_penguins.csv";

// CSV with x = 0, 1, ... and y = slope * x.
std::string LineCsv(int rows, double slope);

// Those for gRPC and for HTTP, once a fitd has logged them.
std::pair<std::string, std::string> AwaitAddresses(Process& server);

// The value of a series as /metrics spells it, or -1 if it is absent.
double ValueIn(const std::string& page, const std::string& series);

// Uploads dataset:noise, and asks for boosting on it that never stops early, as the model "slow".
v1::TrainRequest BoostingOnNoise(const client::Client& fitd, int rounds);

// The value of a call that the test needs to succeed.
template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().ToString());
  return *std::move(result);
}

class EndToEnd : public testing::Test {
 protected:
  using Words = std::vector<std::string>;

  void SetUp() override { StartServer(); }
  // Whatever a test did, the server must still be serving.
  void TearDown() override;

  // Kills the server that is running, if any. The new one has its folder and its port.
  void StartServer(const Words& flags = {}, const client::Credentials& credentials = {});
  // From now on, the server's command line follows these words.
  void WrapServer(Words wrapper) { wrapper_ = std::move(wrapper); }
  // Stops it cleanly, and returns its exit status.
  int StopServer();
  Process& server() { return *server_; }
  std::string data_dir() const { return folder_.path() + "/data"; }
  const std::string& http_address() const { return http_address_; }
  const client::Client& fitd() const { return *client_; }

  // Each of `headers` ends in "\r\n".
  HttpReply Http(const std::string& method, const std::string& path, const std::string& body = "",
                 const std::string& headers = "") const {
    return HttpConnection(http_address_).Ask(method, path, body, headers);
  }
  double Metric(const std::string& series, const std::string& headers = "") const;

  Launch Program(const std::string& name, Words arguments) const;
  Ended Fitctl(const Words& arguments) const;
  // Expects success, and returns the output.
  std::string Output(const Words& arguments) const;
  // Expects `status` and no output, and returns the message.
  std::string Refusal(int status, const Words& arguments) const;
  template <typename Message>
  Message Json(const Words& arguments) const {
    Message message;
    ParseJson(Output(arguments), message);
    return message;
  }
  static void ParseJson(const std::string& json, google::protobuf::Message& message);

  std::string Path(const std::string& name) const { return folder_.path() + "/" + name; }
  // Returns its path.
  std::string WriteFile(const std::string& name, const std::string& content) const;

  // Stores the next version of "line", which predicts slope * x.
  v1::ModelVersion TrainLine(double slope) const;
  // What `model` predicts for x = 1, which for a line is its slope.
  double SlopeOf(const std::string& model) const;

  // Stores "heavy", which compares each row with all of its own, and returns `rows` for it.
  v1::Data TrainHeavy(size_t rows) const;
  // Starts BoostingOnNoise(), and returns once its process is at work.
  v1::Job StartBoosting(int rounds = kEndlessRounds) const;
  void AwaitTraining(const std::string& id) const;
  static constexpr int kEndlessRounds = 1'000'000;

 private:
  ScratchFolder folder_;
  Words wrapper_;
  std::unique_ptr<Process> server_;
  std::string address_ = "127.0.0.1:0";
  std::string http_address_;
  std::optional<client::Client> client_;
};

}  // namespace fitd
