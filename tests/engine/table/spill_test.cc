#include "engine/base/spill.h"

#include <fstream>

#include "tests/support/models.h"
#include "tests/support/scratch_folder.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

class Spill : public testing::Test {
 protected:
  void TearDown() override { SpillToDisk("", 0); }

  bool MapsAFile() const {
    std::ifstream maps("/proc/self/maps");
    for (std::string line; std::getline(maps, line);) {
      if (line.find(folder_.path()) != std::string::npos) return true;
    }
    return false;
  }

  ScratchFolder folder_;
};

TEST_F(Spill, ATableOnDiskIsTheSameAsInMemoryAndLeavesNoFile) {
  std::string csv = "n,word,id\n";
  std::string json;
  for (int row = 0; row < 300'000; ++row) {
    csv += fmt::format("{},w{},\"id\n{}\"\n", row % 1000, row % 77, row);
    json +=
        fmt::format(R"({{"n": {}, "word": "w{}", "id": "id\n{}"}})", row % 1000, row % 77, row) +
        "\n";
  }
  const Cells in_memory = CellsOf(Infer(csv).value());
  ASSERT_FALSE(MapsAFile());
  SpillToDisk(folder_.path(), 0);
  for (const std::string& file : {csv, json}) {
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(file));
    EXPECT_TRUE(MapsAFile());
    EXPECT_TRUE(std::filesystem::is_empty(folder_.path()));
    EXPECT_TRUE(CellsOf(dataset) == in_memory);
  }
  EXPECT_FALSE(MapsAFile());
}

TEST_F(Spill, MoreThanTheDiskHoldsIsRefusedAtOnce) {
  SpillToDisk(folder_.path(), 0);
  const absl::Status status = UnlessOutOfRoom([] {
    MakeSpillArray<char>(size_t{1} << 50);
    return absl::OkStatus();
  });
  EXPECT_EQ(ReasonOf(status), "DISK_FULL");
}

}  // namespace
}  // namespace fitd
