#include "engine/registry/change_follower.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"

namespace fitd {
namespace {

constexpr auto kPause = std::chrono::milliseconds(200);
constexpr int64_t kChecksumModulus = 1'000'000'007;

}  // namespace

ChangeFollower::ChangeFollower(Catalog& catalog, ModelCache& cache)
    : catalog_(catalog), cache_(cache), thread_(Every(kPause, [this] {
        const absl::Status status = Step();
        if (status.ok() || std::exchange(last_failure_, MessageOf(status)) == MessageOf(status))
          return;
        spdlog::error("serving only the models that are already loaded: {}", MessageOf(status));
      })) {}

double ChangeFollower::lag_seconds() const {
  return std::chrono::duration<double>(Clock::now() - in_step_time_.load()).count();
}

double ChangeFollower::silent_seconds() const {
  return std::chrono::duration<double>(Clock::now() - reply_time_.load()).count();
}

absl::StatusOr<std::vector<std::string>> ChangeFollower::FindChanges() {
  std::vector<std::string> changed;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows sum,
      catalog_.Query("SELECT CAST(sum(revision % ?1) AS BIGINT) FROM models", {kChecksumModulus}));
  if (sum[0][0].integer == checksum_) return changed;
  FITD_ASSIGN_OR_RETURN(const SqlRows rows, catalog_.Query("SELECT name, revision FROM models"));
  std::map<std::string, int64_t> earlier = std::exchange(revisions_, {});
  checksum_ = 0;
  for (const SqlRow& row : rows) {
    const int64_t revision = revisions_[row[0].text] = row[1].integer;
    checksum_ += revision % kChecksumModulus;
    const auto known = earlier.extract(row[0].text);
    if (!known || known.mapped() != revision) changed.push_back(row[0].text);
  }
  for (const auto& [vanished, revision] : earlier) changed.push_back(vanished);
  return changed;
}

absl::Status ChangeFollower::Step() {
  const Clock::time_point start = Clock::now();
  const bool is_after_outage = std::exchange(is_catalog_away_, true);
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> changed, FindChanges());
  is_catalog_away_ = false;
  reply_time_ = Clock::now();
  // A change may have been made, served from here and lost again between two looks.
  if (is_after_outage) {
    for (const ModelHandle& model : cache_.contents().models) changed.push_back(model->stored.name);
  }
  for (const std::string& name : changed) {
    if (!cache_.Invalidate(name).empty()) due_.insert(name);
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
    if (!std::exchange(last_failure_, "").empty()) spdlog::info("in sync with the catalog again");
  }
  return failure;
}

}  // namespace fitd
