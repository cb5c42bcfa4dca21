// Parquet, Arrow IPC as a file or a stream, and the Python package's data frames. Their columns
// keep the types that they were saved with.
#pragma once

#include <absl/functional/function_ref.h>

#include "engine/table/dataset.h"

struct ArrowArray;
struct ArrowSchema;

namespace fitd {

bool IsArrowFile(std::string_view start);

// The result has no `reread`.
absl::StatusOr<Dataset> InferArrow(std::string_view bytes, const ReadOptions& options);

// Gives `take` all rows at once, or else batch by batch and then a last table without rows.
absl::Status ReadArrow(std::string_view bytes, const ReadOptions& options,
                       std::span<const Field> fields, RowPolicy policy, bool all_at_once,
                       absl::FunctionRef<absl::Status(Table, bool last)> take);

// The same for one record batch in memory.
absl::StatusOr<Table> ReadArrowBatch(const ArrowSchema& schema, const ArrowArray& batch,
                                     const ReadOptions& options, std::span<const Field> fields,
                                     RowPolicy policy);

}  // namespace fitd
