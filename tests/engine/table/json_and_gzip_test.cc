#include <zlib.h>

#include <fmt/format.h>
#include "engine/base/random.h"
#include "engine/table/readers/json_splitter.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

using testing::ElementsAre;

std::string Gzip(std::string text) {
  z_stream stream{};
  deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, MAX_MEM_LEVEL,
               Z_DEFAULT_STRATEGY);
  std::string packed(deflateBound(&stream, text.size()), ' ');
  stream.next_in = reinterpret_cast<Bytef*>(text.data());
  stream.avail_in = text.size();
  stream.next_out = reinterpret_cast<Bytef*>(packed.data());
  stream.avail_out = packed.size();
  deflate(&stream, Z_FINISH);
  packed.resize(stream.total_out);
  deflateEnd(&stream);
  return packed;
}

struct WrittenTable {
  Cells cells;
  std::string json;
};

// The columns n and s, with every character that could mislead a search for an object's end.
WrittenTable RandomJson(Random& random) {
  const std::vector<std::pair<std::string, std::string>> pieces = {
      {"a", "a"},      {"}", "}"},       {"[", "["},
      {",", ","},      {"\"", "\\\""},   {"\\", "\\\\"},
      {"\nb", "\\nb"}, {"é", "\\u00e9"}, {"😀", "\\ud83d\\ude00"},
      {"語", "語"}};
  WrittenTable table;
  Strings objects;
  for (size_t row = 0, rows = 2 + random.Below(20); row < rows; ++row) {
    std::string word = "w";
    std::string escaped = "w";
    for (size_t left = random.Below(6); left > 0; --left) {
      const auto& piece = pieces[random.Below(pieces.size())];
      word += piece.first;
      escaped += piece.second;
    }
    const std::string number = row > 0 && random.Below(4) == 0 ? "" : FormatNumber(random.Normal());
    Strings members = {fmt::format(R"("s" : "{}")", escaped)};
    if (!number.empty() || random.Below(2) == 0)
      members.insert(members.begin(), "\"n\":" + (number.empty() ? "null" : number));
    if (row > 0) random.Shuffle(std::span(members));
    objects.push_back(
        fmt::format("{{{}}}", fmt::join(members, random.Below(2) == 0 ? "," : ",\r\n  ")));
    table.cells.push_back({number, word});
  }
  table.json = random.Below(2) == 0 ? fmt::format("{}\n", fmt::join(objects, "\n"))
                                    : fmt::format("\xEF\xBB\xBF [{}]", fmt::join(objects, ",\n"));
  return table;
}

TEST(Json, ReadsBackWhatWasWrittenHoweverItIsPackedAndCut) {
  Random random(1);
  for (int round = 0; round < 300; ++round) {
    const WrittenTable table = RandomJson(random);
    SCOPED_TRACE(table.json);
    const size_t cut = random.Below(table.json.size());
    for (const std::string& bytes :
         {table.json, Gzip(table.json),
          Gzip(table.json.substr(0, cut)) + Gzip(table.json.substr(cut))}) {
      FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
      ASSERT_EQ(CellsOf(dataset), table.cells);
      FileStream stream({}, FieldsOf(dataset));
      FITD_ASSERT_OK_AND_ASSIGN(const Cells streamed,
                                ReadInChunks(stream, bytes, [&] { return random.Below(30); }));
      ASSERT_EQ(streamed, table.cells);
    }
  }
}

TEST(Json, CellsAreTypedAsInCsv) {
  const std::string json =
      R"({"n": "1.5", "code": "007", "flag": true, "day": "2025-01-31", "tags": ["a"]}
                              {"n": 2, "code": 12, "flag": false, "day": null})";
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(json));
  const std::string csv = "n,code,flag,day\n1.5,007,true,2025-01-31\n2,12,false,\n";
  EXPECT_EQ(CellsOf(dataset), CellsOf(Infer(csv).value()));
  EXPECT_THAT(ReasonsOf(dataset.warnings), ElementsAre("NESTED_COLUMN"));
}

TEST(Json, AColumnTakesNoCellsFromOneThatIsSpelledAlike) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(R"([{"id": "a"}, {"ID": 5}])"));
  EXPECT_EQ(CellsOf(dataset), CellsOf(Infer("id,ID\na,\n,5\n").value()));
}

