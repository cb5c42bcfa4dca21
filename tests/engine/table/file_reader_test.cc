// Files as people save them.
#include "engine/table/readers/file_reader.h"

#include "engine/table/summary.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using enum ColumnType;

TEST(InferFile, EveryWayOfSavingGivesTheCleanTable) {
  const Cells clean = {{"Köln", "1.5", "3"}, {"Bad Ems", "-20.25", ""}};
  for (
      const std::string_view bytes : {
          "town,size,n\nKöln,1.5,3\nBad Ems,-20.25,\n",
          "\xEF\xBB\xBFtown,size,n\r\nKöln,1.5,3\r\nBad Ems,-20.25,",
          "town,size,n\rKöln,1.5,3\rBad Ems,-20.25,NA\r",
          " town , size , n\n Köln ,\t1.5 , 3\xC2\xA0\n \"Bad Ems\" , −20.25 , \n",
          "\"town\",\"size\",\"n\"\n\"Köln\",\"1.5\",\"3\"\n\"Bad Ems\",\"-20.25\",\"\"\n",
          "town;size;n\nKöln;1,5;3\nBad Ems;-20,25;\n",
          "sep=;\ntown;size;n\nKöln;1,5;3\nBad Ems;-20,25;#N/A\n",
          "town\tsize\tn\nKöln\t1.5\t3\nBad Ems\t-20.25\t\n",
          "town|size|n\nKöln|+1.5|3.0\nBad Ems|-2.025e1|null\n",
          "\n\ntown,size,n\n\nKöln,1.5,3\n,,\nBad Ems,-20.25,\n,,\n\n",
          "Towns in 2024\ntown,size,n\nKöln,1.5,3\nBad Ems,-20.25,\n",
          "Towns,,\n,,\ntown,size,n\nKöln,1.5,3\nBad Ems,-20.25,\n",
          "Towns, by size\n\ntown;size;n\nKöln;1,5;3\nBad Ems;-20,25;\n",
          ",town,size,n\n0,Köln,1.5,3\n1,Bad Ems,-20.25,\n",
          "Unnamed: 0,town,size,n\n0,Köln,1.5,3\n1,Bad Ems,-20.25,\n",
          "town,size,n,,\nKöln,1.5,3,,\nBad Ems,-20.25,,,\n",
          "town,size,n\nKöln,1.5,3,\nBad Ems,-20.25,,\n",
          "town,size,n,\nKöln,1.5,3\nBad Ems,-20.25,\n",
          "# by size, and by name\n# 2024\ntown,size,n\nKöln,1.5,3\nBad Ems,-20.25,\n",
          " town | size | n\n------+------+---\n Köln |  1.5 | 3\n Bad Ems | -20.25 |\n(2 rows)\n",
          "town,size,n\n,[km],[1]\nKöln,1.5,3\nBad Ems,-20.25,\n",
          "town,size,n\nKöln,1.5,3\ntown,size,n\nBad Ems,-20.25,\\N\n",
          "town,size,n\nKöln,1.5,3\nBad Ems,(20.25),-\n\nSource: the census, 2024\n",
          "town,size,n\nKöln,$1.50,3\nBad Ems,-$20.25,#DIV/0!\nTotal,-$18.75,3\n",
          "\"town\",\"size\",\"n\"\n\"1\",\"Köln\",1.5,3\n\"2\",\"Bad Ems\",-20.25,NA\n",
          "town       size  n\nKöln        1.5  3\n\"Bad Ems\" -20.25 NA\n",
          R"({"count": 2, "data": [{"town": "Köln", "size": 1.5, "n": 3}, {"town": "Bad Ems", "size": -20.25}]})",
          R"({"town": ["Köln", "Bad Ems"], "size": [1.5, -20.25], "n": [3, null]})",
          R"({"town": {"0": "Köln", "1": "Bad Ems"}, "size": {"0": 1.5, "1": -20.25}, "n": {"0": 3, "1": null}})",
          R"({"columns": ["town", "size", "n"], "index": [0, 1], "data": [["Köln", 1.5, 3], ["Bad Ems", -20.25, null]]})",
      }) {
    SCOPED_TRACE(bytes);
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
    EXPECT_THAT(dataset.names(), ElementsAre("town", "size", "n"));
    EXPECT_EQ(CellsOf(dataset), clean);
    FileStream stream({}, FieldsOf(dataset));
    EXPECT_EQ(ReadInChunks(stream, bytes, [] { return 3; }).value(), clean);
  }
}

