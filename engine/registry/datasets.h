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

// A request's rows in any of their forms, the name of a stored dataset included. It views both
// arguments.
class RequestData final : public TableSource {
 public:
  RequestData(const Datasets& datasets, const v1::Data& data) : datasets_(datasets), data_(data) {}

  absl::StatusOr<Table> Read(std::span<const Field> fields, RowPolicy policy,
                             std::vector<Warning>& warnings) const override;
  bool has_column_names() const override {
    return !data_.has_matrix() || !data_.matrix().column_names().empty();
  }
  // A stored dataset may be of any size.
  size_t bytes() const override {
    return data_.dataset().empty() ? data_.ByteSizeLong() : SIZE_MAX;
  }
  std::shared_ptr<const TableSource> Copy() const override;

 private:
  const Datasets& datasets_;
  const v1::Data& data_;
  std::shared_ptr<const v1::Data> owner_;  // Of `data_`, in a copy.
};

bool IsTemporaryDataset(std::string_view name);

}  // namespace fitd
