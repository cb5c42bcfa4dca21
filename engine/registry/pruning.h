// Deleting old versions, apart from those that something still needs. Each function is one step of
// the caller's transaction, and adds to `blobs` those that are then to be collected.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/dataset_service.pb.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

absl::StatusOr<v1::Pruning> PruneVersions(Transaction& transaction,
                                          const v1::PruneVersionsRequest& request,
                                          const std::string& actor,
                                          std::vector<std::string>& blobs);

// A reason names only models that start with `prefix`.
absl::StatusOr<v1::Pruning> PruneDataset(Transaction& transaction,
                                         const v1::PruneDatasetRequest& request,
                                         const std::string& prefix,
                                         std::vector<std::string>& blobs);

}  // namespace fitd
