#pragma once

#include "engine/runtime/pipeline.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd {

// Gives the same rows each time, read as `fields`.
using RowReader = absl::FunctionRef<absl::StatusOr<Table>(std::span<const Field> fields)>;

struct Comparison {
  v1::Comparison result;  // Without the versions' names.
  // The fraction of the rows that each was trained on; 0 unless that is clearly more than chance.
  double seen_by_model = 0;
  double seen_by_incumbent = 0;
};

// Tests whether `model` errs less than `incumbent`, or without one than its own baseline. Both
// predict the same rows, so the test is on each row's difference, and how hard the rows are drops
// out.
absl::StatusOr<Comparison> Compare(const Pipeline& model, const Pipeline* incumbent, RowReader read,
                                   Deadline deadline = {});

}  // namespace fitd
