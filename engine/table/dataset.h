// A table whose types were inferred, and which can still be read with other types.
#pragma once

#include <functional>

#include "engine/base/archive.h"
#include "engine/table/table_source.h"

namespace fitd {

struct InferredColumn {
  std::string name;
  ColumnType type = ColumnType::kNumber;
  // With a stray or ambiguous cell, numbers, dates and arrays are held as a categorical column.
  Column values;
  bool keeps_spelling = false;  // Numbers only: FormatNumber() gives back what was written.
  std::string
      stray_value;  // A cell that is not a number or date, in a column where most cells are.
  ColumnFormat format;

  Field field() const { return {name, type, format}; }
};

struct Dataset {
  using Reread = std::function<absl::StatusOr<Table>(std::span<const Field>, RowPolicy,
                                                     std::vector<Warning>&)>;

  size_t rows = 0;
  std::vector<InferredColumn> columns;
  std::vector<Warning> warnings;
  // Parses the original bytes again. It is for what the columns cannot give: a number's spelling
  // (2.50), another format, empty rows, or the line of a cell that is not a number.
  Reread reread;
  ColumnFormat named_format;  // What the user said of the file, which overrides any field's format.

  std::vector<std::string> names() const;
  // For training: what a field's format leaves open is as inferred from the column.
  absl::StatusOr<Table> Read(std::span<const Field> fields) const;
  // For a fitted model: gives what FileStream would, so nothing that was inferred from these rows
  // has a say. Sets `own_warnings` to the warnings about that reading.
  absl::StatusOr<Table> ReadForModel(std::span<const Field> fields, RowPolicy policy,
                                     std::vector<Warning>& own_warnings) const;

  // `out` borrows the columns. Warnings and `reread` are not saved.
  void Save(ArchiveWriter out) const;
  // The columns view the archive's bytes, which `storage` keeps alive. `options` are as
  // InferFile() left them.
  static absl::StatusOr<Dataset> Load(const ArchiveReader& in,
                                      const std::shared_ptr<const void>& storage,
                                      const ReadOptions& options = {});
};

// Fills what the formats of the dataset's numbers and dates leave open from `fields` of the same
// name and type. A model that is trained on it then reads what one with those inputs does.
void KeepFormats(std::span<const Field> fields, Dataset& dataset);

}  // namespace fitd
