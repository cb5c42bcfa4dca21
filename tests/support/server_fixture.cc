#include "tests/support/server_fixture.h"

#include <google/protobuf/util/json_util.h>

#include <csignal>
#include <fstream>
#include <random>
#include <sstream>

namespace fitd {
namespace {

// The rest of the logged message after `prefix`, once all of it is there.
std::string After(const std::string& prefix, const std::string& log) {
  const size_t start = log.find(prefix);
  const size_t end = log.find('"', start);
  if (end == std::string::npos) return "";
  return log.substr(start + prefix.size(), end - start - prefix.size());
}

}  // namespace

std::string LineCsv(int rows, double slope) {
  std::string csv = "x,y\n";
  for (int x = 0; x < rows; ++x) csv += fmt::format("{},{}\n", x, slope * x);
  return csv;
}

std::pair<std::string, std::string> AwaitAddresses(Process& server) {
  Eventually([&] { return !After("serving gRPC on ", server.err()).empty() || server.HasEnded(); });
  if (server.HasEnded()) throw std::runtime_error("fitd did not start: " + server.err());
  return {After("serving gRPC on ", server.err()), After("serving HTTP on ", server.err())};
}

double ValueIn(const std::string& page, const std::string& series) {
  const size_t start = page.find("\n" + series + " ");
  return start == std::string::npos ? -1 : std::stod(page.substr(start + series.size() + 2));
}

v1::TrainRequest BoostingOnNoise(const client::Client& fitd, int rounds) {
  std::mt19937 random(1);
  std::stringstream csv;
  csv << "a,b,y\n";
  for (int row = 0; row < 20'000; ++row) {
    csv << random() % 1000 << ',' << random() % 1000 << ',' << random() % 1000 << '\n';
  }
  Must(fitd.UploadDataset("noise", client::Source::Stream(csv)));
  v1::TrainRequest request;
  request.set_model("slow");
  *request.mutable_data() = client::DatasetData("noise");
  *request.mutable_spec() =
      client::MakeSpec("y", "gradient_boosting",
                       {{"n_estimators", rounds}, {"num_leaves", 4}, {"early_stopping_rounds", 0}});
  return request;
}

void EndToEnd::TearDown() {
  if (client_) {
    EXPECT_EQ(fitd().Health(), absl::OkStatus());
  }
  if (HasFailure() && server_) std::cerr << "The server's log:\n" << server_->err();
}

void EndToEnd::StartServer(const Words& flags, const client::Credentials& credentials) {
  server_.reset();
  Words arguments = {"--data-dir", data_dir(),      "--listen",
                     address_,     "--http-listen", "127.0.0.1:0"};
  arguments.insert(arguments.end(), flags.begin(), flags.end());
  Launch launch = Program("fitd", arguments);
  launch.command.insert(launch.command.begin(), wrapper_.begin(), wrapper_.end());
  server_ = std::make_unique<Process>(launch);
  std::tie(address_, http_address_) = AwaitAddresses(*server_);
  client_.emplace(address_, client::Options{.credentials = credentials});
}

int EndToEnd::StopServer() {
  client_.reset();
  server_->Signal(SIGTERM);
  return server_->Wait().status;
}

double EndToEnd::Metric(const std::string& series, const std::string& headers) const {
  return ValueIn(Http("GET", "/metrics", "", headers).body, series);
}

Launch EndToEnd::Program(const std::string& name, Words arguments) const {
  arguments.insert(arguments.begin(), FITD_BIN_DIR "/" + name);
  return {.command = std::move(arguments), .environment = {"FITD_SERVER=" + address_}};
}

Ended EndToEnd::Fitctl(const Words& arguments) const {
  return Process(Program("fitctl", arguments)).Wait();
}

std::string EndToEnd::Output(const Words& arguments) const {
  const Ended ended = Fitctl(arguments);
  EXPECT_EQ(ended.status, 0) << testing::PrintToString(arguments) << ": " << ended.err;
  return ended.out;
}

std::string EndToEnd::Refusal(int status, const Words& arguments) const {
  const Ended ended = Fitctl(arguments);
  EXPECT_EQ(ended.status, status) << testing::PrintToString(arguments);
  EXPECT_EQ(ended.out, "");
  return ended.err;
}

void EndToEnd::ParseJson(const std::string& json, google::protobuf::Message& message) {
  const auto status = google::protobuf::util::JsonStringToMessage(json, &message);
  if (!status.ok()) throw std::runtime_error(status.ToString() + " in: " + json);
}

std::string EndToEnd::WriteFile(const std::string& name, const std::string& content) const {
  std::ofstream(Path(name), std::ios::binary) << content;
  return Path(name);
}

v1::ModelVersion EndToEnd::TrainLine(double slope) const {
  return Must(fitd().Train("line", client::FileData(LineCsv(20, slope)),
                           client::MakeSpec("y", "linear_regression")));
}

double EndToEnd::SlopeOf(const std::string& model) const {
  const double slope =
      Must(fitd().Predict(model, client::RowBuilder().Add({{"x", 1}}).Build())).values()[0];
  return std::round(slope * 1e6) / 1e6;
}

v1::Data EndToEnd::TrainHeavy(size_t rows) const {
  std::mt19937 random(1);
  const auto draw = [&](size_t count) {
    std::vector<double> values(count);
    for (double& value : values) value = static_cast<double>(random() % 1000);
    return values;
  };
  v1::TrainRequest request;
  request.set_model("heavy");
  request.set_holdout_fraction(0);
  *request.mutable_data() = client::MatrixData(draw(size_t{3} * 20'000), {"a", "b", "y"});
  *request.mutable_spec() = client::MakeSpec("y", "kernel_regression", {{"bandwidth", 1}});
  Must(fitd().Train(request));
  return client::MatrixData(draw(2 * rows));
}

v1::Job EndToEnd::StartBoosting(int rounds) const {
  const v1::Job job = Must(fitd().StartJob(BoostingOnNoise(fitd(), rounds)));
  AwaitTraining(job.id());
  return job;
}

void EndToEnd::AwaitTraining(const std::string& id) const {
  // Only the job's own process reports progress, so by then it is past its fork and its exec.
  v1::Job job;
  Eventually([&] {
    job = Must(fitd().GetJob(id));
    return job.progress() > 0 || job.has_error();
  });
  if (job.state() != v1::JOB_STATE_RUNNING) throw std::runtime_error(job.ShortDebugString());
}

}  // namespace fitd
