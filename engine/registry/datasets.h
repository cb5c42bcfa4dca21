#pragma once

#include "engine/base/deadline.h"
#include "engine/registry/dataset_files.h"
#include "engine/store/store.h"

namespace fitd {

// The stored tables. Thread-safe.
class Datasets {
 public:
  explicit Datasets(Store& store) : store_(store) {}

  // Reads an uploaded file and stores it. An empty `name` makes it temporary.
  absl::StatusOr<v1::Dataset> Add(const std::string& name, TempBlob file,
                                  const v1::ReadOptions& options, bool replace,
                                  Deadline deadline = {});

  // The dataset that `data` names, or else a temporary one with its rows.
  absl::StatusOr<v1::Dataset> FindOrAdd(const v1::Data& data);

  absl::StatusOr<v1::Dataset> Get(const std::string& name) const;
  // Those whose names start with `prefix`.
  absl::StatusOr<v1::ListDatasetsResponse> List(const v1::ListDatasetsRequest& request,
                                                const std::string& prefix = "") const;
  absl::StatusOr<DatasetFiles> Locate(const std::string& name) const;

  // The rows of `data`, in any of its forms, read as a model's `fields`. The result may view
  // `data`.
  absl::StatusOr<Table> Read(const v1::Data& data, std::span<const Field> fields,
                             std::vector<Warning>& warnings,
                             EmptyRows empty_rows = EmptyRows::kSkip) const;

  absl::Status Delete(const std::string& name);
  // Deletes the dataset if it is temporary and no job needs it any more.
  void Release(const std::string& name);
  // Releases the temporary datasets that no job came for.
  void ReleaseExpired();

 private:
  absl::StatusOr<v1::Dataset> Keep(DatasetFiles files, TempBlob source, bool replace,
                                   Deadline deadline);

  Store& store_;
};

bool IsTemporaryDataset(std::string_view name);

}  // namespace fitd
