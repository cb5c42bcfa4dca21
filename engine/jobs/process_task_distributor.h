#pragma once

#include <functional>

#include "engine/evaluation/task_distributor.h"
#include "engine/jobs/task_messages.h"

namespace fitd {

// The task distributor as a job's process sees it.
class ProcessTaskDistributor final : public TaskDistributor {
 public:
  // `on_dismissal` ends the process of a helper.
  ProcessTaskDistributor(File socket, std::function<void()> on_dismissal)
      : socket_(std::move(socket)), on_dismissal_(std::move(on_dismissal)) {}

  absl::Status Distribute(const Stage& stage, Work work, Accept accept) override;
  absl::Status Dismiss() override;

 private:
  absl::StatusOr<Assignment> Ask(const WorkRequest& request) const;

  File socket_;
  std::function<void()> on_dismissal_;
};

}  // namespace fitd
