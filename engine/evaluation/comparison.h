#pragma once

#include "engine/evaluation/tasks/task_evaluation.h"
#include "engine/runtime/pipeline.h"
#include "fitd/v1/promotion.pb.h"

namespace fitd {

inline constexpr size_t kFewestComparedRows = 30;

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

// The loss by which two versions are compared, if there is one.
absl::StatusOr<std::unique_ptr<Criterion>> CriterionFor(const Pipeline& model,
                                                        const Pipeline* incumbent);

enum class Pairs { kSameRows, kDifferentRows };

// The test itself, on the two versions' losses. The result lacks their names.
absl::StatusOr<v1::Comparison> CompareLosses(const Criterion& criterion,
                                             std::span<const double> own,
                                             std::span<const double> other, Pairs pairs);

// Those of `candidates`, which ascend, that `pipeline` was not trained on. It is known to have seen
// the table's rows before `first_new`, and may have seen others.
absl::StatusOr<std::vector<RowIndex>> UnseenRows(const Pipeline& pipeline, RowReader read,
                                                 size_t first_new,
                                                 std::span<const RowIndex> candidates);

}  // namespace fitd
