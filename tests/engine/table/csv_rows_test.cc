// The parallel reader and the stream against a plain parser, on seeded random files.
#include "engine/table/readers/csv_rows.h"

#include <algorithm>
#include <cstdlib>

#include "engine/base/random.h"
#include "engine/table/readers/csv_cursor.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

std::string Stripped(const std::string& text) {
  const size_t first = text.find_first_not_of(" \t\n");
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(" \t\n") + 1 - first);
}

// One character at a time, for well-formed files. Rows with no value are left out.
Cells ReferenceParse(std::string_view original, char separator) {
  std::string text;
  for (size_t i = 0; i < original.size(); ++i) {
    if (original.substr(i, 2) != "\r\n") text += original[i] == '\r' ? '\n' : original[i];
  }
  text += '\n';
  Cells rows;
  Strings row;
  std::string cell;
  bool in_quotes = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (in_quotes) {
      if (c != '"' || text[i + 1] == '"') cell += c;
      if (c == '"' && text[i + 1] != '"') in_quotes = false;
      if (c == '"' && in_quotes) ++i;
    } else if (c == '"' && Stripped(cell).empty()) {
      in_quotes = true;
    } else if (c != separator && c != '\n') {
      cell += c;
    } else {
      row.push_back(Stripped(std::exchange(cell, "")));
      if (c == separator) continue;
      if (std::count(row.begin(), row.end(), "") < std::ssize(row)) rows.push_back(row);
      row.clear();
    }
  }
  return rows;
}

class RandomFile {
 public:
  RandomFile(uint64_t seed, size_t rows) : random_(seed) {
    layout.dialect.separator = ",;|\t"[random_.Below(4)];
    const std::string line_end = Pick({"\n", "\r\n", "\r"});
    for (size_t i = 0, width = 2 + random_.Below(4); i < width; ++i) {
      const ColumnType type = random_.Below(2) == 0 ? ColumnType::kNumber : ColumnType::kCategory;
      layout.names.push_back(fmt::format("c{}", i));
      fields.push_back({layout.names.back(), type});
      wanted.push_back({i, type});
      header += layout.names.back() +
                (i + 1 < width ? std::string(1, layout.dialect.separator) : line_end);
    }
    for (size_t row = 0; row < rows; ++row) {
      if (random_.Below(12) == 0) body += line_end;
      for (const Field& field : fields) {
        body += Pick({"", "", "", " "});
        body += field.type == ColumnType::kNumber ? NumberCell() : CategoryCell();
        body += Pick({"", "", "", "  "});
        if (&field != &fields.back()) body += layout.dialect.separator;
      }
      if (row + 1 < rows || random_.Below(2) == 0) body += line_end;
    }
  }

  // With numbers as strtod() reads them.
  Cells Expected() const {
    Cells rows = ReferenceParse(body, layout.dialect.separator);
    for (Strings& row : rows) {
      for (size_t i = 0; i < row.size(); ++i) {
        if (fields[i].type != ColumnType::kNumber || row[i].empty()) continue;
        row[i] = row[i] == "NA" ? "" : FormatNumber(std::strtod(row[i].c_str(), nullptr));
      }
    }
    return rows;
  }

  CsvLayout layout;
  std::vector<Field> fields;
  std::vector<WantedColumn> wanted;
  std::string header;
  std::string body;

 private:
  std::string Pick(const Strings& choices) { return choices[random_.Below(choices.size())]; }

  std::string NumberCell() {
    const double value = random_.Normal() * std::pow(10, random_.Below(12));
    return Pick({"", "NA", fmt::format("{}", value), fmt::format("{:.0f}", value),
                 fmt::format("{:.4f}", value), fmt::format("{:.{}f}", value, random_.Below(12)),
                 fmt::format("{:+.3e}", value), fmt::format("\"{:.2f}\"", value), "5.", "-.5"});
  }

