#pragma once

#include <absl/functional/function_ref.h>
#include <sys/types.h>

#include <memory>

#include "engine/base/file.h"
#include "engine/jobs/job_spec.h"

namespace fitd {

// A job's child process, seen from the server. The child dies with this object, and also with the
// thread that started it, so that thread must last.
class JobProcess {
 public:
  static absl::StatusOr<std::unique_ptr<JobProcess>> Start(JobSpec order, const File& model_file);

  JobProcess(pid_t process, File reports, File trades, const JobLimits& limits);
  JobProcess(const JobProcess&) = delete;
  JobProcess& operator=(const JobProcess&) = delete;
  ~JobProcess();

  // Waits for the report that has a result. Many times a second it calls `go_on`, with any report
  // of progress or else null, and gives up if that returns false.
  absl::StatusOr<v1::Job> Await(absl::FunctionRef<bool(const v1::Job*)> go_on);

  const File& trades() const { return trades_; }

 private:
  // Why the process ended without a result.
  absl::Status ExplainDeath();

  pid_t process_;  // 0 once it has been waited for.
  File reports_;
  File trades_;
  JobLimits limits_;
};

}  // namespace fitd
