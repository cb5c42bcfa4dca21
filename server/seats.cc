#include "server/seats.h"

#include <algorithm>
#include <map>

#include "engine/base/ticker.h"
#include "engine/store/reasons.h"

namespace fitd {
namespace {

constexpr auto kLeastIdleTime = std::chrono::seconds(1);
constexpr auto kSeatWatchInterval = std::chrono::milliseconds(100);

}  // namespace

Seats::Seats(size_t count)
    : count_(count), watcher_(Every(kSeatWatchInterval, [this] {
        const std::lock_guard lock(mutex_);
        for (const Seat* seat : taken_) {
          if (seat->watch_) seat->watch_();
        }
      })) {}

Seats::Seat* Seats::FindSeatFor(const std::string& caller) const {
  Seat* idlest =
      *std::ranges::min_element(taken_, {}, [](Seat* seat) { return seat->idle_since_.load(); });
  if (idlest->idle_since_.load() <= Clock::now() - kLeastIdleTime) return idlest;
  std::map<std::string_view, size_t> held;
  for (const Seat* seat : taken_) ++held[seat->caller_];
  // The newest, which has least to lose.
  Seat* of_most = *std::ranges::max_element(taken_.rbegin(), taken_.rend(), {},
                                            [&](Seat* seat) { return held[seat->caller_]; });
  return held[of_most->caller_] >= held[caller] + 2 ? of_most : nullptr;
}

Seats::Seat::~Seat() {
  const std::lock_guard lock(seats_.mutex_);
  seats_.taken_.remove(this);
}

absl::Status Seats::Seat::Take() {
  const std::lock_guard lock(seats_.mutex_);
  std::list<Seat*>& taken = seats_.taken_;
  if (taken.size() >= seats_.count_) {
    Seat* other = seats_.FindSeatFor(caller_);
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
