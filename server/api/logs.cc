#include "engine/monitoring/logs/performance.h"
#include "engine/table/readers/file_reader.h"
#include "engine/wire/messages.h"
#include "server/api/handlers.h"

namespace fitd::api {
namespace {

absl::Status AddFile(ApiCall& call, v1::RecordOutcomesRequest& request, OutcomeUpload& upload,
                     std::vector<Warning>& warnings) {
  FITD_ASSIGN_OR_RETURN(const ReadOptions options, ToReadOptions(request.chunk().options()));
  FileStream file(options, upload.fields());
  FITD_RETURN_IF_ERROR(call.ReadChunks(request, [&](const v1::RecordOutcomesRequest& piece) {
    FITD_RETURN_IF_ERROR(
        call.CountUpload(piece.chunk().content().size(), call.backend().options.max_upload_mb));
    return call.InTurn([&] {
      return file.Add(piece.chunk().content(), piece.chunk().last(),
                      [&](const Table& table, bool /*last*/) { return upload.Add(table); });
    });
  }));
  warnings = file.warnings();
  return absl::OkStatus();
}

absl::Status AddData(ApiCall& call, v1::RecordOutcomesRequest& request, OutcomeUpload& upload,
                     std::vector<Warning>& warnings) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.data()));
  FITD_RETURN_IF_ERROR(call.InTurn([&] {
    FITD_ASSIGN_OR_RETURN(const Table table,
                          RequestData(call.registry().datasets, request.data())
                              .Read(upload.fields(), RowPolicy::kSkipEmpty, warnings));
    return upload.Add(table);
  }));
  // Over HTTP, the empty body follows as a last chunk.
  FITD_ASSIGN_OR_RETURN(const bool has_more, call.Read(request));
  if (!has_more || (request.chunk().last() && request.chunk().content().empty()))
    return absl::OkStatus();
  return Error(reason::kInvalidRequest,
               "a call takes one message with rows, or the chunks of one file");
}

}  // namespace

absl::Status PrepareToJoin(ApiCall& call, const std::string& model) {
  constexpr size_t kBytesPerOutcome = 100;
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(model));
  FITD_ASSIGN_OR_RETURN(const v1::PredictionLog log, call.backend().logs.Get(reference.name));
  return call.Reserve(std::min(
      {log.outcomes() * kBytesPerOutcome, kMaxScoringBytes, call.backend().memory.bytes()}));
}

absl::Status EnableLog(ApiCall& call, const v1::EnableLogRequest& request,
                       v1::EnableLogResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.backend().logs.Enable(request), response.mutable_log());
}

absl::Status DisableLog(ApiCall& call, const v1::DisableLogRequest& request,
                        v1::DisableLogResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.backend().logs.Disable(request), response.mutable_log());
}

absl::Status GetLog(ApiCall& call, const v1::GetLogRequest& request, v1::GetLogResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  return Put(call.backend().logs.Get(request.model()), response.mutable_log());
}

absl::Status RecordOutcomes(ApiCall& call, v1::RecordOutcomesRequest& request,
                            v1::RecordOutcomesResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_ASSIGN_OR_RETURN(OutcomeUpload upload, call.backend().logs.StartOutcomes(request.model()));
  std::vector<Warning> warnings;
  FITD_RETURN_IF_ERROR((request.has_data() ? AddData : AddFile)(call, request, upload, warnings));
  return Put(call.InTurn([&] { return upload.Finish(warnings, call.deadline()); }), &response);
}

absl::Status GetPerformance(ApiCall& call, const v1::GetPerformanceRequest& request,
                            v1::GetPerformanceResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(PrepareToJoin(call, request.model()));
  return Put(call.InTurn([&] { return call.backend().logs.Performance(request, call.deadline()); }),
             response.mutable_performance());
}

absl::Status LookUpKey(ApiCall& call, const v1::LookUpKeyRequest& request,
                       v1::LookUpKeyResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  return Put(call.InTurn([&] { return call.backend().logs.LookUp(request, call.deadline()); }),
             &response);
}

absl::Status EraseKeys(ApiCall& call, const v1::EraseKeysRequest& request,
                       v1::EraseKeysResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.AcquirePermit());
  const auto erase = [&] {
    return call.backend().logs.Erase(request, call.prefix(), call.deadline());
  };
  return Put(call.InTurn(erase), &response);
}

absl::Status SaveLogAsDataset(ApiCall& call, const v1::SaveLogAsDatasetRequest& request,
                              v1::SaveLogAsDatasetResponse& response) {
  FITD_RETURN_IF_ERROR(call.Authorize(request.model()));
  FITD_RETURN_IF_ERROR(call.Authorize(request.dataset()));
  FITD_RETURN_IF_ERROR(PrepareToJoin(call, request.model()));
  const auto save = [&] { return call.backend().logs.SaveAsDataset(request, call.deadline()); };
  FITD_RETURN_IF_ERROR(Put(call.InTurn(save), response.mutable_dataset()));
  call.set_result(ReferenceTo(response.dataset()));
  return absl::OkStatus();
}

}  // namespace fitd::api