TEST(InferFile, TellsAHeaderFromARowOfDataOrAsks) {
  EXPECT_THAT(Infer("1.5,2\n3,4\n")->names(), ElementsAre("column_1", "column_2"));
  EXPECT_THAT(Infer("# x y\n1.5 2\n3 4\n")->names(), ElementsAre("x", "y"));
  EXPECT_EQ(CellsOf(Infer("1.5   2\t\"a b\"\n3.5   4\t\"c d\"\n").value()),
            (Cells{{"1.5", "2", "a b"}, {"3.5", "4", "c d"}}));
  EXPECT_EQ(Infer("oak,1.5\nash,2.5\noak,3\n")->rows, 3U);
  EXPECT_THAT(Infer("land,2020,2021,2022\nChad,5,3,9\n")->names(),
              ElementsAre("land", "2020", "2021", "2022"));
  const std::string_view either = "name,2020\nAda,1815\nAlan,1912\n";
  EXPECT_TRUE(Refused(Infer(either), reason::kMalformedFile, {"line 1", "options.header"}));
  EXPECT_EQ(Infer(either, {.header = true})->rows, 2U);
  EXPECT_EQ(Infer(either, {.header = false})->rows, 3U);
}

TEST(InferFile, SkipsALastRowOnlyIfItAddsUp) {
  EXPECT_EQ(Infer("firm,sales\nShell,10\nEni,20\nTotal,30\n")->rows, 2U);
  EXPECT_EQ(Infer("firm,sales\nShell,10\nEni,20\nTotal,25\n")->rows, 3U);
  EXPECT_EQ(Infer("firm,sales\nShell,10\nEni,20\nTotal,30\n", {.footer_lines = 0})->rows, 3U);
}

TEST(InferFile, AHeaderOverRowsOfWordsThatEndInASeparatorIsNoTitle) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer("a,b\nx,y,\nx,z,\n"));
  EXPECT_THAT(dataset.names(), ElementsAre("a", "b"));
  EXPECT_EQ(dataset.rows, 2U);
}

TEST(InferFile, SeparatorsInsideCellsDoNotWin) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset bars, Infer("id,genres\n1,a|b|c\n2,d|e|f\n"));
  EXPECT_EQ(CellsOf(bars), (Cells{{"1", "a|b|c"}, {"2", "d|e|f"}}));
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset quotes,
                            Infer("kind\ttext\nham\t\"Hi, you\nspam\tsay \"no\", then\n"));
  EXPECT_EQ(CellsOf(quotes), (Cells{{"ham", "\"Hi, you"}, {"spam", "say \"no\", then"}}));
}

TEST(InferFile, SaysWhatItPassedOver) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer("Title\na,,b\n1,2,3\n,,\n4,5,6\n"));
  EXPECT_THAT(ReasonsOf(dataset.warnings),
              ElementsAre("TITLE_SKIPPED", "UNNAMED_COLUMN", "EMPTY_ROWS"));
}

TEST(InferFile, ReadsANamedEncodingAndReportsWhatItDetected) {
  ReadOptions options{.encoding = "windows-1252"};
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, InferFile("a;b\nK\xF6ln;0,5\n", options));
  EXPECT_EQ(CellsOf(dataset), (Cells{{"Köln", "0.5"}}));
  EXPECT_EQ(options.separator, ';');
  EXPECT_EQ(options.decimal_mark, ',');
}

TEST(InferFile, MissingValueWordsAreMissingValuesOnlyAmongNumbersAndLeadingZerosMakeCodes) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset,
                            Infer("n,region,zip\n0.5,NA,007\nNA,EU,7\n?,,0\nNaN,?,10\n"));
  EXPECT_EQ(CellsOf(dataset),
            (Cells{{"0.5", "NA", "007"}, {"", "EU", "7"}, {"", "", "0"}, {"", "?", "10"}}));
  EXPECT_EQ(dataset.columns[0].type, kNumber);
  EXPECT_EQ(dataset.columns[2].type, kCategory);
}

