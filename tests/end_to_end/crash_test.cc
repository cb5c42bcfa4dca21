// kill -9 at seeded random moments, against a record of what the server has acknowledged.
#include <csignal>
#include <future>
#include <map>
#include <random>
#include <set>
#include <sstream>
#include <thread>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

constexpr int kKills = 200;

// Each dataset and each job is a line whose slope is a number of its own, so its contents can be
// checked. A change that was cut off may have happened or not; the next check settles which.
class Crashes : public EndToEnd {
 protected:
  // Returns when a call fails.
  void ChangeThings(const client::Client& server, std::mt19937 random) {
    for (absl::Status status; status.ok();) {
      status = Change(server, random);
      EXPECT_TRUE(status.ok() || absl::IsUnavailable(status)) << status;
    }
  }

  absl::Status Change(const client::Client& server, std::mt19937& random) {
    const auto pick = [&](const auto& map) {
      return std::next(map.begin(), random() % map.size())->first;
    };
    const int slope = ++last_slope_;
    const auto kind = random() % 5;
    if (kind == 0 && datasets_.size() < 4) {
      std::istringstream file(LineCsv(kDatasetRows, slope));
      FITD_RETURN_IF_ERROR(
          server.UploadDataset(std::to_string(slope), client::Source::Stream(file)).status());
      datasets_[std::to_string(slope)] = slope;
    } else if (kind == 1 && !datasets_.empty()) {
      const std::string name = pick(datasets_);
      datasets_.erase(name);
      FITD_RETURN_IF_ERROR(server.DeleteDataset(name));
      deleted_datasets_.insert(name);
    } else if (kind == 2 && versions_.size() < 4) {
      return Train(server, slope);
    } else if (kind == 3 && !versions_.empty()) {
      promoting_ = pick(versions_);
      FITD_RETURN_IF_ERROR(server.SetAlias(fmt::format("line:{}", promoting_), "prod").status());
      promoted_ = promoting_;
    } else if (const int version = versions_.empty() ? promoted_ : pick(versions_);
               kind == 4 && version != promoted_) {
      versions_.erase(version);
      FITD_RETURN_IF_ERROR(server.DeleteVersions(fmt::format("line:{}", version)).status());
      deleted_versions_.insert(version);
    }
    return absl::OkStatus();
  }

  absl::Status Train(const client::Client& server, int slope) {
    v1::TrainRequest request;
    request.set_model("line");
    request.set_request_id(std::to_string(slope));
    *request.mutable_data() = client::FileData(LineCsv(20, slope));
    *request.mutable_spec() = client::MakeSpec("y", "linear_regression");
    FITD_ASSIGN_OR_RETURN(v1::Job job, server.StartJob(request));
    accepted_job_ = job.id();
    FITD_ASSIGN_OR_RETURN(job, server.WatchJob(job.id()));
    versions_[job.model_version().version()] = slope;
    accepted_job_.clear();
    return client::ErrorOf(job);
  }

  void CheckJobs() {
    for (const v1::Job& job : Must(fitd().ListJobs(1))) Must(fitd().WatchJob(job.id()));
    if (accepted_job_.empty()) return;
    const v1::Job job = Must(fitd().GetJob(std::exchange(accepted_job_, "")));
    ASSERT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED);
    versions_[job.model_version().version()] = std::stoi(job.request_id());
  }

  void CheckVersions() {
    std::map<int, int> found;
    int promoted = 0;
    for (const v1::ModelVersion& brief : Must(fitd().ListVersions())) {
      if (brief.name() != "line") continue;
      const std::string name = fmt::format("line:{}", brief.version());
      const v1::Job job = Must(fitd().GetJob(Must(fitd().GetVersion(name)).provenance().job_id()));
      ASSERT_EQ(job.model_version().version(), brief.version()) << "a job made two versions";
      ASSERT_FALSE(deleted_versions_.contains(brief.version()));
      found[brief.version()] = std::stoi(job.request_id());
      ASSERT_NEAR(SlopeOf(name), found[brief.version()], 0.01);
      if (!brief.aliases().empty()) promoted = brief.version();
    }
    ASSERT_TRUE(std::ranges::includes(found, versions_));
    ASSERT_TRUE(promoted == promoted_ || promoted == promoting_);
    versions_ = found;
    promoted_ = promoting_ = promoted;
  }

  void CheckDatasets() {
    std::map<std::string, int> found;
    for (const v1::Dataset& dataset : Must(fitd().ListDatasets())) {
      ASSERT_FALSE(deleted_datasets_.contains(dataset.name()));
      const int slope = found[dataset.name()] = std::stoi(dataset.name());
      const v1::Evaluation scores =
          Must(fitd().Evaluate("zero", client::DatasetData(dataset.name())));
      ASSERT_NEAR(scores.metrics().at("mae"), slope * (kDatasetRows - 1) / 2.0, 1);
    }
    ASSERT_TRUE(std::ranges::includes(found, datasets_));
    datasets_ = found;
  }

  static constexpr int kDatasetRows = 3000;
  int last_slope_ = 0;
  std::map<std::string, int> datasets_;
  std::map<int, int> versions_;
  std::set<std::string> deleted_datasets_;
  std::set<int> deleted_versions_;
  std::string accepted_job_;
  int promoted_ = 0;
  int promoting_ = 0;
};

TEST_F(Crashes, NothingAcknowledgedIsLostAndNothingHalfMadeIsSeen) {
  Must(fitd().Train("zero",
                    client::TableBuilder()
                        .AddNumbers("x", {1, 2, 3, 4})
                        .AddNumbers("y", {-1e-3, 1e-3, -2e-3, 2e-3})
                        .Build(),
                    client::MakeSpec("y", "baseline")));
  std::mt19937 random(1);
  for (int kill = 0; kill < kKills && !HasFailure(); ++kill) {
    SCOPED_TRACE(kill);
    const client::Client hasty(
        fitd().address(), {.retry_for = absl::ZeroDuration(), .resume_for = absl::ZeroDuration()});
    FITD_ASSERT_OK(hasty.Health());
    auto changes = std::async(std::launch::async,
                              [&, seed = random()] { ChangeThings(hasty, std::mt19937(seed)); });
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 60'000));
    server().Signal(SIGKILL);
    changes.get();
    StartServer();
    CheckJobs();
    CheckVersions();
    CheckDatasets();
  }
  EXPECT_GT(deleted_versions_.size(), 10);
  EXPECT_GT(deleted_datasets_.size(), 10);
  StartServer();
  EXPECT_TRUE(std::filesystem::is_empty(data_dir() + "/drafts"));
}

}  // namespace
}  // namespace fitd
