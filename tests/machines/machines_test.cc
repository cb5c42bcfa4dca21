// One fit on several hosts, which with-hosts provides.
#include <fmt/core.h>

#include <cmath>
#include <csignal>
#include <filesystem>

#include "engine/base/random.h"
#include "tests/support/server_fixture.h"
#include "tests/support/services.h"

namespace fitd {
namespace {

using testing::AllOf;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

// The combination of `shop` and `item` matters, so boosting crosses them by default.
std::string MixedCsv(int rows, uint64_t seed = 0) {
  Random random(seed);
  std::string csv = "a,b,gappy,shop,item,day,weight,kind,sold,amount\n";
  for (int row = 0; row < rows; ++row) {
    const double a = random.Normal();
    const double b = random.Normal();
    const uint64_t shop = random.Below(12);
    const uint64_t item = random.Below(300);
    const double signal = a * b + Random(shop, item % 20).Normal() + 0.3 * random.Normal();
    csv += fmt::format("{:.4f},{:.4f},{},s{},i{},2025-{:02}-{:02},{:.2f},k{},{},{:.3f}\n", a, b,
                       row % 7 == 0 ? "" : fmt::format("{:.3f}", a + random.Normal()), shop, item,
                       1 + random.Below(12), 1 + random.Below(28), 0.5 + random.Uniform(),
                       static_cast<int>(std::clamp(signal + 1.5, 0.0, 2.0)),
                       signal > 0 ? "yes" : "no", std::exp(signal / 2));
  }
  return csv;
}

class Machines : public EndToEnd {
 protected:
  void SetUp() override { StartServer(MpiFlags()); }

  static Words MpiFlags() {
    return {"--mpi-hosts", std::getenv("FITD_MPI_HOSTS"), "--mpi-launcher",
            std::getenv("FITD_MPI_LAUNCHER")};
  }

  void Upload(int rows) {
    Output({"datasets", "upload", "rows", WriteFile("rows.csv", MixedCsv(rows))});
  }

  static Words TrainWords(int machines, const Words& flags) {
    Words words = {"train",      "dataset:rows",           "--model",    "m",
                   "--machines", std::to_string(machines), "--features", "a,b,gappy,shop,item,day"};
    words.insert(words.end(), flags.begin(), flags.end());
    return words;
  }

  std::string ModelFile(int machines, const Words& flags) {
    Output(TrainWords(machines, flags));
    return Must(fitd().ExportVersion("m"));
  }

  void ExpectSameModel(const std::vector<int>& counts, const Words& flags) {
    const std::string alone = ModelFile(0, flags);
    for (const int machines : counts) EXPECT_TRUE(ModelFile(machines, flags) == alone) << machines;
  }

  v1::Job LastJob() const { return Must(fitd().ListJobs()).at(0); }

  // Those on the test's own hosts.
  static std::vector<pid_t> Ranks() {
    std::vector<pid_t> ranks;
    std::istringstream listed(
        Process({{"ip", "-all", "netns", "exec", "sh", "-c", "ip netns pids $(ip netns identify)"},
                 {"PATH=/usr/sbin:/usr/bin"}})
            .Wait()
            .out);
    for (std::string id; listed >> id;) {
      if (ReadFile("/proc/" + id + "/comm") == "fitd-rank\n") ranks.push_back(std::stoi(id));
    }
    return ranks;
  }

  // Returns the ranks once they have begun that attempt's rounds.
  std::vector<pid_t> AwaitRounds(const std::string& id, int attempt) {
    EXPECT_TRUE(Eventually([&] {
      const v1::Job job = Must(fitd().GetJob(id));
      return job.attempts() == attempt && job.progress() > 0.02001;
    }));
    return Ranks();
  }

