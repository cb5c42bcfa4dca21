#pragma once

#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <memory>
#include <mutex>

#include "engine/base/file.h"
#include "engine/jobs/job_spec.h"

namespace fitd {

// A job's child process, seen from the server. The child dies with this object, and also with the
// thread that started it, so that thread must last.
class JobProcess {
 public:
  // It loads the program, and waits for Begin().
  static absl::StatusOr<std::unique_ptr<JobProcess>> Start();

  JobProcess(pid_t process, File spec, File reports, File trades);
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;
  ~JobProcess();

  bool IsAlive();
  absl::Status Begin(JobSpec order);

  // Waits for the report that has a result. Many times a second it calls `go_on`, with any report
  // of progress or else null, and gives up if that returns false.
  absl::StatusOr<v1::Job> Await(absl::FunctionRef<bool(const v1::Job*)> go_on);

  const File& trades() const { return trades_; }

 private:
  // Why the process ended without a result.
  absl::Status ExplainDeath();

  pid_t process_;  // 0 once it has been waited for.
  File spec_;
  File reports_;
  File trades_;
  JobLimits limits_;
};

// Loading the program takes as long as a small fit, so a process is started ahead of the next job.
// Each still runs only one. The threads that call this must outlast every job.
class SpareProcess {
 public:
  // Starts one if there is none.
  absl::StatusOr<std::unique_ptr<JobProcess>> Take();
  // A failure is left for Take() to meet again.
  void Refill();

 private:
  std::mutex mutex_;
  std::unique_ptr<JobProcess> process_;
};

}  // namespace fitd
