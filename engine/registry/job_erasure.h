// A job's record repeats its version's, and its error may quote a cell. So it must lose both when
// the version or the dataset is deleted.
#pragma once

#include "engine/store/catalog.h"
#include "fitd/v1/job.pb.h"

namespace fitd {

// The part of a job that lists show.
v1::Job SummaryOf(v1::Job job);

// How a job's row names a dataset's version: unlike any model's, and the first by its name alone.
inline std::string DatasetSource(const std::string& name, int32_t version) {
  return version <= 1 ? name : fmt::format("{}#{}", name, version);
}

// Erases the ended jobs that may hold values of `source`: a version, as in "churn:3", or a dataset.
absl::Status EraseJobsOf(Transaction& transaction, const std::string& source);

}  // namespace fitd
