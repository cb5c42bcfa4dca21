// The calls of LogService.
#include <iterator>

#include "client/calls.h"
#include "fitd/client.h"

namespace fitd::client {

absl::StatusOr<v1::PredictionLog> Client::EnableLog(const std::string& name,
                                                    const v1::LogSettings& settings) const {
  auto request = RequestFor<v1::EnableLogRequest>(name);
  *request.mutable_settings() = settings;
  return CallFor(&v1::EnableLogResponse::mutable_log, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<v1::PredictionLog> Client::DisableLog(const std::string& name,
                                                     bool delete_rows) const {
  auto request = RequestFor<v1::DisableLogRequest>(name);
  request.set_delete_rows(delete_rows);
  return CallFor(&v1::DisableLogResponse::mutable_log, *connection_, options_,
                 delete_rows ? Repeat::kNever : Repeat::kSafe, request);
}

absl::StatusOr<v1::PredictionLog> Client::GetLog(const std::string& name) const {
  return CallFor(&v1::GetLogResponse::mutable_log, *connection_, options_, Repeat::kSafe,
                 RequestFor<v1::GetLogRequest>(name));
}

// It is never repeated, since that could undo a correction that somebody sent in between.
absl::StatusOr<v1::RecordOutcomesResponse> Client::RecordOutcomes(const std::string& name,
                                                                  v1::Data data) const {
  auto request = RequestFor<v1::RecordOutcomesRequest>(name);
  *request.mutable_data() = std::move(data);
  v1::RecordOutcomesResponse response;
  AwaitServer(*connection_, options_);
  const absl::Status status =
      Exchange(*connection_, options_.timeout, request, OnlyRequest, response, KeepResponse);
  if (!status.ok()) return status;
  return response;
}

absl::StatusOr<v1::RecordOutcomesResponse> Client::RecordOutcomesFile(
    const std::string& name, Source file, const v1::ReadOptions& read) const {
  auto request = RequestFor<v1::RecordOutcomesRequest>(name);
  *request.mutable_chunk()->mutable_options() = read;
  v1::RecordOutcomesResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return response;
}

absl::StatusOr<v1::Performance> Client::GetPerformance(const std::string& model,
                                                       const PerformanceOptions& options) const {
  auto request = RequestFor<v1::GetPerformanceRequest>(model);
  if (options.days) request.set_days(*options.days);
  if (options.period_hours) request.set_period_hours(*options.period_hours);
  return CallFor(&v1::GetPerformanceResponse::mutable_performance, *connection_, options_,
                 Repeat::kSafe, request);
}

absl::StatusOr<std::vector<v1::LogRecord>> Client::LookUpKey(const std::string& name,
                                                             const std::string& key) const {
  auto request = RequestFor<v1::LookUpKeyRequest>(name);
  request.set_key(key);
  auto records = CallFor(&v1::LookUpKeyResponse::mutable_records, *connection_, options_,
                         Repeat::kSafe, request);
  if (!records.ok()) return records.status();
  return std::vector<v1::LogRecord>(std::make_move_iterator(records->begin()),
                                    std::make_move_iterator(records->end()));
}

absl::StatusOr<v1::EraseKeysResponse> Client::EraseKeys(
    const std::string& name, const std::vector<std::string>& keys) const {
  auto request = RequestFor<v1::EraseKeysRequest>(name);
  request.mutable_keys()->Assign(keys.begin(), keys.end());
  return CallFor<v1::EraseKeysResponse>(*connection_, options_, Repeat::kSafe, request);
}

absl::StatusOr<v1::Dataset> Client::SaveLogAsDataset(
    const v1::SaveLogAsDatasetRequest& request) const {
  return CallFor(&v1::SaveLogAsDatasetResponse::mutable_dataset, *connection_, options_,
                 Repeat::kNever, request);
}

}  // namespace fitd::client
