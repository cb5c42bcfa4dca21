// Several files that are read as one table.
#pragma once

#include "engine/table/dataset.h"

namespace fitd {

// A column that every file must have.
struct SchemaColumn {
  Field field;
  // Whether the first file had a stray or ambiguous cell, so that the values stay strings.
  bool is_unparsed = false;
  std::string stray_value;
};

// The rows of one file, read by the schema and so as a model would read them. It refuses a file
// with other columns or with a cell of another type, and sets `warnings`.
absl::StatusOr<Table> ReadBySchema(const Dataset& part, std::span<const SchemaColumn> schema,
                                   std::vector<Warning>& warnings);

// The rows of all `parts`, in order.
absl::StatusOr<Dataset> JoinDatasets(std::vector<Dataset> parts,
                                     std::span<const SchemaColumn> schema);

}  // namespace fitd
