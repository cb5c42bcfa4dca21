// Spreading a job over machines. Each of them runs the whole job's code on the same rows, and so
// comes to the same stages of tasks. There each does some tasks and reads the others' results, so
// nothing but results needs to travel, and who did a task makes no difference.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>
#include <vector>

#include "engine/base/archive.h"
#include "engine/base/status.h"

namespace fitd {

struct Stage {
  std::string name;  // Says all that decides what the tasks are, within one job.
  size_t tasks = 0;
  size_t together = 1;  // So many tasks in a row can be done side by side.
};

class TaskDistributor {
 public:
  // Returns the results of some tasks, which are given in ascending order.
  using Work = absl::FunctionRef<std::vector<std::string>(std::span<const size_t> tasks)>;
  using Accept = absl::FunctionRef<absl::Status(size_t task, const ArchiveReader& result)>;

  virtual ~TaskDistributor() = default;

  // Calls `work` for the tasks that fall to this process, and `accept` for all, in their order.
  virtual absl::Status Distribute(const Stage& stage, Work work, Accept accept) = 0;
  // No more stages will come. A process that only helps ends here.
  virtual absl::Status Dismiss() = 0;
};

// A failure is a result like any other, so that all come to the same one.
void PutFailure(const absl::Status& status, ArchiveWriter out);
absl::Status GetFailure(const ArchiveReader& in);

}  // namespace fitd
