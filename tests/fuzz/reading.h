#pragma once

#include <algorithm>

#include "engine/base/random.h"
#include "engine/table/spelling.h"
#include "tests/fuzz/require.h"
#include "tests/support/tables.h"

namespace fitd {

// A file is refused with a reason, or a stream of it gives the same rows.
inline void CheckReading(std::string_view bytes) {
  const absl::StatusOr<Dataset> dataset = Infer(bytes);
  if (!dataset.ok()) {
    Require(!ReasonOf(dataset.status()).empty(), "a refusal has a reason");
    Require(IsValidText(MessageOf(dataset.status())), "a refusal is valid text");
    return;
  }
  // Its bad arrays are refused once they are used.
  for (const InferredColumn& column : dataset->columns) {
    if (column.type == ColumnType::kArray && column.values.type != ColumnType::kArray) return;
  }
  Random random(bytes.size());
  FileStream stream({}, FieldsOf(*dataset));
  const auto cells = ReadInChunks(stream, bytes, [&] { return random.Below(16); });
  Strings reasons = ReasonsOf(dataset->warnings);
  // A stream is told each column's name and decimal mark, and so assumes neither.
  std::erase(reasons, "NO_HEADER");
  std::erase(reasons, "DECIMAL_MARK_ASSUMED");
  // A stream is not told of a column that was left out, and may take it for one spelled alike.
  if (std::ranges::count(reasons, "NESTED_COLUMN") > 0) return;
  Require(cells.ok() && *cells == CellsOf(*dataset), "a stream gives the rows of the whole file");
  Require(ReasonsOf(stream.warnings()) == reasons, "and its warnings");
}

}  // namespace fitd
