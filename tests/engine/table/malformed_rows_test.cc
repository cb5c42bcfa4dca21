#include "engine/base/random.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

const std::vector<Field> kSizeAndDay = {{"size", ColumnType::kNumber},
                                        {"day", ColumnType::kDatetime}};

TEST(MalformedRows, KeepTheirPlacesHoweverTheFileIsCut) {
  for (const bool is_json : {false, true}) {
    Random random(1);
    std::string bytes = is_json ? "" : "size,day\n";
    const Strings faults = is_json ? Strings{R"({"size": "oops"})", R"({"size": 1, "day": "soon"})",
                                             R"({"size" 1})", R"({"size": [1]})"}
                                   : Strings{"oops,2025-01-01", "1,soon", "1", "1,2025-01-01,3"};
    std::vector<size_t> bad;
    constexpr size_t kRows = 12'000;
    for (size_t row = 0; row < kRows; ++row) {
      if (row > 0 && random.Below(50) == 0) {
        bad.push_back(row);
        bytes += faults[random.Below(faults.size())] + '\n';
      } else if (row % 97 == 1) {
        bytes += is_json ? "{}\n" : ",\n";
      } else {
        bytes += fmt::format(
            fmt::runtime(is_json ? "{{\"size\": {}, \"day\": null}}\n" : "{},2025-01-01\n"), row);
      }
    }
    for (const size_t piece : {100, 7000, 1 << 20}) {
      FileStream stream({}, kSizeAndDay, RowPolicy::kKeepMalformed);
      std::vector<size_t> found;
      Cells cells;
      for (size_t at = 0; at < bytes.size(); at += piece) {
        FITD_ASSERT_OK(stream.Add(
            std::string_view(bytes).substr(at, piece), at + piece >= bytes.size(),
            [&](const Table& table, bool /*last*/) {
              for (const RowError& error : table.errors) {
                found.push_back(cells.size() + error.row);
                EXPECT_EQ(error.place, fmt::format("line {}", found.back() + (is_json ? 1 : 2)));
              }
              AppendCells(table, cells);
              return absl::OkStatus();
            }));
      }
      ASSERT_EQ(found, bad);
      ASSERT_EQ(cells.size(), kRows);
      for (size_t row = 0; row < kRows; ++row) {
        if (!std::ranges::binary_search(bad, row)) {
          ASSERT_EQ(cells[row][0], row % 97 == 1 ? "" : std::to_string(row));
        }
      }
    }
  }
}

TEST(MalformedRows, ARefusedPredictionListsTheFirstFew) {
  FileStream stream({}, kSizeAndDay, RowPolicy::kKeepEmpty);
  EXPECT_TRUE(Refused(stream.ReadAll("size,day\n1,\noops,\n3,\n4,soon\n5\n6,\n"),
                      reason::kMalformedValue,
                      {"line 3", "\"oops\"", "line 5, line 6.", "on_error"}));
}

}  // namespace
}  // namespace fitd
