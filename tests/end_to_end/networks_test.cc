// Arrays, continued training and tables larger than a job's memory, through a real server.
#include <absl/base/config.h>
#include <fmt/core.h>

#include "engine/base/random.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

using testing::HasSubstr;
using Networks = EndToEnd;

TEST_F(Networks, TheClientSendsArraysAsColumnsAndAsRows) {
  std::vector<client::Array> sequences;
  std::vector<std::string> labels;
  for (uint32_t row = 0; row < 60; ++row) {
    const uint32_t steps = 1 + row % 5;
    sequences.push_back({{steps, 2}, std::vector<float>(size_t{2} * steps, row % 2 == 0 ? 1 : -1)});
    labels.emplace_back(row % 2 == 0 ? "up" : "down");
  }
  Must(fitd().Train(
      "m", client::TableBuilder().AddArrays("s", sequences).AddStrings("y", labels).Build(),
      client::MakeSpec("y", "rnn")));
  const auto rows = [](const client::Array& array) {
    return client::RowBuilder().Add({{"s", array}}).Build();
  };
  EXPECT_EQ(Must(fitd().Predict("m", rows(sequences[3]))).labels()[0], "down");
  EXPECT_THAT(fitd().Predict("m", rows({{2, 2}, {1, 2, 3}})).status().ToString(),
              HasSubstr("row 1"));
}

TEST_F(Networks, AVersionRecordsItsParent) {
  const std::string path = WriteFile("line.csv", LineCsv(100, 2));
  Output({"train", path, "--model", "m", "--target", "y", "--learner", "sgd"});
  const auto version =
      Json<v1::ModelVersion>({"train", path, "--model", "next", "--from", "m", "--json"});
  EXPECT_EQ(version.parent(), "m:1");
  EXPECT_EQ(version.spec().learner(), "sgd");
  EXPECT_THAT(Fitctl({"train", path, "--model", "next", "--from", "m:7"}).err, HasSubstr("7"));
}

TEST_F(Networks, LearnersTrainOnFourTimesTheirMemory) {
#ifdef ABSL_HAVE_ADDRESS_SANITIZER
  GTEST_SKIP() << "the sanitizer's own memory passes the limit";
#endif
  // 100,000 rows of 210 numbers are 160 MB as columns. The classes come one after the other.
  constexpr int kRows = 100'000;
  std::string csv = "y";
  for (int j = 0; j < 210; ++j) csv += fmt::format(",x{}", j);
  Random random(1);
  for (int row = 0; row < kRows; ++row) {
    const bool late = 2 * row >= kRows;
    csv += late ? "\n1" : "\n0";
    for (int j = 0; j < 210; ++j)
      csv.append({',', static_cast<char>('0' + random.Below(6) + (late && j < 50 ? 3 : 0))});
  }
  StartServer({"--job-memory-mb", "40"});
  Output({"datasets", "upload", "big", WriteFile("big.csv", csv)});
  for (const auto& [learner, param] : {std::pair("sgd", "max_iter=2"),
                                       {"mlp", "max_iter=1"},
                                       {"naive_bayes", "alpha=1"},
                                       {"kmeans", "n_clusters=2"}}) {
    const auto version = Json<v1::ModelVersion>({"train", "dataset:big", "--model", "m", "--target",
                                                 "y", "--learner", learner, "--param", param,
                                                 "--holdout", "0.01", "--json"});
    const auto& metrics = version.holdout().metrics();
    EXPECT_GT(metrics.at(metrics.contains("accuracy") ? "accuracy" : "adjusted_rand_index"), 0.99)
        << learner;
  }
  EXPECT_THAT(
      Fitctl({"train", "dataset:big", "--model", "m", "--target", "y", "--learner", "knn"}).err,
      HasSubstr("--job-memory-mb"));
}

}  // namespace
}  // namespace fitd
