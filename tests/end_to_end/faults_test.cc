// A full disk, damaged files, a vanishing client, and the backup that undoes the worst.
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include <sys/resource.h>
#include <sys/stat.h>

#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

class Faults : public EndToEnd {
 protected:
  absl::StatusOr<v1::Dataset> Upload(const std::string& name, const std::string& csv) const {
    std::istringstream file(csv);
    return fitd().UploadDataset(name, client::Source::Stream(file));
  }

  // The stored file that has these bytes.
  fs::path BlobOf(const std::string& bytes) const {
    for (const auto& blob : fs::directory_iterator(data_dir() + "/blobs")) {
      if (ReadFile(blob.path()) == bytes) return blob;
    }
    throw std::runtime_error("no blob has the bytes");
  }

  std::ptrdiff_t CountFiles(const std::string& folder) const {
    return std::distance(fs::directory_iterator(data_dir() + "/" + folder), {});
  }
};

// The data folder is a small file system, which outlasts the server.
class FullDisk : public Faults {
 protected:
  void SetUp() override {
    if (Process({{"unshare", "-Urm", "true"}}).Wait().status != 0)
      GTEST_SKIP() << "a small disk needs a user namespace";
    fs::create_directory(data_dir());
    holder_.emplace(Launch{
        {"unshare", "-Urm", "sh", "-c",
         R"(mount -t tmpfs -o size=4m none "$0" && echo mounted && exec sleep inf)", data_dir()},
        {"PATH=/usr/bin:/bin"}});
    ASSERT_TRUE(Eventually([&] { return !holder_->out().empty(); }));
    WrapServer(
        {"nsenter", "-U", "-m", "--preserve-credentials", "-t", std::to_string(holder_->id())});
    StartServer();
  }

  std::string ballast() const {
    return fmt::format("/proc/{}/root{}/ballast", holder_->id(), data_dir());
  }
  void Fill() const { std::ofstream(ballast(), std::ios::app) << std::string(4 << 20, 'x'); }

 private:
  std::optional<Process> holder_;
};

