// JSON Lines, and a JSON array of objects. A cell is read as it would be in a CSV file; null is a
// missing value, and so is a name that other rows have and this one lacks.
#pragma once

#include <memory>

#include "engine/table/dataset.h"
#include "engine/table/readers/row_parser.h"

namespace fitd {

// The result has no `reread`.
absl::StatusOr<Dataset> InferJson(std::string_view text, const ReadOptions& options);

std::unique_ptr<RowParser> MakeJsonParser(std::vector<Field> fields, RowPolicy policy);

}  // namespace fitd
