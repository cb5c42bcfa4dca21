#include "engine/registry/job_erasure.h"

#include "engine/base/wording.h"
#include "engine/registry/records.h"

namespace fitd {
namespace {

// It names what stays, so that a field that is added later goes.
void EraseResult(v1::Job& job) {
  job.set_erased(true);
  if (job.has_error()) job.mutable_error()->set_message(WithoutValues(job.error().message()));
  if (job.retraining().has_refusal()) {
    v1::Error& refusal = *job.mutable_retraining()->mutable_refusal();
    refusal.set_message(WithoutValues(refusal.message()));
  }
  if (job.has_model_version()) {
    v1::ModelVersion kept;
    kept.set_name(job.model_version().name());
    kept.set_version(job.model_version().version());
    kept.set_model_id(job.model_version().model_id());
    *job.mutable_model_version() = std::move(kept);
  }
  if (job.has_cross_validation()) {
    const v1::CrossValidation& all = job.cross_validation();
    v1::CrossValidation kept;
    *kept.mutable_metrics() = all.metrics();
    *kept.mutable_std_deviation() = all.std_deviation();
    *kept.mutable_baseline() = all.baseline();
    kept.set_aggregation(all.aggregation());
    *job.mutable_cross_validation() = std::move(kept);
  }
}

}  // namespace

v1::Job SummaryOf(v1::Job job) {
  if (!job.has_error()) job.clear_result();
  return job;
}

absl::Status EraseJobsOf(Transaction& transaction, const std::string& source) {
  for (;;) {
    // One at a time, since a record may hold a prediction for every row.
    FITD_ASSIGN_OR_RETURN(
        const SqlRows rows,
        transaction.Query("SELECT id, record FROM jobs WHERE source = ?1 LIMIT 1", {source}));
    if (rows.empty()) return absl::OkStatus();
    v1::Job job;
    FITD_RETURN_IF_ERROR(ParseRecord(rows[0][1], job));
    EraseResult(job);
    FITD_RETURN_IF_ERROR(transaction.Run(
        "UPDATE jobs SET source = NULL, request = ?2, summary = ?3, record = ?4 WHERE id = ?1",
        {rows[0][0].text, SqlBytes{}, SqlBytes{SummaryOf(job).SerializeAsString()},
         SqlBytes{job.SerializeAsString()}}));
  }
}

}  // namespace fitd
