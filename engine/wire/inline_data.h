// Rows that arrive inside a request.
#pragma once

#include "engine/table/dataset.h"
#include "fitd/v1/data.pb.h"

namespace fitd {

// Refuses `data` unless exactly one of its fields is set.
absl::Status CheckOneSource(const v1::Data& data);

// Reads a table, rows, a matrix or a file by known types. The result may view `data`. A matrix
// without names holds the `fields`, in order. Adds any doubts about a file to `warnings`.
absl::StatusOr<Table> DecodeData(const v1::Data& data, std::span<const Field> fields,
                                 std::vector<Warning>& warnings,
                                 RowPolicy policy = RowPolicy::kSkipEmpty);

// Reads a table, rows or a matrix, inferring types as for a file.
absl::StatusOr<Dataset> InferData(const std::shared_ptr<const v1::Data>& data);

}  // namespace fitd
