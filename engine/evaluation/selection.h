// From a spec and some rows to the one pipeline that it asks for, by whatever search that takes.
#pragma once

#include "engine/evaluation/choice.h"
#include "engine/evaluation/work.h"

namespace fitd {

// Refuses a search or a decision that no rows could make right.
absl::Status CheckSelection(const v1::Spec& spec);

// Whether fitting the spec compares fits on folds of its own.
bool HasInnerFolds(const v1::Spec& spec);

// `splitting` is for the inner folds. No row but `rows` affects the result.
absl::StatusOr<Selected> Select(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                const v1::Splitting& splitting, const WorkContext& context,
                                const OtherWork& other_work = {});

}  // namespace fitd
