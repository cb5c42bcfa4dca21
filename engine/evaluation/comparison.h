#pragma once

#include "engine/pipeline/pipeline.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd {

// Gives the same rows each time, read as `fields`.
using RowReader = absl::FunctionRef<absl::StatusOr<Table>(std::span<const Field> fields)>;

// Tests whether `model` errs less than `rival`, or without one than its own baseline. Both answer
// the same rows, so the test is on each row's difference, and how hard the rows are drops out. The
// names are left empty.
absl::StatusOr<v1::Comparison> Compare(const Pipeline& model, const Pipeline* rival, RowReader read,
                                       Deadline deadline = {});

}  // namespace fitd
