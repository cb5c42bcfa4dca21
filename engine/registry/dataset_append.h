// The record of the version that an append makes. It costs what the new rows do, so its columns
// have types and counts of missing values, but no distributions.
#pragma once

#include "engine/registry/dataset_files.h"
#include "engine/registry/dataset_records.h"

namespace fitd {

// Gives `added.record`, which describes the file `rows`, the columns that `newest` will have with
// it. Refuses rows that do not suit them.
absl::Status CheckAppended(const Dataset& rows, const v1::Dataset& newest, v1::Dataset& added);

// Stores `added` as the next version, unless the dataset already has its bytes. Returns the newest.
absl::StatusOr<v1::Dataset> InsertAppended(Transaction& transaction, StoredDataset added);

}  // namespace fitd
