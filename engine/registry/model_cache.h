// The loaded models, and which of them each reference means.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <atomic>
#include <future>
#include <map>

#include "engine/registry/loaded_model.h"
#include "engine/registry/version_records.h"

namespace fitd {

// Where a reference leads. `Handle` is a ModelHandle, or a weak one.
template <typename Handle>
struct BasicRoute {
  Handle model;
  std::shared_ptr<const StoredLog> log;  // Null unless its predictions are logged.
  // The rest is set during an experiment.
  int64_t experiment = 0;
  Handle candidate;
  SumAccumulator* accumulator = nullptr;  // The candidate owns it.
  double fraction = 0;
  bool is_shadow = false;
};
using Route = BasicRoute<ModelHandle>;

// Thread-safe. Past `capacity_bytes`, the models that were used longest ago are dropped; the latest
// one always stays. Beside a model that takes most of the capacity or more, the others keep a
// quarter of it, since else they and that one would evict each other at every call.
class ModelCache {
 public:
  ModelCache(Store& store, size_t capacity_bytes);

  // For a reference that was resolved before and whose model is still loaded, this takes no lock
  // and reads no database.
  absl::StatusOr<Route> ResolveRoute(const std::string& reference);
  absl::StatusOr<ModelHandle> Resolve(const std::string& reference) {
    FITD_ASSIGN_OR_RETURN(Route route, ResolveRoute(reference));
    return std::move(route.model);
  }

  // The same where it is that quick; else the route has no model.
  Route Find(const std::string& reference) const;

  absl::StatusOr<ModelHandle> Load(const StoredVersion& version);

  // Call after every change to the versions or aliases of the model `name`. Once it returns, no
  // new request sees the old state.
  void Refresh(const std::string& name) { Reroute(name, {}).IgnoreError(); }

  // For a change that another server made, call the first; and if it names any loaded versions, the
  // second until it succeeds. The old versions serve until the new ones are loaded.
  std::vector<ModelHandle> Invalidate(const std::string& name);
  absl::Status CatchUp(const std::string& name);

  // `version` is as in "churn:3".
  void Unload(const std::string& version);

  struct Contents {
    std::vector<ModelHandle> models;
    std::map<std::string, ModelHandle> routes;  // What the references in use mean here.
    size_t bytes = 0;
    size_t capacity_bytes = 0;
    uint64_t loads = 0;
    uint64_t evictions = 0;
  };
  Contents contents() const;

 private:
  // Weak, so that an idle thread's old copy keeps no model in memory.
  using WeakRoute = BasicRoute<std::weak_ptr<const LoadedModel>>;
  using Routes = absl::flat_hash_map<std::string, WeakRoute>;

  // What each reference in use means now; version 0 if nothing.
  using Targets = std::map<std::string, StoredTarget>;

  absl::StatusOr<Targets> FindTargets(const std::string& name);
  absl::Status Reroute(const std::string& name, const Targets& prepared);
  absl::StatusOr<Route> LoadRoute(const StoredTarget& target);
  absl::StatusOr<ModelHandle> ReadFromDisk(const StoredVersion& version) const;

  // These need `mutex_`.
  // Removes the reference instead, if a version that it needs is not loaded.
  void SetRoute(const std::string& reference, const StoredTarget& target, Routes& routes) const;
  void Publish(Routes routes);
  // Null unless that very model is loaded: after a failover, its number may mean another.
  ModelHandle FindLoaded(const StoredVersion& version) const;
  void MakeRoomFor(const LoadedModel& newest);
  void Retire(const std::string& name);
  std::vector<ModelHandle> TakeUnused();

  Store& store_;
  const size_t capacity_bytes_;
  std::atomic<uint64_t> generation_;  // Of `routes_`; unique among all caches.
  std::atomic<uint64_t> clock_ = 0;   // Ticks at each load, so that requests rarely write.

  std::mutex refresh_mutex_;
  mutable std::mutex mutex_;
  std::shared_ptr<const Routes> routes_;
  uint64_t refreshes_ = 0;
  std::map<std::string, ModelHandle> loaded_;
  std::map<std::string, std::shared_future<absl::StatusOr<ModelHandle>>>
      loading_;  // By name and id.
  uint64_t loads_ = 0;
  uint64_t evictions_ = 0;
  // Dropped while requests still held them. Kept so that no request pays for freeing one.
  std::vector<ModelHandle> retired_;
};

}  // namespace fitd
