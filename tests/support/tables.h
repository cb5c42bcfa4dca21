// Tables as plain strings, for comparing and printing.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include <fmt/format.h>
#include "engine/table/arrays.h"
#include "engine/table/number_text.h"
#include "engine/table/readers/file_reader.h"

namespace fitd {

using Strings = std::vector<std::string>;
using Cells = std::vector<Strings>;  // Row after row. A gap is empty.

inline void AppendCells(const Table& table, Cells& cells) {
  for (size_t row = 0; row < table.rows; ++row) {
    Strings& out = cells.emplace_back();
    for (const Column& column : table.columns) {
      if (column.type == ColumnType::kNumber) {
        out.push_back(std::isnan(column.numbers[row]) ? "" : FormatNumber(column.numbers[row]));
      } else if (column.type == ColumnType::kArray && !column.IsMissing(row)) {
        const auto [shape, values] = ArrayAt(column, row);
        out.push_back(fmt::format("{}: {}", shape.Text(), fmt::join(values, " ")));
      } else {
        out.emplace_back(column.codes[row] == kMissingCode ? ""
                                                           : column.categories[column.codes[row]]);
      }
    }
  }
}

inline Cells CellsOf(const Table& table) {
  Cells cells;
  AppendCells(table, cells);
  return cells;
}

// The columns with the types that their values are held in.
inline std::vector<Field> FieldsOf(const Dataset& dataset) {
  std::vector<Field> fields;
  for (const InferredColumn& column : dataset.columns) {
    const bool parsed = column.values.type != ColumnType::kCategory;
    fields.push_back(parsed ? column.field() : Field{column.name, ColumnType::kCategory});
  }
  return fields;
}

inline Cells CellsOf(const Dataset& dataset) {
  return CellsOf(dataset.Read(FieldsOf(dataset)).value());
}

// The caller keeps `bytes` alive.
inline absl::StatusOr<Dataset> Infer(std::string_view bytes, ReadOptions options = {}) {
  return InferFile(bytes, options);
}

// Feeds `bytes` to `stream` in pieces of next_size() bytes.
inline absl::StatusOr<Cells> ReadInChunks(FileStream& stream, std::string_view bytes,
                                          absl::FunctionRef<size_t()> next_size) {
  Cells cells;
  for (bool last = false; !last;) {
    const std::string_view piece = bytes.substr(0, next_size());
    bytes.remove_prefix(piece.size());
    last = piece.empty() && bytes.empty();
    FITD_RETURN_IF_ERROR(stream.Add(piece, last, [&](const Table& table, bool /*last*/) {
      AppendCells(table, cells);
      return absl::OkStatus();
    }));
  }
  return cells;
}

inline Strings ReasonsOf(std::span<const Warning> warnings) {
  Strings reasons;
  for (const Warning& warning : warnings) reasons.push_back(warning.reason);
  return reasons;
}

}  // namespace fitd