TEST(InferFile, ACellFarDownStillDecidesTheType) {
  std::string bytes = "code,size\n";
  for (int i = 0; i < 30'000; ++i) bytes += fmt::format("{},{}.5\n", i % 9, i);
  bytes += "007,lost\n";
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
  EXPECT_EQ(dataset.columns[0].type, kCategory);
  EXPECT_EQ(dataset.columns[0].values.categories.size(), 10U);
  EXPECT_EQ(dataset.columns[1].type, kNumber);
  EXPECT_EQ(dataset.columns[1].stray_value, "lost");
  EXPECT_TRUE(Refused(dataset.Read(std::vector<Field>{{"size", kNumber}}), reason::kMalformedValue,
                      {"line 30002", "\"size\"", "\"lost\"", "missing="}));
}

TEST(InferFile, RefusalsSayWhereAndWhatToDo) {
  using namespace std::string_view_literals;
  const Reason& malformed = reason::kMalformedFile;
  EXPECT_TRUE(Refused(Infer(""), reason::kEmptyTable));
  EXPECT_TRUE(Refused(Infer("a,b\n\n"), reason::kEmptyTable, {"no rows"}));
  EXPECT_TRUE(
      Refused(Infer("a,b\n1,2\n3\n4,5\n"), malformed, {"line 3 has 1 cell", "options.separator"}));
  EXPECT_TRUE(Refused(Infer("a,b\n\"x\ny\",2\n3,4,5\n6,7\n"), malformed, {"line 4 has 3 cells"}));
  EXPECT_TRUE(Refused(Infer("a,b\n1,2\n\"x,3\n4,5\n"), malformed, {"line 3", "quote"}));
  EXPECT_TRUE(Refused(Infer("a,b,a\n1,2,3\n"), malformed, {"line 1", "columns 1 and 3", "\"a\""}));
  EXPECT_TRUE(Refused(Infer("a,b\nx,1\nK\xF6ln,2\n"), malformed, {"line 3", "options.encoding"}));
  EXPECT_TRUE(Refused(Infer("\xFF\xFEx\0,\0y\0\n\0"sv), malformed, {"line 1", "utf-16"}));
  EXPECT_TRUE(Refused(Infer("a,b\nx,pear\0\n"sv), malformed, {"line 2", "NUL"}));
  EXPECT_TRUE(Refused(Infer("PK\x03\x04..."), malformed, {"Excel"}));
  EXPECT_TRUE(Refused(Infer("a\n\xE9\n", {.encoding = "ascii"}), malformed, {"line 2"}));
  EXPECT_TRUE(Refused(Infer("a\n1\n", {.encoding = "klingon"}), reason::kInvalidRequest));
}

TEST(ReadFile, NeverGuessesAtANumber) {
  const std::vector<Field> fields = {{"weight", kNumber, {.decimal_mark = '.'}}};
  for (const std::string cell :
       {"1,250", "1,250.5", "1,25.5", "$12", "inf", "1e999", "0x10", "1 2", "--5"}) {
    EXPECT_TRUE(Refused(ReadFile("weight;n\n1;1\n" + cell + ";2\n", {}, fields),
                        reason::kMalformedValue, {"line 3", "\"weight\"", cell}));
  }
  const std::string_view ambiguous = "weight;n\n1,250;2\n";
  EXPECT_TRUE(
      Refused(ReadFile(ambiguous, {}, fields), reason::kMalformedValue, {"options.decimal_mark"}));
  EXPECT_EQ(CellsOf(ReadFile(ambiguous, {.decimal_mark = ','}, fields).value()), Cells{{"1.25"}});
}

// The header "v", and then twenty different cells.
std::string Cells20(const std::string& pattern) {
  std::string csv = "v;n\n";
  for (int i = 10; i < 30; ++i) csv += fmt::format(fmt::runtime(pattern + ";1\n"), i);
  return csv;
}

TEST(InferFile, ReadsAmountsWhereTheColumnLeavesNoDoubt) {
  for (const auto& [pattern, first] : {std::pair("{} bhp", "10"),
                                       {"{}.5%", "10.5"},
                                       {"€ {},50", "10.5"},
                                       {"US${},000.25", "10000.25"},
                                       {"0{}.25", "10.25"},
                                       {"₹{},34,567", "1034567"},
                                       {"02:{}", "7800"},
                                       {"2:{} PM", "51000"},
                                       {"1 days 00:00:{}", "86410"},
                                       {"3:{}.5", "190.5"}}) {
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(Cells20(pattern)));
    EXPECT_EQ(dataset.columns[0].values.type, kNumber) << pattern;
    EXPECT_EQ(CellsOf(dataset)[0][0], first) << pattern;
  }
  for (const std::string& csv : {Cells20("0{}"), Cells20("{} kg") + "12 lb;1\n",
                                 Cells20("{}k") + "900;1\n", std::string("v;n\n4G;1\n5G;1\n")}) {
    EXPECT_EQ(Infer(csv)->columns[0].type, kCategory) << csv;
  }
}

