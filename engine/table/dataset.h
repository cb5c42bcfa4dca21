// A table whose types were inferred, and which can still be read with other types.
#pragma once

#include <functional>

#include "engine/base/archive.h"
#include "engine/base/warning.h"
#include "engine/table/table.h"

namespace fitd {

struct InferredColumn {
  std::string name;
  ColumnType type = ColumnType::kNumber;
  // With a stray value, numbers are held as a category until the user says what they are.
  Column values;
  bool keeps_spelling = false;  // Numbers only: FormatNumber() gives back what was written.
  std::string stray_value;      // A cell that is no number, in a column of mostly numbers.
};

// Decides the type of a column that was read as strings.
InferredColumn InferColumn(std::string name, Column strings, char decimal_mark);

// The numbers that the levels of `strings` spell. An error names `column` and the row.
absl::StatusOr<Column> ParseLevels(const Column& strings, std::string_view column,
                                   char decimal_mark = '.');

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
