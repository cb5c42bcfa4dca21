// The catalog's rows for the versions of datasets. Each function is one step of the caller's
// transaction.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/dataset_service.pb.h"

namespace fitd {

// A version, with the one file that it adds.
struct StoredDataset {
  v1::Dataset record;
  bool is_inline = false;  // The source is a serialized v1::Data, not a file.
  std::string source_blob;
  std::string columns_blob;
  int32_t first_version = 0;  // Its rows are those of the files from that version to this one.
  bool is_pruned = false;
};

bool IsTemporaryDataset(std::string_view name);
// As in "sales:2". A temporary dataset has only its name.
std::string ReferenceTo(const v1::Dataset& dataset);

// `reference` is "sales" or "sales:2".
absl::StatusOr<StoredDataset> FindDataset(Transaction& transaction, const std::string& reference);
// The versions of `name` from `first` to `last`, pruned ones included.
absl::StatusOr<std::vector<StoredDataset>> FindDatasetVersions(Transaction& transaction,
                                                               const std::string& name,
                                                               int32_t first = 1,
                                                               int32_t last = INT32_MAX);
absl::StatusOr<v1::ListDatasetsResponse> ListDatasets(Transaction& transaction,
                                                      const v1::ListDatasetsRequest& request,
                                                      const std::string& prefix);
absl::Status InsertDataset(Transaction& transaction, const StoredDataset& stored);

// The id of an unfinished job that reads this version; or "".
absl::StatusOr<std::string> JobUsing(Transaction& transaction, const v1::Dataset& dataset);
// Deletes a version, which no job may use. Its blobs are added to `blobs`, to be collected.
absl::Status RemoveDataset(Transaction& transaction, const StoredDataset& stored,
                           std::vector<std::string>& blobs);

}  // namespace fitd
