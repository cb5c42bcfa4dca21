#include "server/seats.h"

#include <algorithm>

#include "server/work_pool.h"

namespace fitd {
namespace {

constexpr auto kLeastIdleTime = std::chrono::seconds(1);

}  // namespace

Seats::Seat::~Seat() {
  const std::lock_guard lock(seats_.mutex_);
  seats_.taken_.remove(this);
}

absl::Status Seats::Seat::Take() {
  const std::lock_guard lock(seats_.mutex_);
  std::list<Seat*>& taken = seats_.taken_;
  if (taken.size() >= seats_.count_) {
    const auto idlest =
        std::ranges::min_element(taken, {}, [](Seat* seat) { return seat->idle_since_.load(); });
    if ((*idlest)->idle_since_.load() > Clock::now() - kLeastIdleTime) {
      return Error(reason::kOverloaded,
                   "{} streams and long calls are in progress already; try again later",
                   taken.size());
    }
    (*idlest)->evict_();
    taken.erase(idlest);
  }
  taken.push_back(this);
  return absl::OkStatus();
}

}  // namespace fitd
