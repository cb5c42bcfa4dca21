// What the server and a job's process tell each other. Both are the same program, so none of it
// is a lasting format.
#pragma once

#include <chrono>

#include "engine/jobs/ranks/launcher.h"
#include "engine/jobs/ranks/protocol.h"
#include "engine/registry/dataset_files.h"
#include "fitd/v1/job.pb.h"

namespace fitd {

// The only argument of a job's process.
inline constexpr char kRunJobFlag[] = "--run-job";

// The process waits for a byte on the third descriptor, a socket over which it later exchanges
// tasks. Then it reads its spec from the first. It reports on the second in length-delimited
// v1::Job messages, of which the last has a result.
inline constexpr int kSpecDescriptor = 3;
inline constexpr int kReportDescriptor = 4;
inline constexpr int kTaskDescriptor = 5;

struct JobLimits {
  int threads = 0;  // 0 means one for each core.
  size_t memory_bytes = 0;
  std::chrono::seconds time = std::chrono::hours(24);
  std::string spill_folder;  // For what does not fit in memory; empty for nowhere.
  MpiSettings mpi;
  ObjectAddress objects;
};

enum class JobPart : int32_t { kAlone, kOwner, kHelper };

struct JobSpec {
  v1::JobKind kind = v1::JOB_KIND_UNSPECIFIED;
  std::string request;  // A TrainRequest or CrossValidateRequest, without its data.
  DatasetFiles dataset;
  JobLimits limits;
  std::string earlier_model;  // The file of the version to warm start from or to repeat, if any.
  JobPart part = JobPart::kAlone;
  v1::Retraining retraining;
  int32_t attempt = 1;
  std::string scratch_object;  // From BlobStore::NewScratchObject().
  std::string model_path;      // An empty file, for any model.
  int32_t parent_process = 0;

  std::string Encode() const;
  static absl::StatusOr<JobSpec> Decode(std::string_view bytes);
};

}  // namespace fitd
