// Any bytes are read or refused, and every way of reading them agrees.
#include "engine/table/readers/csv_layout.h"
#include "engine/table/readers/csv_rows.h"
#include "tests/fuzz/reading.h"

namespace fitd {
namespace {

// Inputs are too short to fill a block or a layout's sample, so this cuts their rows directly.
void CheckCuts(std::string_view bytes) {
  const absl::StatusOr<CsvLayout> layout = DetectLayout(bytes, /*whole=*/true, {});
  if (!layout.ok()) return;
  std::vector<WantedColumn> wanted;
  for (size_t i = 0; i < layout->names.size(); ++i) wanted.push_back({i, ColumnType::kCategory});
  const std::string_view body = bytes.substr(layout->body_offset);
  const auto whole = ParseCsvRows({body, 1, true}, *layout, wanted);
  const auto blocks = ParseCsvRows({body, 1, true}, *layout, wanted, 1 + bytes.size() % 16);
  Require(blocks.status() == whole.status(), "the block size does not change an error");
  const CsvText lenient{body, 1, true, RowPolicy::kKeepMalformed};
  if (const auto kept = ParseCsvRows(lenient, *layout, wanted, 1 + bytes.size() % 16); kept.ok())
    Require(
        kept->table.errors.empty() ? whole.ok() : kept->table.errors[0].status == whole.status(),
        "the first malformed row is the one that is refused");
  if (!whole.ok()) return;
  const Cells expected = CellsOf(whole->table);
  Require(CellsOf(blocks->table) == expected, "the block size does not change a cell");

  const auto head = ParseCsvRows({body.substr(0, body.size() / 2), 1, false}, *layout, wanted);
  Require(head.ok(), "the start of a good file is good");
  const auto tail = ParseCsvRows({body.substr(head->bytes_read), 1, true}, *layout, wanted);
  Require(tail.ok(), "the rest of a good file is good");
  Cells joined = CellsOf(head->table);
  AppendCells(tail->table, joined);
  Require(joined == expected, "a cut does not change a cell");
}

}  // namespace
}  // namespace fitd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  fitd::CheckCuts(bytes);
  fitd::CheckReading(bytes);
  return 0;
}
