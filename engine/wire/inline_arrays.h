// Arrays in a request.
#pragma once

#include "engine/table/table.h"
#include "fitd/v1/data.pb.h"

namespace fitd {

absl::StatusOr<Column> ReadPackedArrays(const v1::Column& column);

// Each cell is a nested list of numbers, or null.
absl::StatusOr<Column> ReadListCells(std::span<const google::protobuf::Value* const> cells,
                                     const std::string& name);

}  // namespace fitd
