#pragma once

#include <memory>

#include "engine/table/dataset.h"
#include "engine/table/readers/row_parser.h"

namespace fitd {

// Fills in what it detects in `options`. The result has no `reread`.
absl::StatusOr<Dataset> InferCsv(std::string_view text, ReadOptions& options);

std::unique_ptr<RowParser> MakeCsvParser(ReadOptions options, std::vector<Field> fields,
                                         RowPolicy policy);

}  // namespace fitd
