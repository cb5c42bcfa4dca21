#pragma once

#include "engine/base/deadline.h"
#include "engine/registry/dataset_files.h"
#include "engine/registry/dataset_records.h"
#include "engine/store/store.h"

namespace fitd {

// What an upload does to a dataset that has its name and other contents.
enum class IfExists { kRefuse, kReplace, kAddVersion };
absl::StatusOr<IfExists> IfExistsOf(bool replace, bool new_version);

struct UploadedFile {
  std::string name;  // Of the dataset. Without one it is temporary.
  v1::ReadOptions options;
  std::string file_name;
  // For typed rows from a prediction log: the model, and how its callers write each column, so that
  // a model trained on the rows reads their calls too.
  std::string logged_model;
  std::vector<Field> written_as;

  // What can be refused before the bytes arrive.
  absl::Status Check() const;
};

// The stored tables. A reference is "sales" for the newest version, or "sales:2". Thread-safe.
class Datasets {
 public:
  explicit Datasets(Store& store) : store_(store) {}

  // These two read an uploaded file and store it.
  absl::StatusOr<v1::Dataset> Add(const UploadedFile& upload, TempBlob bytes,
                                  IfExists if_exists = IfExists::kRefuse, Deadline deadline = {});
  absl::StatusOr<v1::Dataset> Append(const UploadedFile& upload, TempBlob bytes,
                                     Deadline deadline = {});
  // The dataset that `data` names, or else a temporary one with its rows.
  absl::StatusOr<v1::Dataset> FindOrAdd(const v1::Data& data);

  absl::StatusOr<v1::Dataset> Get(const std::string& reference) const;
  // The same with its columns' distributions, for which an appended version must be read.
  absl::StatusOr<v1::Dataset> Describe(const std::string& reference) const;
  // Those whose names start with `prefix`.
  absl::StatusOr<v1::ListDatasetsResponse> List(const v1::ListDatasetsRequest& request,
                                                const std::string& prefix = "") const;
  absl::StatusOr<DatasetFiles> Locate(const std::string& reference) const;
  absl::Status Delete(const std::string& name);
  absl::StatusOr<v1::Pruning> Prune(const v1::PruneDatasetRequest& request,
                                    const std::string& prefix = "");

  // Deletes the dataset if it is temporary and no job needs it any more.
  void Release(const std::string& name);
  // Releases the temporary datasets that no job came for.
  void ReleaseExpired();

 private:
  absl::StatusOr<v1::Dataset> Keep(const UploadedFile& upload, bool is_inline, TempBlob bytes,
                                   IfExists if_exists, Deadline deadline);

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

}  // namespace fitd
