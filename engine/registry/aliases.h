#pragma once

#include "engine/registry/model_cache.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {

// The names that say which versions are in service. An alias moves only to a version that has been
// loaded, so no request waits for a promotion or fails by one. Thread-safe.
class Aliases {
 public:
  Aliases(Store& store, ModelCache& cache) : store_(store), cache_(cache) {}

  absl::StatusOr<v1::AliasChange> Set(const v1::SetAliasRequest& request,
                                      const std::string& actor = "");
  absl::StatusOr<v1::AliasChange> RollBack(const v1::RollBackAliasRequest& request,
                                           const std::string& actor = "");
  absl::StatusOr<v1::AliasChange> Delete(const v1::DeleteAliasRequest& request,
                                         const std::string& actor = "");
  absl::StatusOr<v1::ListAliasHistoryResponse> History(
      const v1::ListAliasHistoryRequest& request) const;

 private:
  // Runs `change` in a transaction, and then has the cache follow it.
  absl::StatusOr<v1::AliasChange> Apply(
      absl::FunctionRef<absl::StatusOr<v1::AliasChange>(Transaction&)> change);

  Store& store_;
  ModelCache& cache_;
};

}  // namespace fitd