  std::string CategoryCell() {
    if (random_.Below(3) > 0) {
      return Pick({"", "red", "dark red", "NA", "Zürich", "5\" pipe", "a level of some length"});
    }
    // Between tabs, a quote around both a tab and a line end counts as an ordinary character.
    const std::string separator(1,
                                layout.dialect.separator == '\t' ? ',' : layout.dialect.separator);
    std::string cell = "\"w";
    for (size_t i = random_.Below(8); i > 0; --i) {
      cell += Pick({"\n", "\r\n", "\r", "\"\"", separator, "1", "é", " "});
    }
    return cell + '"';
  }

  Random random_;
};

TEST(CsvRows, AgreeWithAPlainParserAtEveryBlockSize) {
  for (uint64_t seed = 0; seed < 150; ++seed) {
    const RandomFile file(seed, 40);
    const Cells expected = file.Expected();
    for (const size_t block_bytes : {1, 2, 7, 33, 200, 1 << 20}) {
      SCOPED_TRACE(fmt::format("seed {}, blocks of {}", seed, block_bytes));
      FITD_ASSERT_OK_AND_ASSIGN(const CsvRows rows, ParseCsvRows({file.body, 2, true}, file.layout,
                                                                 file.wanted, block_bytes));
      ASSERT_EQ(CellsOf(rows.table), expected);
    }
  }
}

TEST(CsvRows, DamagedFilesGiveTheSameResultAtEveryBlockSize) {
  size_t refused = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    RandomFile file(seed, 20);
    Random random(seed, 1);
    for (int i = 0; i < 2; ++i) {
      file.body[random.Below(file.body.size())] = "\"\n\r,\tx\xFF"[random.Below(7)];
    }
    const auto whole = ParseCsvRows({file.body, 2, true}, file.layout, file.wanted);
    refused += !whole.ok();
    for (const size_t block_bytes : {1, 16, 100}) {
      const auto cut = ParseCsvRows({file.body, 2, true}, file.layout, file.wanted, block_bytes);
      ASSERT_EQ(cut.status(), whole.status()) << seed;
      if (!whole.ok()) continue;
      ASSERT_EQ(CellsOf(cut->table), CellsOf(whole->table)) << seed;
      ASSERT_EQ(cut->empty_lines, whole->empty_lines) << seed;
    }
  }
  EXPECT_GT(refused, 100U);
  EXPECT_LT(refused, 300U);
}

TEST(CsvRows, InferenceFindsTheLayoutAndTypesOfRandomFiles) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const RandomFile file(seed, 60);
    const std::string bytes = file.header + file.body;
    FITD_ASSERT_OK_AND_ASSIGN(const Dataset dataset, Infer(bytes));
    ASSERT_EQ(dataset.names(), file.layout.names) << seed;
    ASSERT_EQ(CellsOf(dataset), file.Expected()) << seed;
  }
}

// The files are longer than the sample that decides the layout, so rows arrive before the end.
TEST(FileStream, GivesTheSameRowsHoweverTheBytesAreCut) {
  for (uint64_t seed = 0; seed < 12; ++seed) {
    const RandomFile file(seed, 1300);
    const std::string bytes = "\xEF\xBB\xBF" + file.header + file.body;
    const Cells expected = file.Expected();
    for (const size_t largest : {2, 50, 5000}) {
      Random random(seed);
      FileStream stream({}, file.fields);
      FITD_ASSERT_OK_AND_ASSIGN(const Cells cells,
                                ReadInChunks(stream, bytes, [&] { return random.Below(largest); }));
      ASSERT_EQ(cells, expected) << "seed " << seed << ", pieces below " << largest;
    }
  }
}

TEST(FileStream, CountsLinesAndEmptyRowsAcrossPieces) {
  std::string bytes = "note,size\r\n";
  for (int i = 0; i < 1200; ++i) bytes += "\"two\r\nlines\",1\r\n,\r\n";
  const std::vector<Field> fields = {{"size", ColumnType::kNumber}};
  for (const size_t size : {1, 7, 4096}) {
    FileStream good({}, fields);
    FITD_ASSERT_OK(ReadInChunks(good, bytes, [&] { return size; }));
    ASSERT_EQ(good.warnings().size(), 1U);
    EXPECT_THAT(good.warnings()[0].message, testing::HasSubstr("1199 rows"));
    FileStream bad({}, fields);
    EXPECT_TRUE(Refused(ReadInChunks(bad, bytes + "a,big\r\n", [&] { return size; }),
                        reason::kMalformedValue, {"line 3602", "\"size\"", "\"big\""}));
  }
}