TEST(ReadFile, AppliesTheStoredUnitAndMissingMarkers) {
  const std::vector<Field> fields = {
      {"v", kNumber, {.decimal_mark = '.', .unit = "kg", .missing = {"lost", "-999"}}}};
  EXPECT_EQ(CellsOf(ReadFile("v\n5 kg\n6\nlost\n-999.0\n", {}, fields).value()),
            (Cells{{"5"}, {"6"}, {""}, {""}}));
  EXPECT_TRUE(
      Refused(ReadFile("v\n5 lb\n", {}, fields), reason::kMalformedValue, {"line 2", "\"kg\""}));
}

TEST(InferFile, GroupsThousandsWhereTheDecimalMarkIsBeyondDoubt) {
  const Cells clean = {{"-1234567.5", "1045"}, {"1000.25", "7"}};
  for (const std::string_view bytes : {
           "a,n\n\"-1,234,567.5\",\"1,045\"\n\"1,000.25\",7\n",
           "a;n\n-1.234.567,5;1.045\n1.000,25;7\n",
           "a,n\n\"-1.234.567,5\",1.045\n\"1.000,25\",7\n",
           "a;n\n−1\u00A0234\u00A0567,5;1 045\n1 000,25;7\n",
           "a;n\n-1'234'567.5;1'045\n1'000.25;7\n",
       }) {
    SCOPED_TRACE(bytes);
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
    EXPECT_EQ(CellsOf(dataset), clean);
    EXPECT_EQ(CellsOf(ReadFile(bytes, {}, FieldsOf(dataset)).value()), clean);
  }
}

TEST(InferFile, LeavesThousandsInDoubtToTheOption) {
  const std::vector<Field> fields = {{"n", kNumber}};
  for (const std::string_view bytes :
       {"a;n\n0.5;1,045\n", "a;b;c;n\n1,000.5;2,000.5;0,5;1,045\n"}) {
    EXPECT_TRUE(Refused(Infer(bytes)->Read(fields), reason::kMalformedValue,
                        {"line 2", "options.decimal_mark"}));
    EXPECT_EQ(CellsOf(Infer(bytes, {.decimal_mark = '.'})->Read(fields).value()), Cells{{"1045"}});
  }
  const std::string_view mixed = "a;b;c;d;n\n0,5;0,5;0,5;0.125;1.045\n";
  EXPECT_EQ(CellsOf(Infer(mixed)->Read(fields).value()), Cells{{"1.045"}});
}

// Long enough that the first rows are tried on their own.
TEST(InferFile, ACellFarDownStillDecidesTheDecimalMark) {
  for (const bool comes_first : {false, true}) {
    std::string rows;
    for (int i = 0; i < 9000; ++i)
      rows += fmt::format("{}.250;{};1,{:03}\n", 1 + i % 900, i, i % 1000);
    const std::string deciding = "1.000,5;1;0,5\n";
    const std::string bytes = "a;n;b\n" + (comes_first ? deciding + rows : rows + deciding);
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
    EXPECT_EQ(CellsOf(dataset)[comes_first ? 2 : 1], (Strings{"2250", "1", "1.001"}));
    EXPECT_TRUE(dataset.warnings.empty());
    for (const InferredColumn& column : dataset.columns) EXPECT_EQ(column.format.decimal_mark, ',');
  }
}