TEST_F(FullDisk, RefusesChangesAndLosesNothing) {
  TrainLine(2);
  TrainLine(3);
  Must(fitd().SetAlias("line:1", "prod"));
  EXPECT_TRUE(Refused(Upload("large", LineCsv(500'000, 2)), reason::kDiskFull));
  Must(Upload("small", LineCsv(20, 2)));

  Fill();
  EXPECT_TRUE(Refused(Upload("more", LineCsv(30, 2)), reason::kDiskFull));
  EXPECT_TRUE(Refused(fitd().Train("line", client::DatasetData("small"), client::MakeSpec("y")),
                      reason::kDiskFull));
  EXPECT_TRUE(Refused(fitd().SetAlias("line:2", "prod"), reason::kDiskFull));
  EXPECT_EQ(SlopeOf("line@prod"), 2);
  EXPECT_THAT(Must(fitd().ListVersions()), SizeIs(2));
  EXPECT_THAT(Must(fitd().ListDatasets()), SizeIs(1));
  // An operator's way out.
  Must(fitd().DeleteVersions("line:2"));

  fs::remove(ballast());
  EXPECT_EQ(TrainLine(4).version(), 3);
  Must(fitd().SetAlias("line:3", "prod"));
  EXPECT_EQ(SlopeOf("line@prod"), 4);
}

TEST_F(FullDisk, LetsTheServerRestartAndAJobBeCancelledAndItsDatasetDeleted) {
  TrainLine(2);
  const std::string job = StartBoosting().id();
  Fill();
  StartServer();
  EXPECT_EQ(SlopeOf("line"), 2);
  Fill();
  EXPECT_NE(Must(fitd().CancelJob(job)).state(), v1::JOB_STATE_RUNNING);
  Fill();
  FITD_ASSERT_OK(fitd().DeleteDataset("noise"));
  EXPECT_EQ(TrainLine(3).version(), 2);
}

TEST_F(FullDisk, FailsAFinishingJobWithTheReason) {
  const std::string job = StartBoosting(5000).id();
  const pid_t process = server().Jobs().at(0);
  kill(process, SIGSTOP);
  Fill();
  kill(process, SIGCONT);
  EXPECT_TRUE(Refused(client::ErrorOf(Must(fitd().WatchJob(job))), reason::kDiskFull));
  FITD_ASSERT_OK(fitd().DeleteDataset("noise"));
}

TEST_F(Faults, QueuedJobsOutlastALackOfDescriptors) {
  StartServer({"--concurrent-jobs", "1"});
  StartBoosting();
  v1::CrossValidateRequest request;
  *request.mutable_data() = client::DatasetData("noise");
  *request.mutable_spec() = client::MakeSpec("y", "baseline");
  std::vector<std::string> jobs(10);
  for (std::string& job : jobs) job = Must(fitd().StartJob(request)).id();

  const pid_t blocker = server().Jobs().at(0);
  rlimit usual{};
  ASSERT_EQ(prlimit(server().id(), RLIMIT_NOFILE, nullptr, &usual), 0);
  const rlimit none{3, usual.rlim_max};
  ASSERT_EQ(prlimit(server().id(), RLIMIT_NOFILE, &none, nullptr), 0);
  kill(blocker, SIGKILL);
  EXPECT_TRUE(Eventually([&] {
    const absl::StatusOr<v1::Job> first = fitd().GetJob(jobs[0]);
    return first.ok() && first->stage().starts_with("waiting: ");
  }));
  ASSERT_EQ(prlimit(server().id(), RLIMIT_NOFILE, &usual, nullptr), 0);
  for (const std::string& job : jobs) FITD_ASSERT_OK(client::ErrorOf(Must(fitd().WatchJob(job))));
}

TEST_F(Faults, ADamagedBlobFailsItsOwnModelAlone) {
  for (const double slope : {1, 2, 3, 4}) TrainLine(slope);
  const std::string first = Must(fitd().ExportVersion("line:1"));
  fs::resize_file(BlobOf(first), first.size() / 2);
  std::fstream(BlobOf(Must(fitd().ExportVersion("line:2")))).seekp(100).put('\x55');
  fs::remove(BlobOf(Must(fitd().ExportVersion("line:3"))));
  StartServer();
  for (const char* version : {"line:1", "line:2", "line:3"}) {
    EXPECT_TRUE(Refused(fitd().Predict(version, client::MatrixData(std::vector{1.0})),
                        reason::kDamagedFile, {version}));
    EXPECT_TRUE(Refused(fitd().SetAlias(version, "prod"), reason::kDamagedFile));
  }
  EXPECT_EQ(SlopeOf("line:4"), 4);
  EXPECT_THAT(Must(fitd().Backup(Path("backup"))).warnings, SizeIs(3));
  const Ended incomplete = Fitctl({"backup", Path("incomplete"), "--json"});
  EXPECT_EQ(incomplete.status, 1);
  EXPECT_THAT(incomplete.out, HasSubstr(R"("missing_files": 3)"));
  std::istringstream file(first);
  Must(fitd().ImportVersion("repair", client::Source::Stream(file)));
  EXPECT_EQ(SlopeOf("line:1"), 1);
}

TEST_F(Faults, ADamagedCanaryIsLoggedAndItsAliasGoesOn) {
  for (const double slope : {1, 2}) TrainLine(slope);
  Must(fitd().SetAlias("line:1", "prod"));
  Output({"models", "promote", "line:2", "prod", "--canary", "1"});
  fs::remove(BlobOf(Must(fitd().ExportVersion("line:2"))));
  StartServer();
  EXPECT_EQ(SlopeOf("line@prod"), 1);
  EXPECT_THAT(server().err(),
              testing::HasSubstr("line@prod is served without its canary or shadow"));
}

TEST_F(Faults, AClientThatVanishesMidStreamLeavesNothing) {
  TrainLine(2);
  ASSERT_EQ(mkfifo(Path("pipe").c_str(), 0600), 0);
  for (const Words& command : {Words{"datasets", "upload", "half", "-"},
                               Words{"train", "-", "--model", "half", "--target", "y"},
                               Words{"models", "import", "half", "-"},
                               Words{"predict", "line", "-"}, Words{"evaluate", "line", "-"}}) {
    Launch launch = Program("fitctl", command);
    launch.input = Path("pipe");
    Process client(launch);
    std::ofstream pipe(Path("pipe"));
    pipe << LineCsv(50'000, 2) << std::flush;
    ASSERT_TRUE(Eventually([&] { return Metric("fitd_calls_in_flight") == 2; }));
    client.Signal(SIGKILL);
    ASSERT_TRUE(Eventually([&] { return Metric("fitd_calls_in_flight") == 1; }));
  }
  EXPECT_THAT(Must(fitd().ListDatasets()), IsEmpty());
  EXPECT_THAT(Must(fitd().ListJobs()), SizeIs(1));
  EXPECT_EQ(CountFiles("drafts"), 0);
  EXPECT_EQ(CountFiles("blobs"), 1);
}

TEST_F(Faults, ABackupUnderChangeRestoresOneMoment) {
  Must(Upload("rows", LineCsv(20, 7)));
  TrainLine(1);
  Must(fitd().SetAlias("line", "prod"));
  std::atomic<int> promoted = 1;
  std::jthread releases([&](const std::stop_token& stop) {
    for (int version = 2; !stop.stop_requested(); ++version) {
      TrainLine(version);
      Must(fitd().SetAlias("line", "prod"));
      promoted = version;
      Must(fitd().DeleteVersions(fmt::format("line:{}", version - 1)));
    }
  });
  std::vector<int> at_least;
  while (at_least.size() < 5 || promoted < 4) {
    at_least.push_back(promoted);
    Output({"backup", Path(fmt::format("backup{}/", at_least.size()))});
  }
  releases = {};
  EXPECT_THAT(Refusal(1, {"backup", Path("backup1")}), HasSubstr("exists"));
  EXPECT_TRUE(Eventually([&] { return CountFiles("blobs") == 3; }));

  for (size_t i = 0; i < at_least.size(); ++i) {
    ASSERT_EQ(StopServer(), 0);
    fs::remove_all(data_dir());
    fs::rename(Path(fmt::format("backup{}", i + 1)), data_dir());
    StartServer();
    EXPECT_GE(SlopeOf("line@prod"), at_least[i]);
    for (const v1::ModelVersion& version : Must(fitd().ListVersions())) {
      EXPECT_EQ(SlopeOf(fmt::format("line:{}", version.version())), version.version());
    }
    Must(fitd().Train("again", client::DatasetData("rows"),
                      client::MakeSpec("y", "linear_regression")));
    EXPECT_EQ(SlopeOf("again"), 7);
  }
}

}  // namespace
}  // namespace fitd
