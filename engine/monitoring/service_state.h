// Which versions are in service, for the metrics.
#pragma once

#include <set>

#include "engine/registry/model_cache.h"

namespace fitd {

struct ServedAlias {
  std::string alias;
  StoredVersion version;
  int64_t create_seconds = 0;  // Of the version in the catalog.
};

struct ServiceState {
  // As this process serves them, which may lag behind the catalog.
  std::vector<ServedAlias> aliases;
  // As in "churn:3": those of the aliases and their experiments, the newest of each model that has
  // no alias or is asked for by its bare name, and those that were lately asked for by number.
  std::set<std::string> versions;
};

absl::StatusOr<ServiceState> ReadServiceState(Catalog& catalog, const ModelCache::Contents& cache);

}  // namespace fitd
