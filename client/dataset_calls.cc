// The calls of DatasetService.
#include <absl/strings/str_cat.h>

#include "client/calls.h"
#include "fitd/client.h"

namespace fitd::client {

std::string ReferenceTo(const v1::Dataset& dataset) {
  // An older server has no versions.
  return dataset.version() == 0 ? dataset.name()
                                : absl::StrCat(dataset.name(), ":", dataset.version());
}

absl::StatusOr<v1::Dataset> Client::UploadDataset(const std::string& name, Source file,
                                                  const UploadOptions& options) const {
  v1::UploadDatasetRequest request;
  request.set_name(name);
  request.set_replace(options.replace);
  request.set_new_version(options.new_version);
  request.set_file_name(file.name());
  *request.mutable_chunk()->mutable_options() = options.read;
  v1::UploadDatasetResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_dataset());
}

absl::StatusOr<v1::Dataset> Client::AppendDataset(const std::string& name, Source file,
                                                  const v1::ReadOptions& read) const {
  v1::AppendDatasetRequest request;
  request.set_name(name);
  request.set_file_name(file.name());
  *request.mutable_chunk()->mutable_options() = read;
  v1::AppendDatasetResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_dataset());
}

absl::StatusOr<v1::Dataset> Client::GetDataset(const std::string& name) const {
  v1::GetDatasetRequest request;
  request.set_name(name);
  return CallFor(&v1::GetDatasetResponse::mutable_dataset, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<std::vector<v1::Dataset>> Client::ListDatasets() const {
  return ListAll(&v1::ListDatasetsResponse::mutable_datasets, *connection_, options_,
                 v1::ListDatasetsRequest());
}

absl::StatusOr<std::vector<v1::Dataset>> Client::ListDatasetVersions(
    const std::string& name) const {
  v1::ListDatasetsRequest request;
  request.set_name(name);
  return ListAll(&v1::ListDatasetsResponse::mutable_datasets, *connection_, options_, request);
}

absl::StatusOr<v1::Pruning> Client::PruneDataset(const std::string& name,
                                                 const PruneOptions& options) const {
  v1::PruneDatasetRequest request;
  request.set_name(name);
  request.set_keep(options.keep);
  request.set_dry_run(options.dry_run);
  return CallFor(&v1::PruneDatasetResponse::mutable_pruning, *connection_, options_,
                 options.dry_run ? Repeat::kSafe : Repeat::kNever, request);
}

absl::Status Client::DeleteDataset(const std::string& name) const {
  v1::DeleteDatasetRequest request;
  request.set_name(name);
  v1::DeleteDatasetResponse response;
  return Call(*connection_, options_, Repeat::kNever, request, response);
}

}  // namespace fitd::client
