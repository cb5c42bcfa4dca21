#pragma once

#include <set>
#include <thread>

#include "engine/registry/model_cache.h"
#include "fitd/v1/drift.pb.h"

namespace fitd {

struct RecentTraffic {
  std::vector<double>
      hourly_rows;                 // Of the last day and the present hour; empty if there are none.
  std::optional<v1::Drift> drift;  // As it was last judged, without the columns' bins.
};

// Reads only what is stored, and so needs no loaded model.
absl::StatusOr<RecentTraffic> FindRecentTraffic(Transaction& transaction, const std::string& name,
                                                int32_t version);

// Adds the loaded versions' sums to the catalog's every few seconds, where they outlast the
// process and meet those of other replicas. Thread-safe.
class Traffic {
 public:
  Traffic(Catalog& catalog, ModelCache& cache);
  ~Traffic();

  // Over the present hour and `hours` before it.
  absl::StatusOr<v1::Drift> Drift(const std::string& reference, std::optional<int32_t> hours);
  // Those of `versions`, such as "churn:3", whose drift was judged within a day, without the bins.
  absl::StatusOr<std::map<std::string, v1::Drift>> Verdicts(
      const std::set<std::string>& versions) const;
  absl::StatusOr<v1::ExperimentReport> Experiment(const std::string& alias);

 private:
  absl::Status Save(const LoadedModel& model);
  void SaveAll();

  Catalog& catalog_;
  ModelCache& cache_;
  std::mutex saving_;  // So that a report misses no sums that are on their way.
  std::jthread thread_;
};

}  // namespace fitd