TEST(FileStream, KeepsEmptyRowsInPlaceHoweverTheBytesAreCut) {
  for (const size_t columns : {1, 2}) {
    Random random(columns);
    std::string bytes = columns == 1 ? "n\r\n" : "n,word\r\n";
    const std::string empty_row = columns == 1 ? "\r\n" : " ,\r\n";
    Cells expected;
    size_t blank_lines = 0;
    for (int row = 0; row < 1500; ++row) {
      for (; random.Below(4) == 0; expected.emplace_back(columns)) bytes += empty_row;
      for (; columns > 1 && random.Below(9) == 0; ++blank_lines) bytes += " \r\n";
      bytes += fmt::format("{}{}\r\n", row, columns == 1 ? "" : ",w");
      expected.push_back({std::to_string(row), "w"});
      expected.back().resize(columns);
    }
    // Quotes say that a row is meant, also at the end.
    bytes += (columns == 1 ? "\"\"\r\n" : "\"\",\r\n") + empty_row + empty_row;
    expected.emplace_back(columns);
    std::vector<Field> fields = {{"n", ColumnType::kNumber}, {"word", ColumnType::kCategory}};
    fields.resize(columns);
    for (const size_t largest : {3, 50, 5000, 1 << 20}) {
      FileStream stream({}, fields, RowPolicy::kKeepEmpty);
      ASSERT_EQ(ReadInChunks(stream, bytes, [&] { return random.Below(largest); }).value(),
                expected);
      ASSERT_EQ(stream.warnings().size(), 1U);
      EXPECT_EQ(stream.warnings()[0].message,
                fmt::format("skipped {}2 empty rows at the end of the file",
                            columns == 1 ? "" : fmt::format("{} blank lines and ", blank_lines)));
    }
    EXPECT_EQ(Infer(bytes)->rows, 1501U) << "training skips them";
  }
}

TEST(FileStream, DropsTheTrailingSeparatorsOfOneColumnAsTrainingDoes) {
  for (const std::string bytes : {"town\nBonn,\nUlm,\n", "town\nBonn;\nUlm;\n"}) {
    FileStream stream({}, {{"town", ColumnType::kCategory}});
    EXPECT_EQ(ReadInChunks(stream, bytes, [] { return 99; }).value(),
              CellsOf(Infer(bytes).value()));
  }
}

TEST(FileStream, JoinsCharactersOfAnotherEncoding) {
  const std::u16string text = u"\uFEFFtown\tn\r\nK\u00F6ln \U0001F600\t1\r\n";
  FileStream stream({.encoding = "utf-16"}, {{"town", ColumnType::kCategory}});
  const std::string_view bytes(reinterpret_cast<const char*>(text.data()), 2 * text.size());
  FITD_ASSERT_OK_AND_ASSIGN(const Cells cells, ReadInChunks(stream, bytes, [] { return 1; }));
  EXPECT_EQ(cells, Cells{{"Köln \U0001F600"}});
}

TEST(FileStream, RefusesAnEndlessRowBeforeItEnds) {
  FileStream stream({}, {{"a", ColumnType::kNumber}});
  const auto add = [&](std::string_view bytes) {
    return stream.Add(bytes, false, [](const Table&, bool) { return absl::OkStatus(); });
  };
  FITD_ASSERT_OK(add("a,b\n1,"));
  EXPECT_TRUE(Refused(add(std::string(2 * kMaxRowBytes, 'x')), reason::kLimitExceeded,
                      {"line 2", "16 MiB"}));
}

}  // namespace
}  // namespace fitd
