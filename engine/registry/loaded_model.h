#pragma once

#include <map>

#include "engine/base/sum_accumulator.h"
#include "engine/registry/usage.h"
#include "engine/registry/version_records.h"
#include "engine/runtime/pipeline.h"

namespace fitd {

// What a version's calls have added up to, on their way to the catalog. Thread-safe.
class TrafficSums {
 public:
  static constexpr int64_t kDrift = 0;

  SumAccumulator& drift() { return drift_; }
  // It lives as long as this object.
  SumAccumulator& OfExperiment(int64_t id) {
    const std::lock_guard lock(mutex_);
    return experiments_[id];
  }

  // Those that are not empty, by their experiment or kDrift. It leaves them empty.
  std::map<int64_t, std::vector<double>> Take() {
    const std::lock_guard lock(mutex_);
    std::map<int64_t, std::vector<double>> taken = {{kDrift, drift_.Take()}};
    for (auto& [id, accumulator] : experiments_) taken[id] = accumulator.Take();
    std::erase_if(taken, [](const auto& entry) { return entry.second.empty(); });
    return taken;
  }

  void PutBack(int64_t id, std::span<const double> taken) {
    (id == kDrift ? drift_ : OfExperiment(id)).Add(taken);
  }

 private:
  SumAccumulator drift_;
  mutable std::mutex mutex_;
  std::map<int64_t, SumAccumulator> experiments_;
};

struct LoadedModel {
  // The memory that it takes by now, which grows with the first explanation.
  size_t bytes() const;

  StoredVersion stored;
  std::string name;  // As in "churn:3".
  std::string id;
  Pipeline pipeline;
  size_t file_bytes = 0;
  mutable std::atomic<uint64_t> last_used = 0;  // By the cache's clock.
  mutable Usage usage;
  mutable TrafficSums traffic;
};

// Keeps its version in memory, whatever becomes of aliases, the cache and the catalog.
using ModelHandle = std::shared_ptr<const LoadedModel>;

}  // namespace fitd
