// Tables whose bins and copies are larger than a job's memory.
#include <fmt/core.h>

#include "engine/base/random.h"
#include "tests/support/server_fixture.h"

namespace fitd {
namespace {

class PastMemory : public EndToEnd {
 protected:
  // Its bins take 77 MB, and its floats 145 MB.
  void UploadWideTable() const {
    constexpr int kColumns = 60;
    std::string csv;
    for (int column = 0; column < kColumns; ++column) csv += fmt::format("x{},", column);
    csv += "count,label\n";
    std::string row(2 * kColumns + 4, ',');
    row.back() = '\n';
    Random random(1);
    for (int i = 0; i < 600'000; ++i) {
      for (size_t at = 0; at < row.size(); at += 2)
        row[at] = static_cast<char>('0' + random.Next() % 10);
      row[row.size() - 2] = row[0] + row[2] > row[row.size() - 2] + '4' ? 'y' : 'n';
      csv += row;
    }
    Output({"datasets", "upload", "wide", WriteFile("wide.csv", csv)});
  }

  std::vector<std::string> ModelFiles() const {
    std::vector<std::string> files;
    for (Words words : std::vector<Words>{
             {"--target", "label", "--ignore", "count", "--param", "n_estimators=3"},
             {"--target", "label", "--ignore", "count", "--learner", "logistic_regression"},
             {"--target", "count", "--learner", "ridge"},
             {"--target", "count", "--learner", "glm", "--param", "family=poisson"}}) {
      words.insert(words.begin(), {"train", "dataset:wide", "--holdout", "0.005", "--model",
                                   fmt::format("m{}", files.size())});
      Output(words);
      files.push_back(Must(fitd().ExportVersion(fmt::format("m{}", files.size()))));
    }
    return files;
  }
};

TEST_F(PastMemory, ModelsAreThoseFromMemoryAndAllRowsAreScored) {
  UploadWideTable();
  const std::vector<std::string> in_memory = ModelFiles();
  StartServer({"--job-memory-mb", "64", "--request-memory-mb", "1"});
  EXPECT_TRUE(ModelFiles() == in_memory);
  EXPECT_EQ(Json<v1::Evaluation>({"evaluate", "m0:1", "dataset:wide", "--json"}).rows(), 600'000);
}

}  // namespace
}  // namespace fitd
