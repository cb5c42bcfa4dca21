#pragma once

#include "engine/registry/datasets.h"
#include "engine/registry/model_cache.h"
#include "fitd/v1/job.pb.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

// The names that say which versions are in service. An alias moves only to a version that has been
// loaded, so no request waits for a promotion or fails by one. Thread-safe.
class Aliases {
 public:
  Aliases(Store& store, ModelCache& cache, Datasets& datasets)
      : store_(store), cache_(cache), datasets_(datasets) {}

  // `passed` is a gate that the caller has run, against the request's `if_version`.
  absl::StatusOr<v1::AliasChange> Set(const v1::SetAliasRequest& request,
                                      const std::string& actor = "", Deadline deadline = {},
                                      const v1::Comparison* passed = nullptr);
  absl::StatusOr<v1::AliasChange> Rollback(const v1::RollbackAliasRequest& request,
                                           const std::string& actor = "");
  absl::StatusOr<v1::AliasChange> Delete(const v1::DeleteAliasRequest& request,
                                         const std::string& actor = "");
  absl::StatusOr<v1::ListAliasHistoryResponse> History(
      const v1::ListAliasHistoryRequest& request) const;

 private:
  // Runs the request's gate against version `present`, and returns that result with the warnings.
  absl::StatusOr<v1::AliasChange> Vet(const v1::SetAliasRequest& request, const LoadedModel& model,
                                      const Reference& present, Deadline deadline) const;
  // Runs `change` in a transaction, and then has the cache follow it. A dry run is rolled back.
  absl::StatusOr<v1::AliasChange> Apply(
      bool dry_run, absl::FunctionRef<absl::StatusOr<v1::AliasChange>(Transaction&)> change);

  Store& store_;
  ModelCache& cache_;
  Datasets& datasets_;
};

// Moves the alias to `model`, which the caller's transaction has added, if it has passed the gate
// and callers would not have to change. Else it notes why not. It fails only as the catalog does.
absl::Status PromoteRetrained(Transaction& transaction, const v1::ModelVersion& model,
                              v1::Retraining& retraining);

}  // namespace fitd
