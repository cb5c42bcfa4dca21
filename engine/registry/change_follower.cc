#include "engine/registry/change_follower.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"

namespace fitd {
namespace {

constexpr auto kPause = std::chrono::milliseconds(200);

}  // namespace

ChangeFollower::ChangeFollower(Catalog& catalog, ModelCache& cache)
    : catalog_(catalog), cache_(cache), thread_(Every(kPause, [this] {
        const absl::Status status = Step();
        if (status.ok() || std::exchange(last_failure_, MessageOf(status)) == MessageOf(status))
          return;
        spdlog::error("answering from the loaded models alone: {}", MessageOf(status));
      })) {}

double ChangeFollower::lag_seconds() const {
  return std::chrono::duration<double>(Clock::now() - in_step_time_.load()).count();
}

absl::Status ChangeFollower::Step() {
  const Clock::time_point start = Clock::now();
  FITD_ASSIGN_OR_RETURN(
      const SqlRows changed,
      catalog_.Query("SELECT name, revision FROM models WHERE revision > ?1", {revision_}));
  for (const SqlRow& row : changed) {
    revision_ = std::max(revision_, row[1].integer);
    if (!cache_.Invalidate(row[0].text).empty()) due_.insert(row[0].text);
  }
  absl::Status failure;
  for (auto each = catching_up_.begin(); each != catching_up_.end();) {
    if (each->second.wait_for(Clock::duration::zero()) != std::future_status::ready) {
      ++each;
      continue;
    }
    const absl::Status status = each->second.get();
    if (!status.ok()) due_.insert(each->first);
    failure.Update(status);
    each = catching_up_.erase(each);
  }
  std::erase_if(due_, [&](const std::string& name) {
    if (catching_up_.contains(name)) return false;
    catching_up_[name] =
        std::async(std::launch::async, [this, name] { return cache_.CatchUp(name); });
    return true;
  });
  if (catching_up_.empty()) {
    in_step_time_ = start;
    if (!std::exchange(last_failure_, "").empty()) spdlog::info("in step with the catalog again");
  }
  return failure;
}

}  // namespace fitd
