#include "server/concurrency_limiter.h"

#include <algorithm>
#include <map>

#include "engine/base/ticker.h"
#include "engine/store/reasons.h"

namespace fitd {
namespace {

constexpr auto kLeastIdleTime = std::chrono::seconds(1);
constexpr auto kPermitWatchInterval = std::chrono::milliseconds(100);

}  // namespace

ConcurrencyLimiter::ConcurrencyLimiter(size_t count)
    : count_(count), watcher_(Every(kPermitWatchInterval, [this] {
        const std::lock_guard lock(mutex_);
        for (const Permit* permit : taken_) {
          if (permit->watch_) permit->watch_();
        }
      })) {}

ConcurrencyLimiter::Permit* ConcurrencyLimiter::FindPermitFor(const std::string& caller) const {
  Permit* idlest = *std::ranges::min_element(
      taken_, {}, [](Permit* permit) { return permit->idle_since_.load(); });
  if (idlest->idle_since_.load() <= Clock::now() - kLeastIdleTime) return idlest;
  std::map<std::string_view, size_t> held;
  for (const Permit* permit : taken_) ++held[permit->caller_];
  // The newest, which has least to lose.
  Permit* of_most = *std::ranges::max_element(
      taken_.rbegin(), taken_.rend(), {}, [&](Permit* permit) { return held[permit->caller_]; });
  return held[of_most->caller_] >= held[caller] + 2 ? of_most : nullptr;
}

ConcurrencyLimiter::Permit::~Permit() {
  const std::lock_guard lock(limiter_.mutex_);
  limiter_.taken_.remove(this);
}

absl::Status ConcurrencyLimiter::Permit::Take() {
  const std::lock_guard lock(limiter_.mutex_);
  std::list<Permit*>& taken = limiter_.taken_;
  if (taken.size() >= limiter_.count_) {
    Permit* other = limiter_.FindPermitFor(caller_);
    if (other == nullptr) {
      return Error(reason::kOverloaded,
                   "{} streams and long calls are in progress already; try again later",
                   taken.size());
    }
    other->evict_();
    taken.remove(other);
  }
  taken.push_back(this);
  return absl::OkStatus();
}

}  // namespace fitd
