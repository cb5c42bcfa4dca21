// The two things that ranks do, each with the side that asks for it and the side that does it.
#pragma once

#include "engine/base/ranks.h"
#include "engine/jobs/ranks/shared_arrays.h"
#include "engine/training/machines.h"

namespace fitd {

void WriteSummaryTask(const Table& table, std::span<const RowIndex> rows, TaskWriter& out);
absl::StatusOr<std::vector<ColumnSummary>> ReadSummaries(const ArchiveReader& result,
                                                         size_t columns);

void WriteBoostingTask(std::span<const Field> fields, const EncodedRows& encoded,
                       const TrainingData& data, absl::FunctionRef<void(ArchiveWriter)> save_plan,
                       TaskWriter& out);

// Does this rank's part of either, and returns how many rows it had. Every rank writes the whole
// result. `progress` is called every so often.
absl::StatusOr<size_t> RunRankTask(const ArchiveReader& task, TaskReader& arrays,
                                   Collectives& collectives,
                                   const std::function<void(double)>& progress,
                                   ArchiveWriter result);

}  // namespace fitd
