#include "engine/registry/model_cache.h"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <set>

#include "engine/training/trained_model.h"

namespace fitd {
namespace {

// Its file's arrays, and an index or a second layout of some. Trees take more, and say so.
constexpr size_t kLoadedBytesPerFileByte = 2;
// Its names, tables and routes, which in a small model outweigh the arrays.
constexpr size_t kLeastLoadedBytes = size_t{32} << 10;

uint64_t NewGeneration() {
  static std::atomic<uint64_t> last = 0;
  return ++last;
}

std::string_view ModelOf(std::string_view reference) {
  return reference.substr(0, reference.find_first_of(":@"));
}

template <typename AnyRoute>
AnyRoute RouteTo(const StoredTarget& target, const ModelHandle& model,
                 const ModelHandle& candidate) {
  if (!target.experiment) return {model, target.log};
  const v1::Experiment& settings = target.experiment->settings;
  return {model,
          target.log,
          target.experiment->id,
          candidate,
          &candidate->traffic.OfExperiment(target.experiment->id),
          settings.fraction(),
          settings.kind() == v1::EXPERIMENT_KIND_SHADOW};
}

}  // namespace

size_t LoadedModel::bytes() const {
  return std::max(pipeline.graph.memory_bytes(), file_bytes * kLoadedBytesPerFileByte) +
         kLeastLoadedBytes;
}

ModelCache::ModelCache(Store& store, size_t capacity_bytes)
    : store_(store),
      capacity_bytes_(capacity_bytes),
      generation_(NewGeneration()),
      routes_(std::make_shared<Routes>()) {}

Route ModelCache::Find(const std::string& reference) const {
  thread_local uint64_t generation = 0;
  thread_local std::shared_ptr<const Routes> routes;
  if (generation != generation_.load(std::memory_order_acquire)) {
    const std::lock_guard lock(mutex_);
    routes = routes_;
    generation = generation_;
  }
  const auto found = routes->find(reference);
  if (found == routes->end()) return {};
  const WeakRoute& weak = found->second;
  Route route{weak.model.lock(), weak.log,      weak.experiment, weak.candidate.lock(),
              weak.accumulator,  weak.fraction, weak.is_shadow};
  if (route.accumulator != nullptr && !route.candidate) return {};
  const uint64_t now = clock_.load(std::memory_order_relaxed);
  for (const LoadedModel* model : {route.model.get(), route.candidate.get()}) {
    if (model != nullptr && model->last_used.load(std::memory_order_relaxed) != now)
      model->last_used = now;
  }
  return route;
}

absl::StatusOr<Route> ModelCache::LoadRoute(const StoredTarget& target) {
  ModelHandle candidate;
  if (target.experiment) {
    FITD_ASSIGN_OR_RETURN(candidate, Load(target.experiment->candidate));
  }
  FITD_ASSIGN_OR_RETURN(ModelHandle model, Load(target.version));
  return RouteTo<Route>(target, model, candidate);
}

absl::StatusOr<Route> ModelCache::ResolveRoute(const std::string& reference) {
  if (Route route = Find(reference); route.model) return route;
  for (int attempt = 1;; ++attempt) {
    std::unique_lock lock(mutex_);
    const uint64_t refreshes = refreshes_;
    lock.unlock();
    const absl::StatusOr<StoredTarget> target = FindTarget(*store_.catalog, reference);
    if (!target.ok()) {
      lock.lock();
      // What a number meant is the best that is known while the catalog is away.
      const auto numbered = loaded_.find(reference);
      if (absl::IsUnavailable(target.status()) && numbered != loaded_.end())
        return Route{numbered->second};
      return target.status();
    }
    const StoredTarget without_candidate{.version = target->version, .log = target->log};
    absl::StatusOr<Route> route = LoadRoute(*target);
    // A candidate that cannot be had must not take the alias down with it.
    if (!route.ok() && target->experiment) {
      const absl::Status failure = std::exchange(route, LoadRoute(without_candidate)).status();
      if (route.ok())
        spdlog::error("{} is served without its canary or shadow: {}", reference,
                      MessageOf(failure));
    }
    if (!route.ok()) {
      // The alias may have moved on and its old version been deleted in the meantime.
      const absl::StatusOr<StoredVersion> again = FindVersion(*store_.catalog, reference);
      if (again.ok() && *again == target->version) return route;
      continue;
    }
    lock.lock();
    // After a Refresh(), what the catalog said may be out of date: good for this request, not for
    // more. Asking again is quick, and leaves a route that would serve through an outage.
    if (refreshes != refreshes_ && attempt < 3) continue;
    if (refreshes == refreshes_) {
      Routes routes = *routes_;
      SetRoute(reference, route->candidate ? *target : without_candidate, routes);
      Publish(std::move(routes));
    }
    return route;
  }
}

absl::StatusOr<ModelHandle> ModelCache::ReadFromDisk(const StoredVersion& version) const {
  FITD_ASSIGN_OR_RETURN(const auto file, store_.blobs->Map(version.blob));
  const auto model = std::make_shared<LoadedModel>();
  try {
    FITD_ASSIGN_OR_RETURN(TrainedModel trained, ReadModelFile(file->bytes()));
    model->pipeline = std::move(trained.pipeline);
  } catch (const std::bad_alloc&) {
    return Error(reason::kOutOfMemory, "the server has too little memory for it");
  }
  model->stored = version;
  model->name = VersionName(version.name, version.version);
  model->id = ModelIdOf(version.blob);
  model->file_bytes = file->bytes().size();
  return model;
}

absl::StatusOr<ModelHandle> ModelCache::Load(const StoredVersion& version) {
  const std::string name = VersionName(version.name, version.version);
  std::vector<ModelHandle> unused;  // Freed after the lock is released.
  std::unique_lock lock(mutex_);
  if (const ModelHandle model = FindLoaded(version)) {
    model->last_used = clock_.load();
    return model;
  }
  const std::string key = name + "/" + version.blob;
  if (const auto found = loading_.find(key); found != loading_.end()) {
    const auto pending = found->second;
    lock.unlock();
    return pending.get();
  }
  std::promise<absl::StatusOr<ModelHandle>> promise;
  loading_[key] = promise.get_future().share();
  lock.unlock();

  absl::StatusOr<ModelHandle> model = ReadFromDisk(version);
  if (!model.ok()) model = InContext("cannot load " + name, model.status());

  lock.lock();
  loading_.erase(key);
  promise.set_value(model);
  if (!model.ok()) return model;
  Retire(name);
  MakeRoomFor(**model);
  // Two ticks, so that a model that is used from now on counts as newer than this one.
  (*model)->last_used = clock_.fetch_add(2) + 1;
  loaded_[name] = *model;
  ++loads_;
  unused = TakeUnused();
  return model;
}

absl::StatusOr<ModelCache::Targets> ModelCache::FindTargets(const std::string& name) {
  std::unique_lock lock(mutex_);
  ++refreshes_;
  const std::shared_ptr<const Routes> routes = routes_;
  lock.unlock();

  Targets targets;
  for (const auto& [reference, model] : *routes) {
    if (ModelOf(reference) != name) continue;
    const absl::StatusOr<StoredTarget> target = FindTarget(*store_.catalog, reference);
    if (absl::IsUnavailable(target.status())) return target.status();
    targets[reference] = target.value_or(StoredTarget());
  }
  return targets;
}

// Requests keep following the old routes while the catalog is asked, and if it is away.
absl::Status ModelCache::Reroute(const std::string& name, const Targets& prepared) {
  const std::lock_guard one_at_a_time(refresh_mutex_);
  FITD_ASSIGN_OR_RETURN(const Targets targets, FindTargets(name));
  if (targets.empty()) return absl::OkStatus();
  const std::lock_guard lock(mutex_);
  Routes routes = *routes_;
  for (const auto& [reference, target] : targets) {
    // If it has moved yet again, its new version is loaded at the next CatchUp().
    const auto earlier = prepared.find(reference);
    if (earlier == prepared.end() || earlier->second.version == target.version)
      SetRoute(reference, target, routes);
  }
  Publish(std::move(routes));
  return absl::OkStatus();
}

std::vector<ModelHandle> ModelCache::Invalidate(const std::string& name) {
  const std::lock_guard lock(mutex_);
  ++refreshes_;
  std::vector<ModelHandle> versions;
  for (auto each = loaded_.lower_bound(name + ":");
       each != loaded_.end() && ModelOf(each->first) == name; ++each) {
    versions.push_back(each->second);
  }
  return versions;
}

absl::Status ModelCache::CatchUp(const std::string& name) {
  FITD_ASSIGN_OR_RETURN(const Targets targets, FindTargets(name));
  for (const auto& [reference, target] : targets) {
    if (target.version.version == 0) continue;
    if (absl::Status loaded = LoadRoute(target).status(); absl::IsUnavailable(loaded))
      return loaded;
  }
  FITD_RETURN_IF_ERROR(Reroute(name, targets));
  std::vector<std::string> gone;
  for (const ModelHandle& model : Invalidate(name)) {
    const absl::StatusOr<StoredVersion> stored = FindVersion(*store_.catalog, model->name);
    if (absl::IsUnavailable(stored.status())) return stored.status();
    if (stored.ok() ? *stored != model->stored : absl::IsNotFound(stored.status()))
      gone.push_back(model->name);
  }
  for (const std::string& version : gone) Unload(version);
  return absl::OkStatus();
}

void ModelCache::Unload(const std::string& version) {
  std::vector<ModelHandle> unused;  // Freed after the lock is released.
  const std::lock_guard lock(mutex_);
  Retire(version);
  unused = TakeUnused();
}

ModelCache::Contents ModelCache::contents() const {
  const std::lock_guard lock(mutex_);
  Contents contents{.capacity_bytes = capacity_bytes_, .loads = loads_, .evictions = evictions_};
  for (const auto& [name, model] : loaded_) {
    contents.models.push_back(model);
    contents.bytes += model->bytes();
  }
  for (const auto& [reference, route] : *routes_) contents.routes[reference] = route.model.lock();
  return contents;
}

void ModelCache::SetRoute(const std::string& reference, const StoredTarget& target,
                          Routes& routes) const {
  const ModelHandle model = FindLoaded(target.version);
  const ModelHandle candidate =
      target.experiment ? FindLoaded(target.experiment->candidate) : nullptr;
  if (model && (candidate || !target.experiment)) {
    routes[reference] = RouteTo<WeakRoute>(target, model, candidate);
  } else {
    routes.erase(reference);
  }
}

void ModelCache::Publish(Routes routes) {
  routes_ = std::make_shared<const Routes>(std::move(routes));
  generation_.store(NewGeneration(), std::memory_order_release);
}

ModelHandle ModelCache::FindLoaded(const StoredVersion& version) const {
  const auto found = loaded_.find(VersionName(version.name, version.version));
  return found != loaded_.end() && found->second->stored == version ? found->second : nullptr;
}

void ModelCache::MakeRoomFor(const LoadedModel& newest) {
  std::vector<std::tuple<uint64_t, size_t, std::string>> by_age;
  std::multiset<size_t> sizes = {newest.bytes()};
  size_t total = newest.bytes();
  for (const auto& [name, model] : loaded_) {
    const size_t bytes = model->bytes();
    by_age.emplace_back(model->last_used, bytes, name);
    sizes.insert(bytes);
    total += bytes;
  }
  std::ranges::sort(by_age);
  for (const auto& [last_used, bytes, name] : by_age) {
    if (total <= capacity_bytes_ || total - *sizes.rbegin() <= capacity_bytes_ / 4) return;
    Retire(name);
    ++evictions_;
    sizes.erase(sizes.find(bytes));
    total -= bytes;
  }
}

void ModelCache::Retire(const std::string& name) {
  auto entry = loaded_.extract(name);
  if (entry.empty()) return;
  const ModelHandle& model = retired_.emplace_back(std::move(entry.mapped()));
  Routes routes = *routes_;
  absl::erase_if(routes, [&](const auto& route) {
    return route.second.model.lock() == model || route.second.candidate.lock() == model;
  });
  Publish(std::move(routes));
}

std::vector<ModelHandle> ModelCache::TakeUnused() {
  const auto first = std::partition(retired_.begin(), retired_.end(),
                                    [](const ModelHandle& model) { return model.use_count() > 1; });
  std::vector<ModelHandle> unused(std::make_move_iterator(first),
                                  std::make_move_iterator(retired_.end()));
  retired_.erase(first, retired_.end());
  return unused;
}

}  // namespace fitd
