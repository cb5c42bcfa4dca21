#pragma once

#include "engine/monitoring/logs/log_writer.h"
#include "engine/monitoring/logs/outcomes.h"
#include "engine/registry/registry.h"

namespace fitd {

// The models' prediction logs. A thread deletes what expires, merges small segments, and keeps each
// log's stored scores current. Thread-safe.
class PredictionLogs {
 public:
  PredictionLogs(Registry& registry, size_t buffer_bytes, bool does_upkeep = true);
  ~PredictionLogs() { is_stopping_ = true; }

  LogWriter& writer() { return writer_; }
  const LogWriter& writer() const { return writer_; }

  absl::StatusOr<v1::PredictionLog> Enable(const v1::EnableLogRequest& request);
  absl::StatusOr<v1::PredictionLog> Disable(const v1::DisableLogRequest& request);
  absl::StatusOr<v1::PredictionLog> Get(const std::string& name);
  // As they are stored, for the metrics. An empty `name` stands for all.
  absl::StatusOr<std::vector<v1::PredictionLog>> List(const std::string& name = "") const;

  absl::StatusOr<OutcomeUpload> StartOutcomes(const std::string& name);
  absl::StatusOr<v1::Performance> Performance(const v1::GetPerformanceRequest& request,
                                              Deadline deadline = {});
  // Refuses the request's version unless it is the alias's candidate and has proved better.
  absl::StatusOr<v1::Comparison> PassLiveGate(const v1::SetAliasRequest& request,
                                              Deadline deadline = {});
  absl::StatusOr<v1::LookUpKeyResponse> LookUp(const v1::LookUpKeyRequest& request,
                                               Deadline deadline = {});
  // A warning names only datasets that start with `prefix`.
  absl::StatusOr<v1::EraseKeysResponse> Erase(const v1::EraseKeysRequest& request,
                                              const std::string& prefix = "",
                                              Deadline deadline = {});
  absl::StatusOr<v1::Dataset> SaveAsDataset(const v1::SaveLogAsDatasetRequest& request,
                                            Deadline deadline = {});

  // One round of the thread's work.
  absl::Status Upkeep();

 private:
  // With all rows stored that this process has logged.
  absl::StatusOr<std::shared_ptr<const StoredLog>> Find(const std::string& name);
  absl::Status StoreScores(const StoredLog& log, v1::Performance performance);
  absl::Status ScoreOneDueLog();

  Registry& registry_;
  Catalog& catalog_;
  LogWriter writer_;
  std::atomic<bool> is_stopping_ = false;
  Deadline::Clock::time_point next_scoring_;
  std::jthread thread_;
};

}  // namespace fitd
