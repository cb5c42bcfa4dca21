#pragma once

#include <functional>

#include "engine/evaluation/crew.h"
#include "engine/jobs/piece_trade.h"

namespace fitd {

// The crew as a job's process sees it.
class ProcessCrew final : public Crew {
 public:
  // `on_dismissal` ends the process of a helper.
  ProcessCrew(File socket, std::function<void()> on_dismissal)
      : socket_(std::move(socket)), on_dismissal_(std::move(on_dismissal)) {}

  absl::Status Share(const Round& round, Work work, Accept accept) override;
  absl::Status Dismiss() override;

 private:
  absl::StatusOr<Deal> Ask(const Offer& offer) const;

  File socket_;
  std::function<void()> on_dismissal_;
};

}  // namespace fitd
