#include "engine/jobs/process_crew.h"

#include <algorithm>
#include <thread>

#include "engine/base/parallel.h"
#include "engine/store/digest.h"

namespace fitd {
namespace {

using Clock = std::chrono::steady_clock;
constexpr Clock::duration kShortestPause = std::chrono::milliseconds(3);
constexpr Clock::duration kLongestPause = std::chrono::milliseconds(200);

}  // namespace

absl::StatusOr<Deal> ProcessCrew::Ask(const Offer& offer) const {
  FITD_RETURN_IF_ERROR(Send(socket_, offer));
  return ReceiveDeal(socket_);
}

absl::Status ProcessCrew::Share(const Round& round, Work work, Accept accept) {
  // Another release may compute or spell a result differently.
  Offer offer{Sha256(FITD_VERSION "\n" + round.name), static_cast<int64_t>(round.pieces),
              static_cast<int64_t>(round.together), ThreadCount()};
  for (Clock::time_point last_news = Clock::now(); offer.accepted < offer.pieces;) {
    FITD_ASSIGN_OR_RETURN(Deal deal, Ask(offer));
    for (const std::string& bytes : deal.results) {
      FITD_ASSIGN_OR_RETURN(const ArchiveReader result, ArchiveReader::Open(bytes));
      FITD_RETURN_IF_ERROR(accept(offer.accepted++, result));
    }
    offer.done = std::move(deal.to_do);
    offer.results.clear();
    if (!offer.done.empty())
      offer.results = work(std::vector<size_t>(offer.done.begin(), offer.done.end()));
    if (offer.done.empty() && deal.results.empty()) {
      // The pauses add at most an eighth to the wait.
      std::this_thread::sleep_for(
          std::clamp((Clock::now() - last_news) / 8, kShortestPause, kLongestPause));
    } else {
      last_news = Clock::now();
    }
  }
  return absl::OkStatus();
}

absl::Status ProcessCrew::Dismiss() {
  on_dismissal_();
  return Ask({}).status();
}

}  // namespace fitd
