// The files come from pyarrow; tests/arrow_files/make.py has their values.
#include "engine/base/file.h"
#include "engine/base/random.h"
#include "tests/support/arrow_helper.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

using enum ColumnType;

class ArrowFiles : public testing::Test {
 protected:
  void SetUp() override {
    if (LacksArrow()) GTEST_SKIP();
  }
  static std::string Bytes(const std::string& name) {
    return std::string(MappedFile::Open(FITD_ARROW_FILES_DIR "/" + name).value()->bytes());
  }
};

TEST_F(ArrowFiles, KeepTheirTypes) {
  const std::vector<std::tuple<std::string, ColumnType, Strings>> expected = {
      {"id", kNumber, {"9007199254740992", "", "-7"}},
      {"price", kNumber, {"0.1", "", "-1234567.89"}},
      {"ratio", kNumber, {"0.5", "", "2"}},
      {"flag", kCategory, {"true", "", "false"}},
      {"day", kDatetime, {"86400", "", "-86400"}},
      {"instant", kDatetime, {"3600.5", "", "0"}},
      {"time", kNumber, {"3630", "", "0"}},
      {"wait", kNumber, {"86400", "", "-1.5"}},
      {"colour", kCategory, {"red", "", "red"}},
      {"store", kCategory, {"10", "", "20"}},
      {"bytes", kCategory, {"a", "", "é"}},
      {"key",
       kCategory,
       {"00000000-0000-0000-0000-0000000000ff", "", "00000000-0000-0000-0000-000000000000"}},
      {"image", kArray, {"2 by 2: 1 2 3 4", "", "2 by 2: 5 6 7 8"}},
      {"nothing", kNumber, {"", "", ""}}};
  for (const std::string name : {"types.parquet", "types.arrow", "types.arrows"}) {
    SCOPED_TRACE(name);
    const std::string bytes = Bytes(name);
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
    const Cells cells = CellsOf(dataset);
    ASSERT_EQ(dataset.columns.size(), expected.size());
    for (size_t i = 0; i < expected.size(); ++i) {
      EXPECT_EQ(std::tuple(dataset.columns[i].name, dataset.columns[i].type,
                           Strings{cells[0][i], cells[1][i], cells[2][i]}),
                expected[i]);
    }
    FileStream stream({}, FieldsOf(dataset));
    EXPECT_EQ(ReadInChunks(stream, bytes, [] { return 3; }).value(), cells);
  }
}

TEST_F(ArrowFiles, ConvertToTheTypesOfAModel) {
  const std::vector<Field> fields = {{"store", kNumber},     {"flag", kNumber},
                                     {"id", kCategory},      {"price", kCategory},
                                     {"instant", kCategory}, {"id", kNumber}};
  const Cells cells = CellsOf(ReadFile(Bytes("types.parquet"), {}, fields).value());
  EXPECT_EQ(cells[0], (Strings{"10", "1", "9007199254740993", "0.10",
                               "1970-01-01 01:00:00.500000000Z", "9007199254740992"}));
  EXPECT_EQ(cells[2][4], "1970-01-01 00:00:00Z");
  EXPECT_TRUE(Refused(ReadFile(Bytes("types.arrow"), {}, std::vector<Field>{{"day", kNumber}}),
                      reason::kMalformedValue, {"row 1", "\"1970-01-02\""}));
}

TEST_F(ArrowFiles, ANestedColumnIsRefusedOnlyWhereItIsNeeded) {
  const std::string bytes = Bytes("nested.parquet");
  EXPECT_TRUE(Refused(Infer(bytes), reason::kMalformedFile, {"\"owner\"", "struct"}));
  EXPECT_TRUE(Refused(ReadFile(bytes, {}, std::vector<Field>{{"x", kNumber}}),
                      reason::kMalformedValue, {"row 2", "missing="}));
  EXPECT_EQ(
      CellsOf(
          ReadFile(bytes, {}, std::vector<Field>{{"x", kNumber, {.missing = {"inf"}}}}).value()),
      (Cells{{"1"}, {""}, {"3"}}));
}

TEST_F(ArrowFiles, ABombIsRefusedBeforeItIsUnpacked) {
  EXPECT_TRUE(Refused(Infer(Bytes("bomb.parquet")), reason::kLimitExceeded, {"expands"}));
}

TEST_F(ArrowFiles, TruncationIsRefusedAndDamageDoesNoHarm) {
  Random random(1);
  for (const std::string name : {"types.parquet", "types.arrow", "types.arrows"}) {
    const std::string whole = Bytes(name);
    for (const size_t size : {size_t{9}, whole.size() / 2, whole.size() - 8, whole.size() - 1})
      EXPECT_TRUE(Refused(Infer(whole.substr(0, size)), reason::kMalformedFile, {"truncated"}))
          << name << size;
    for (int round = 0; round < 10; ++round) {
      std::string bytes = whole;
      for (int i = 0; i < 5; ++i)
        bytes[8 + random.Below(bytes.size() - 8)] = static_cast<char>(random.Below(256));
      const absl::Status status = Infer(bytes).status();
      EXPECT_THAT(ReasonOf(status),
                  testing::AnyOf("", "MALFORMED_FILE", "MALFORMED_VALUE", "LIMIT_EXCEEDED"))
          << status;
    }
  }
  EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "no helper is left";
}

}  // namespace
}  // namespace fitd
