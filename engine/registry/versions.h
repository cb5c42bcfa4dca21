#pragma once

#include "engine/interop/import_options.h"
#include "engine/registry/model_cache.h"
#include "engine/table/table_source.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

// The stored model versions. Thread-safe.
class Versions {
 public:
  Versions(Store& store, ModelCache& cache) : store_(store), cache_(cache) {}

  absl::StatusOr<v1::ModelVersion> Get(const std::string& reference) const;
  // The same, with what only the model file may tell.
  absl::StatusOr<v1::ModelVersion> Describe(const std::string& reference) const;
  // Of the models whose names start with `prefix`.
  absl::StatusOr<v1::ListVersionsResponse> List(const v1::ListVersionsRequest& request,
                                                const std::string& prefix = "") const;
  absl::StatusOr<v1::ModelVersion> Tag(const v1::TagVersionRequest& request);
  absl::StatusOr<v1::Pruning> Prune(const v1::PruneVersionsRequest& request,
                                    const std::string& actor = "");
  absl::StatusOr<v1::DeleteVersionsResponse> Delete(const v1::DeleteVersionsRequest& request,
                                                    const std::string& actor = "");

  absl::StatusOr<std::shared_ptr<const MappedFile>> Export(const std::string& reference) const;
  // Stores `file` as the next version of the model `name`, if it loads. `options` are for a file of
  // another library, and `reference` for such a model; see AddReferenceRows().
  absl::StatusOr<v1::ModelVersion> Import(const std::string& name, TempBlob file,
                                          const std::string& actor = "",
                                          const ImportOptions& options = {},
                                          const TableSource* reference = nullptr);

 private:
  // After a deletion.
  void Forget(const std::string& name, std::span<const int32_t> removed,
              std::span<const std::string> blobs);

  Store& store_;
  ModelCache& cache_;
};

}  // namespace fitd