TEST(InferFile, EachColumnHasADecimalMarkOfItsOwn) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer("a;b\n0,5;0.5\n1,250;1.250\n"));
  EXPECT_EQ(CellsOf(dataset), (Cells{{"0.5", "0.5"}, {"1.25", "1.25"}}));
}

TEST(InferFile, WarnsOfPointsThatMayGroupThousands) {
  const auto reasons = [](std::string_view bytes, const ReadOptions& options = {}) {
    return ReasonsOf(Infer(bytes, options)->warnings);
  };
  for (const std::string_view bytes : {"a;n\n7;462.000\n", "a\tn\n7\t1.931\n"}) {
    EXPECT_THAT(reasons(bytes), ElementsAre("DECIMAL_MARK_ASSUMED"));
    EXPECT_TRUE(reasons(bytes, {.decimal_mark = '.'}).empty());
  }
  EXPECT_THAT(Infer("a;n\n7;462.000\n")->warnings[0].message, testing::HasSubstr("462.000"));
  for (const std::string_view bytes : {"a,n\n7,462.000\n", "a;n\n0.125;462.000\n", "a;n\n7;4\n"}) {
    EXPECT_TRUE(reasons(bytes).empty()) << bytes;
  }
}

TEST(ReadFile, FindsColumnsAcrossOrderAndSpellingOrNamesTheNearest) {
  const std::vector<Field> fields = {{"größe", kNumber}, {"weight", kNumber}};
  FITD_ASSERT_OK_AND_ASSIGN(const Table table,
                            ReadFile("Weight,extra,GRO\u0308SSE\n1,x,2\n", {}, fields));
  EXPECT_EQ(CellsOf(table), (Cells{{"2", "1"}}));
  EXPECT_TRUE(Refused(ReadFile("größe,extra,wieght\n1,2,3\n", {}, fields), reason::kUnknownColumn,
                      {"\"weight\"", "did you mean \"wieght\"?"}));
}

TEST(Dataset, NumbersReadAsACategoryKeepTheirSpelling) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer("a,b\n2.50,-3\n1e1,\n"));
  FITD_ASSERT_OK_AND_ASSIGN(const Table table,
                            dataset.Read(std::vector<Field>{{"a", kCategory}, {"b", kCategory}}));
  EXPECT_EQ(CellsOf(table), (Cells{{"2.50", "-3"}, {"1e1", ""}}));
}

TEST(Dataset, SurvivesAnArchive) {
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer("a;b;c\n1,5;x;\n;y;\n3;;\n"));
  const ArchiveWriter out;
  dataset.Save(out);
  const std::string bytes = out.Bytes();
  FITD_ASSERT_OK_AND_ASSIGN(const ArchiveReader in, ArchiveReader::Open(bytes));
  FITD_ASSERT_OK_AND_ASSIGN(const Dataset loaded, Dataset::Load(in, nullptr));
  EXPECT_EQ(loaded.names(), dataset.names());
  EXPECT_EQ(loaded.columns[0].format, dataset.columns[0].format);
  EXPECT_EQ(CellsOf(loaded), CellsOf(dataset));
}

// The numbers 1 to n have the mean (n + 1) / 2 and the variance (n^2 - 1) / 12.
TEST(Summary, MomentsHoldAtAnyOffsetAndMagnitude) {
  constexpr size_t kCount = 2500;
  for (const auto& [offset, unit] : {std::pair(0.0, 1.0), {1e12, 1}, {0, 1e300}, {0, 1e-300}}) {
    std::vector<double> numbers = {kMissing};
    for (size_t i = 1; i <= kCount; ++i) numbers.push_back(offset + unit * static_cast<double>(i));
    const NumberSummary summary = SummarizeNumbers(numbers, Rows::All(numbers.size()));
    EXPECT_EQ(summary.missing, 1U);
    EXPECT_EQ(summary.min, numbers[1]);
    EXPECT_EQ(summary.max, numbers.back());
    EXPECT_NEAR((summary.mean - offset) / unit, (kCount + 1) / 2.0, 1e-3);
    EXPECT_NEAR(summary.std_deviation / unit, std::sqrt((kCount * kCount - 1) / 12.0), 1e-3);
  }
}

}  // namespace
}  // namespace fitd
