#include "engine/monitoring/service_state.h"

#include "engine/registry/records.h"

namespace fitd {
namespace {

constexpr int64_t kPinnedSeconds = 600;

std::string VersionIn(const SqlRow& row, size_t cell) {
  return VersionName(row[0].text, static_cast<int32_t>(row[cell].integer));
}

}  // namespace

absl::StatusOr<ServiceState> ReadServiceState(Catalog& catalog, const ModelCache::Contents& cache) {
  ServiceState state;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      catalog.Query("SELECT name, version, model_blob, alias, candidate, summary FROM aliases "
                    "JOIN versions USING (name, version) ORDER BY name, alias"));
  for (const SqlRow& row : aliases) {
    StoredVersion version{row[0].text, static_cast<int32_t>(row[1].integer), row[2].text};
    const auto route = cache.routes.find(row[0].text + "@" + row[3].text);
    if (route != cache.routes.end() && route->second) version = route->second->stored;
    state.versions.insert(VersionName(version.name, version.version));
    if (row[4].integer != 0) state.versions.insert(VersionIn(row, 4));
    v1::ModelVersion summary;
    FITD_RETURN_IF_ERROR(ParseRecord(row[5], summary));
    state.aliases.push_back({row[3].text, std::move(version), summary.create_time().seconds()});
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows newest,
                        catalog.Query("SELECT name, max(version) FROM versions WHERE name NOT IN "
                                      "(SELECT name FROM aliases) GROUP BY name"));
  for (const SqlRow& row : newest) state.versions.insert(VersionIn(row, 1));
  for (const ModelHandle& model : cache.models) {
    const auto bare = cache.routes.find(model->stored.name);
    const int64_t pinned = model->usage.last_pinned_call;
    if ((bare != cache.routes.end() && bare->second == model) ||
        (pinned > 0 && SteadySeconds() < pinned + kPinnedSeconds)) {
      state.versions.insert(model->name);
    }
  }
  return state;
}

}  // namespace fitd
