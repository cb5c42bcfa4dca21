// What the calls of fitd.v1 do. Each authorizes its names, and delegates to the engine.
//
// Where the caller sends a stream, the front end has acquired the permit and read the first
// message. Where it receives one, the handler fills and writes the response any number of times.
// Predict is not here, since each front end has a fast path to server/scoring.h.
#pragma once

#include "fitd/v1/dataset_service.pb.h"
#include "fitd/v1/job_service.pb.h"
#include "fitd/v1/log_service.pb.h"
#include "fitd/v1/model_service.pb.h"
#include "fitd/v1/registry_service.pb.h"
#include "server/api/api_call.h"

namespace fitd::api {

template <typename Request, typename Response>
using Handler = absl::Status(ApiCall&, Request&, Response&);

Handler<const v1::TrainRequest, v1::TrainResponse> Train;
Handler<const v1::RetrainRequest, v1::RetrainResponse> Retrain;
Handler<const v1::CrossValidateRequest, v1::CrossValidateResponse> CrossValidate;
Handler<const v1::EvaluateRequest, v1::EvaluateResponse> Evaluate;
Handler<const v1::ListLearnersRequest, v1::ListLearnersResponse> ListLearners;
Handler<v1::EvaluateStreamRequest, v1::EvaluateStreamResponse> EvaluateStream;
Handler<v1::PredictStreamRequest, v1::PredictStreamResponse> PredictStream;

Handler<const v1::GetDatasetRequest, v1::GetDatasetResponse> GetDataset;
Handler<const v1::ListDatasetsRequest, v1::ListDatasetsResponse> ListDatasets;
Handler<const v1::DeleteDatasetRequest, v1::DeleteDatasetResponse> DeleteDataset;
Handler<const v1::PruneDatasetRequest, v1::PruneDatasetResponse> PruneDataset;
Handler<v1::UploadDatasetRequest, v1::UploadDatasetResponse> UploadDataset;
Handler<v1::AppendDatasetRequest, v1::AppendDatasetResponse> AppendDataset;

Handler<const v1::GetJobRequest, v1::GetJobResponse> GetJob;
Handler<const v1::ListJobsRequest, v1::ListJobsResponse> ListJobs;
Handler<const v1::CancelJobRequest, v1::CancelJobResponse> CancelJob;
Handler<const v1::DeleteJobRequest, v1::DeleteJobResponse> DeleteJob;
Handler<const v1::WatchJobRequest, v1::WatchJobResponse> WatchJob;

Handler<const v1::GetVersionRequest, v1::GetVersionResponse> GetVersion;
Handler<const v1::ListVersionsRequest, v1::ListVersionsResponse> ListVersions;
Handler<const v1::TagVersionRequest, v1::TagVersionResponse> TagVersion;
Handler<const v1::CompareVersionsRequest, v1::CompareVersionsResponse> CompareVersions;
Handler<const v1::PruneVersionsRequest, v1::PruneVersionsResponse> PruneVersions;
Handler<const v1::DeleteVersionsRequest, v1::DeleteVersionsResponse> DeleteVersions;
Handler<const v1::SetAliasRequest, v1::SetAliasResponse> SetAlias;
Handler<const v1::RollbackAliasRequest, v1::RollbackAliasResponse> RollbackAlias;
Handler<const v1::DeleteAliasRequest, v1::DeleteAliasResponse> DeleteAlias;
Handler<const v1::ListAliasHistoryRequest, v1::ListAliasHistoryResponse> ListAliasHistory;
Handler<const v1::GetExperimentRequest, v1::GetExperimentResponse> GetExperiment;
Handler<const v1::GetDriftRequest, v1::GetDriftResponse> GetDrift;
Handler<const v1::ExportVersionRequest, v1::ExportVersionResponse> ExportVersion;
Handler<const v1::BackupRequest, v1::BackupResponse> Backup;
Handler<const v1::ListModelsRequest, v1::ListModelsResponse> ListModels;
Handler<const v1::GetCallerRequest, v1::GetCallerResponse> GetCaller;
Handler<v1::ImportVersionRequest, v1::ImportVersionResponse> ImportVersion;

Handler<const v1::EnableLogRequest, v1::EnableLogResponse> EnableLog;
Handler<const v1::DisableLogRequest, v1::DisableLogResponse> DisableLog;
Handler<const v1::GetLogRequest, v1::GetLogResponse> GetLog;
Handler<const v1::GetPerformanceRequest, v1::GetPerformanceResponse> GetPerformance;
Handler<const v1::LookUpKeyRequest, v1::LookUpKeyResponse> LookUpKey;
Handler<const v1::EraseKeysRequest, v1::EraseKeysResponse> EraseKeys;
Handler<const v1::SaveLogAsDatasetRequest, v1::SaveLogAsDatasetResponse> SaveLogAsDataset;
Handler<v1::RecordOutcomesRequest, v1::RecordOutcomesResponse> RecordOutcomes;

// Gets the permit and the memory for a call that joins the log of `model`.
absl::Status PrepareToJoin(ApiCall& call, const std::string& model);

// Moves a result into its place in a response.
template <typename Message>
absl::Status Put(absl::StatusOr<Message> result, Message* place) {
  FITD_ASSIGN_OR_RETURN(*place, std::move(result));
  return absl::OkStatus();
}

}  // namespace fitd::api