TEST(Json, ADecimalCommaIsForStringsAlone) {
  const std::string json = R"([{"n": 1.250}, {"n": "1.250"}, {"n": "2,5"}, {"n": "NA"}])";
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(json, {.decimal_mark = ','}));
  EXPECT_EQ(CellsOf(dataset), (Cells{{"1.25"}, {"1250"}, {"2.5"}, {""}}));
}

TEST(Json, NestedObjectsAreFlattened) {
  const std::string json = R"([{"a": {"b": 1, "c": {"d": "x"}}}, {"a": {"b": 2}}])";
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(json));
  EXPECT_THAT(dataset.names(), ElementsAre("a.b", "a.c.d"));
  EXPECT_EQ(CellsOf(ReadFile(json, {}, FieldsOf(dataset)).value()), (Cells{{"1", "x"}, {"2", ""}}));
}

TEST(Json, TakesNoSeparator) {
  const std::string json = "{\"a\": 1, \"b\": 2}\n{\"a\": 3, \"b\": 4}\n";
  EXPECT_TRUE(Refused(Infer(json, {','}), reason::kInvalidRequest, {"options.separator"}));
  FileStream stream({','}, {{"a", ColumnType::kNumber}});
  EXPECT_TRUE(Refused(ReadInChunks(stream, json, [] { return 1; }), reason::kInvalidRequest));
  EXPECT_THAT(Infer("\"[[a]]\",b\n1,2\n", {','}).value().names(), ElementsAre("[[a]]", "b"));
}

TEST(Json, RefusalsNameTheLine) {
  EXPECT_TRUE(Refused(Infer("// Saved today\n{\"a\": \"x\", \"b\": 2}\n{\"a\": \"y\", \"b\": 2}\n"),
                      reason::kMalformedFile, {"JSON starts on line 2"}));
  EXPECT_TRUE(Refused(Infer("{\"a\": 1}\n{\"a\" 2}\n"), reason::kMalformedFile, {"line 2"}));
  EXPECT_TRUE(Refused(Infer("{\"a\": 1}\n{\"a\": 2, \"a\": 3}\n"), reason::kMalformedFile,
                      {"line 2", "twice"}));
  EXPECT_TRUE(Refused(Infer("[{\"a\": 1},\n{\"a\": 2"), reason::kMalformedFile, {"line 2"}));
  EXPECT_TRUE(Refused(Infer(R"({"data": [{"a": 1}], "more": [{"b": 1}]})"), reason::kMalformedFile,
                      {"\"data\""}));
  EXPECT_TRUE(
      Refused(Infer("{\"a\": " + std::string(kMaxJsonDepth + 1, '[')), reason::kLimitExceeded));
}

TEST(Gzip, DamageIsRefused) {
  std::string packed = Gzip("a,b\n1,2\n3,4\n");
  EXPECT_EQ(CellsOf(Infer(packed).value()), (Cells{{"1", "2"}, {"3", "4"}}));
  EXPECT_TRUE(
      Refused(Infer(packed.substr(0, packed.size() - 3)), reason::kMalformedFile, {"truncated"}));
  packed[packed.size() - 6] ^= 1;
  EXPECT_TRUE(Refused(Infer(packed), reason::kMalformedFile, {"damaged"}));
}

TEST(Gzip, ABombIsRefusedLongBeforeItsEnd) {
  const std::string member = Gzip(std::string(16 << 20, '\n'));
  Gunzip gunzip;
  absl::Status status;
  for (int members = 0; status.ok() && members < 20; ++members) {
    status = gunzip.Unpack(member, /*last=*/false, [](std::string_view text) {
      EXPECT_LE(text.size(), 8 << 20);
      return absl::OkStatus();
    });
  }
  EXPECT_TRUE(Refused(status, reason::kLimitExceeded, {"send it uncompressed"}));
}

TEST(InferFile, NamesTheFormatsThatItDoesNotRead) {
  EXPECT_TRUE(Refused(Infer("PK\x03\x04 and so on"), reason::kMalformedFile, {"Excel"}));
}

}  // namespace
}  // namespace fitd