  std::string Start(int rounds) {
    return Json<v1::Job>(TrainWords(2, {"--target", "sold", "--no-wait", "--json", "--param",
                                        fmt::format("n_estimators={}", rounds)}))
        .id();
  }
};

TEST_F(Machines, TheModelIsTheSameOnAnyNumberAndEachReadsOnlyItsPart) {
  // Enough for narrow gradients.
  Upload(130'000);
  ExpectSameModel({1, 2, 4},
                  {"--target", "sold", "--param", "n_estimators=20", "--param", "num_leaves=15"});
  const v1::Job job = Must(fitd().GetJob(LastJob().id()));
  ASSERT_THAT(job.machines(), SizeIs(4));
  uint32_t rows = 0;
  for (const v1::MachineUsage& usage : job.machines()) {
    rows += usage.rows();
    // Four columns of 8 bytes and two of 4 in the table's rows, and a few more in the training
    // rows.
    EXPECT_LT(usage.read_bytes(), 90 * usage.rows());
    EXPECT_GT(usage.read_bytes(), 40 * usage.rows());
    EXPECT_GT(usage.exchanged_bytes(), 0);
    EXPECT_GT(usage.peak_memory_bytes(), 0);
  }
  EXPECT_EQ(rows, 110'000);
  EXPECT_TRUE(std::filesystem::is_empty(data_dir() + "/drafts"));
}

TEST_F(Machines, SoIsOneWithCrossesFoldsEarlyStoppingAndRandomThresholds) {
  Upload(25'000);
  ExpectSameModel(
      {2}, {"--target", "amount", "--param", "learning_rate=0.5", "--param", "num_leaves=6"});
  EXPECT_THAT(Output({"models", "describe", "m", "--json"}), HasSubstr("crossed with"));
}

// Four machines have three blocks of rows between them.
TEST_F(Machines, SoIsOneWithWeightsSamplesAndAMachineWithoutRows) {
  Upload(25'000);
  const Words common = {"--weight-column", "weight",        "--param", "n_estimators=10",
                        "--param",         "subsample=0.5", "--refit"};
  for (Words flags :
       std::vector<Words>{{"--target", "kind", "--param", "early_stopping_rounds=3", "--column",
                           "gappy:impute=regression"},
                          {"--target", "amount", "--param", "objective=tweedie", "--column",
                           "a:monotonic=increasing", "--column", "item:encode=target"}}) {
    flags.insert(flags.end(), common.begin(), common.end());
    ExpectSameModel({4}, flags);
  }
}

TEST_F(Machines, RanksReadAppendedRowsAndRangesOfS3) {
  const S3Server& s3 = S3();
  WrapServer({"/usr/bin/env", "AWS_ACCESS_KEY_ID=" + s3.keys().access_key,
              "AWS_SECRET_ACCESS_KEY=" + s3.keys().secret_key});
  // The storage listens on loopback, so these two ranks stay on this host.
  StartServer({"--mpi-hosts", "localhost,localhost", "--mpi-launcher", MpiFlags().back(), "--blobs",
               S3().NewPlace(), "--s3-endpoint", s3.options().endpoint});
  const Words flags = {"--target", "sold", "--param", "n_estimators=5"};
  Upload(25'000);
  ExpectSameModel({2}, flags);
  Output({"datasets", "append", "rows", WriteFile("more.csv", MixedCsv(5000, 1))});
  ExpectSameModel({2}, flags);
}

TEST_F(Machines, AJobRunsAgainWhenARankDies) {
  Upload(25'000);
  const std::string id = Start(300);
  const std::vector<pid_t> ranks = AwaitRounds(id, 1);
  ASSERT_THAT(ranks, SizeIs(2));
  kill(ranks.back(), SIGKILL);
  const v1::Job job = Must(fitd().WatchJob(id));
  EXPECT_EQ(job.state(), v1::JOB_STATE_SUCCEEDED);
  EXPECT_EQ(job.attempts(), 2);
  EXPECT_EQ(job.model_version().version(), 1);
  const std::string survivor = Must(fitd().ExportVersion("m"));
  EXPECT_TRUE(survivor == ModelFile(0, {"--target", "sold", "--param", "n_estimators=300"}));
  EXPECT_FALSE(IsRunning(ranks.front()));
}

TEST_F(Machines, CancellingEndsTheRanksAndDeletesTheirRows) {
  Upload(25'000);
  const std::string id = Start(20'000);
  const std::vector<pid_t> ranks = AwaitRounds(id, 1);
  ASSERT_THAT(ranks, SizeIs(2));
  Must(fitd().CancelJob(id));
  EXPECT_TRUE(Eventually([&] { return std::ranges::none_of(ranks, IsRunning); }));
  EXPECT_TRUE(Eventually([&] { return std::filesystem::is_empty(data_dir() + "/drafts"); }));
}

TEST_F(Machines, ALauncherThatAlwaysFailsIsQuotedAfterThreeAttempts) {
  StartServer(
      {"--mpi-hosts", "a,b,c", "--mpi-launcher", "sh -c 'echo no route to {hosts}; exit 1'"});
  Upload(1000);
  EXPECT_THAT(Refusal(1, TrainWords(2, {"--target", "sold"})), HasSubstr("no route to b,c"));
  EXPECT_EQ(LastJob().attempts(), 3);
  EXPECT_THAT(Must(fitd().ListVersions()), IsEmpty());
}

TEST_F(Machines, WhatTheyCannotTrainIsRefusedByName) {
  Upload(1000);
  const auto refusal = [&](int machines, Words flags) {
    flags.insert(flags.end(), {"--target", "amount"});
    return Refusal(1, TrainWords(machines, flags));
  };
  EXPECT_THAT(refusal(5, {}), AllOf(HasSubstr("--machines is 5"), HasSubstr("4 in --mpi-hosts")));
  EXPECT_THAT(refusal(1, {"--learner", "ridge"}), HasSubstr("is for gradient_boosting"));
  EXPECT_THAT(refusal(1, {"--param", "objective=huber"}), HasSubstr("objective=huber"));
  EXPECT_THAT(refusal(1, {"--column", "item:type=text"}), HasSubstr("the words of a text"));
}

}  // namespace
}  // namespace fitd
