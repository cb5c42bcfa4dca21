// types.frame is of version 1, as the Python package wrote it. Datasets keep such files, so it must
// always open.
#include "engine/base/file.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

std::string FrameBytes() {
  return std::string(MappedFile::Open(FITD_ARROW_FILES_DIR "/types.frame").value()->bytes());
}

TEST(FrameFile, KeepsItsTypes) {
  const std::string bytes = FrameBytes();
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
  EXPECT_EQ(CellsOf(dataset),
            (Cells{{"3", "0.5", "true", "86400", "90", "red", "a", "2 numbers: 1 2"},
                   {"", "", "", "", "", "", "", ""},
                   {"-7", "2", "false", "-86400", "-1.5", "é", "b", "2 numbers: 3 4"}}));
  EXPECT_EQ(dataset.columns[3].type, ColumnType::kDatetime);
}

TEST(FrameFile, IsRefusedIfTruncatedExtendedOrNewer) {
  std::string bytes = FrameBytes();
  for (size_t size = 8; size < bytes.size(); ++size)
    EXPECT_TRUE(Refused(Infer(bytes.substr(0, size)), reason::kMalformedFile, {})) << size;
  EXPECT_TRUE(Refused(Infer(bytes + '\0'), reason::kMalformedFile, {"damaged"}));
  bytes[8] = 2;
  EXPECT_TRUE(Refused(Infer(bytes), reason::kNewerFormat, {"upgrade"}));
}

TEST(FrameFile, IsReadOrRefusedWithAnyByteChanged) {
  const std::string whole = FrameBytes();
  for (size_t at = 8; at < whole.size(); ++at) {
    for (const char byte : {'\0', '\x7F', '\xFF'}) {
      std::string bytes = whole;
      bytes[at] = byte;
      const absl::StatusOr<Dataset> dataset = Infer(bytes);
      EXPECT_TRUE(dataset.ok() ? dataset->rows == 3 : !ReasonOf(dataset.status()).empty()) << at;
    }
  }
}

}  // namespace
}  // namespace fitd
