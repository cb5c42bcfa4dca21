#pragma once

#include <set>
#include <thread>

#include "engine/registry/model_cache.h"

namespace fitd {

// Keeps a cache in step with what other servers do to a shared catalog. It asks rather than
// listens, so that it needs nothing more to catch up after an outage, and works through a pooler.
// It assumes no order of changes, so it also follows a failover or a restore that undoes some.
class ChangeFollower {
 public:
  ChangeFollower(Catalog& catalog, ModelCache& cache);

  // For how long the cache may have been out of date.
  double lag_seconds() const;
  // For how long the catalog has not answered.
  double silent_seconds() const;

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Step();
  // The models whose revisions differ from those of the last call.
  absl::StatusOr<std::vector<std::string>> FindChanges();

  Catalog& catalog_;
  ModelCache& cache_;
  std::map<std::string, int64_t> revisions_;
  int64_t checksum_ = 0;  // Of those.
  bool is_catalog_away_ = false;
  // Each model catches up on a thread of its own, so that a large one delays no other.
  std::set<std::string> due_;
  std::map<std::string, std::future<absl::Status>> catching_up_;
  std::string last_failure_;
  std::atomic<Clock::time_point> in_step_time_ = Clock::now();
  std::atomic<Clock::time_point> reply_time_ = Clock::now();
  std::jthread thread_;
};

}  // namespace fitd
