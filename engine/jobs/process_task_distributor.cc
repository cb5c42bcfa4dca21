#include "engine/jobs/process_task_distributor.h"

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

absl::StatusOr<Assignment> ProcessTaskDistributor::Ask(const WorkRequest& request) const {
  FITD_RETURN_IF_ERROR(Send(socket_, request));
  return ReceiveAssignment(socket_);
}

absl::Status ProcessTaskDistributor::Distribute(const Stage& stage, Work work, Accept accept) {
  // Another release may compute or spell a result differently.
  WorkRequest request{Sha256(FITD_VERSION "\n" + stage.name), static_cast<int64_t>(stage.tasks),
                      static_cast<int64_t>(stage.together), ThreadCount()};
  for (Clock::time_point last_news = Clock::now(); request.accepted < request.tasks;) {
    FITD_ASSIGN_OR_RETURN(Assignment assignment, Ask(request));
    for (const std::string& bytes : assignment.results) {
      FITD_ASSIGN_OR_RETURN(const ArchiveReader result, ArchiveReader::Open(bytes));
      FITD_RETURN_IF_ERROR(accept(request.accepted++, result));
    }
    request.done = std::move(assignment.to_do);
    request.results.clear();
    if (!request.done.empty())
      request.results = work(std::vector<size_t>(request.done.begin(), request.done.end()));
    if (request.done.empty() && assignment.results.empty()) {
      // The pauses add at most an eighth to the wait.
      std::this_thread::sleep_for(
          std::clamp((Clock::now() - last_news) / 8, kShortestPause, kLongestPause));
    } else {
      last_news = Clock::now();
    }
  }
  return absl::OkStatus();
}

absl::Status ProcessTaskDistributor::Dismiss() {
  on_dismissal_();
  return Ask({}).status();
}

}  // namespace fitd
