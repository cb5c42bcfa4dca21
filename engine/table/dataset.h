// A table whose types were inferred, and which can still be read with other types.
#pragma once

#include <functional>

#include "engine/base/archive.h"
#include "engine/base/warning.h"
#include "engine/table/row_parser.h"

namespace fitd {

struct InferredColumn {
  std::string name;
  ColumnType type = ColumnType::kNumber;
  // With a stray or ambiguous cell, numbers, dates and arrays are held as a category.
  Column values;
  bool keeps_spelling = false;  // Numbers only: FormatNumber() gives back what was written.
  std::string stray_value;      // A cell that is no number or date, in a column that mostly is.
  DateOrder date_order = DateOrder::kUnknown;

  Field field() const { return {name, type, date_order}; }
};

// Decides the type of a column that was read as strings.
InferredColumn InferColumn(std::string name, Column strings, const ReadOptions& options);

// Makes a column of strings one of arrays, if all of them look like that. It returns whether they
// did.
bool InferArrays(InferredColumn& column);

// The numbers or dates that the levels of `strings` spell. An error names the field and the row.
absl::StatusOr<Column> ParseLevels(const Column& strings, const Field& field,
                                   char decimal_mark = 0);

struct Dataset {
  size_t rows = 0;
  std::vector<InferredColumn> columns;
  std::vector<Warning> warnings;
  // Parses the original bytes again. It is for what the columns cannot give: a number's spelling
  // (2.50), or the line of a cell that is no number.
  std::function<absl::StatusOr<Table>(std::span<const Field>)> reread;

  std::vector<std::string> names() const;
  absl::StatusOr<Table> Read(std::span<const Field> fields) const;

  // `out` borrows the columns. Warnings and `reread` are not saved.
  void Save(ArchiveWriter out) const;
  // The columns view the archive's bytes, which `storage` keeps alive.
  static absl::StatusOr<Dataset> Load(const ArchiveReader& in,
                                      const std::shared_ptr<const void>& storage);
};

}  // namespace fitd
