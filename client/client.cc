#include "fitd/client.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "client/backup_folder.h"
#include "client/calls.h"
#include "client/make_error.h"
#include "fitd/v1/job_service.pb.h"
#include "grpc/health/v1/health.pb.h"

namespace fitd::client {
namespace {

// Three of the heartbeats that WatchJob sends for a quiet job.
constexpr absl::Duration kLeastWatchTimeout = absl::Seconds(30);

template <typename Response, typename Request>
absl::StatusOr<v1::Job> Submit(const Connection& connection, Options options, Request& request) {
  if (request.request_id().empty()) {
    std::random_device random;
    for (int word = 0; word < 4; ++word) {
      absl::StrAppend(request.mutable_request_id(), absl::Hex(random(), absl::kZeroPad8));
    }
  }
  options.timeout +=
      absl::Seconds(request.wait().seconds()) + absl::Nanoseconds(request.wait().nanos());
  return CallFor(&Response::mutable_job, connection, options, Repeat::kSafe, request);
}

bool HasEnded(const v1::Job& job) {
  return job.state() == v1::JOB_STATE_SUCCEEDED || job.state() == v1::JOB_STATE_FAILED ||
         job.state() == v1::JOB_STATE_CANCELLED;
}

// Follows a job to its end. `patience` is for reaching the server in the first place.
absl::StatusOr<v1::Job> Watch(const Connection& connection, const Options& options,
                              absl::Duration patience, const std::string& id,
                              const JobObserver& observer) {
  v1::WatchJobRequest request;
  request.set_id(id);
  v1::WatchJobResponse response;
  Backoff backoff(connection, patience);
  const auto receive = [&] {
    backoff = Backoff(connection, options.resume_for);
    if (observer) observer(response.job());
    return absl::OkStatus();
  };
  while (true) {
    absl::Status status = Exchange(connection, std::max(options.timeout, kLeastWatchTimeout),
                                   request, OnlyRequest, response, receive);
    if (HasEnded(response.job())) return std::move(*response.mutable_job());
    if (status.ok() || absl::IsCancelled(status)) {
      status = MakeError(absl::StatusCode::kUnavailable, kUnreachable,
                         "fitd at " + connection.address() + " stopped before the job ended");
    }
    if (!backoff.PauseAfter(status)) return status;
  }
}

template <typename Result>
absl::StatusOr<Result> ResultOf(Result* (v1::Job::*result)(), const Connection& connection,
                                const Options& options, absl::StatusOr<v1::Job> job,
                                const JobObserver& observer) {
  if (job.ok() && !HasEnded(*job)) {
    job = Watch(connection, options, options.resume_for, job->id(), observer);
  }
  if (!job.ok()) return job.status();
  if (absl::Status error = ErrorOf(*job); !error.ok()) return error;
  return std::move(*((*job).*result)());
}

template <typename Request>
Request RequestFor(const std::string& model) {
  Request request;
  request.set_model(model);
  return request;
}

template <typename Request>
Request PredictionRequest(const std::string& model, const PredictOptions& options) {
  auto request = RequestFor<Request>(model);
  for (const v1::Output output : options.outputs) request.add_outputs(output);
  if (options.interval) request.set_interval(*options.interval);
  request.set_routing_key(options.routing_key);
  request.set_on_error(options.on_error);
  for (const std::string& column : options.keep_columns) request.add_keep_columns(column);
  return request;
}

// A change of an alias is never repeated: a second rollback would go further back, and a second
// move could undo somebody else's.
template <typename Response, typename Request>
absl::StatusOr<v1::AliasChange> ChangeAlias(const Connection& connection, const Options& options,
                                            Request request, std::optional<int> if_version) {
  if (if_version) request.set_if_version(*if_version);
  return CallFor(&Response::mutable_change, connection, options, Repeat::kNever, request);
}

}  // namespace

std::string DefaultAddress() {
  const char* address = std::getenv("FITD_SERVER");
  return address != nullptr && *address != '\0' ? address : "127.0.0.1:50051";
}

std::string ReferenceTo(const v1::ModelVersion& version) {
  return absl::StrCat(version.name(), ":", version.version());
}

absl::Status ErrorOf(const v1::Job& job) {
  if (job.state() == v1::JOB_STATE_CANCELLED) {
    return MakeError(absl::StatusCode::kCancelled, kJobCancelled,
                     "job " + job.id() + " was cancelled");
  }
  const v1::Error& error = job.error();
  return MakeError(static_cast<absl::StatusCode>(error.code()), error.reason(), error.message());
}

PredictOptions PredictOptions::WithInterval(double level) const {
  PredictOptions changed = *this;
  changed.interval = level;
  return changed;
}

PredictOptions PredictOptions::WithKeptColumns(std::vector<std::string> columns) const {
  PredictOptions changed = *this;
  changed.keep_columns = std::move(columns);
  return changed;
}

PredictOptions PredictOptions::ContinuingOnError() const {
  PredictOptions changed = *this;
  changed.on_error = v1::ON_ERROR_CONTINUE;
  return changed;
}

PredictOptions PredictOptions::WithRoutingKey(std::string key) const {
  PredictOptions changed = *this;
  changed.routing_key = std::move(key);
  return changed;
}

PredictionStream::PredictionStream(std::unique_ptr<Stream> stream) : stream_(std::move(stream)) {}
PredictionStream::PredictionStream(PredictionStream&&) noexcept = default;
PredictionStream& PredictionStream::operator=(PredictionStream&&) noexcept = default;
PredictionStream::~PredictionStream() = default;

absl::StatusOr<Predictions> PredictionStream::Predict(const std::string& model, v1::Data data,
                                                      const PredictOptions& options) {
  if (!data.dataset().empty()) {
    return MakeError(absl::StatusCode::kInvalidArgument, "INVALID_REQUEST",
                     "predictions for a dataset come in batches; use PredictDataset");
  }
  auto request = PredictionRequest<v1::PredictStreamRequest>(model, options);
  *request.mutable_data() = std::move(data);
  v1::PredictStreamResponse response;
  for (bool sent = false;;) {
    if (!sent && stream_->writable()) {
      stream_->Write(request, /*last=*/false);
      sent = true;
    }
    const Stream::Event event = stream_->Wait(response);
    if (event == Stream::Event::kResponse) return Predictions(std::move(*response.mutable_batch()));
    if (event != Stream::Event::kEnded) continue;
    return stream_->status().ok() ? MakeError(absl::StatusCode::kUnavailable, kUnreachable,
                                              "the server ended the stream")
                                  : stream_->status();
  }
}

Client::Client(const std::string& address, const Options& options)
    : connection_(std::make_shared<Connection>(address, options.credentials)), options_(options) {}

const std::string& Client::address() const { return connection_->address(); }

Client Client::WithTimeout(absl::Duration timeout) const {
  Client client = *this;
  client.options_.timeout = timeout;
  return client;
}

absl::Status Client::Health() const {
  namespace health = grpc::health::v1;
  health::HealthCheckResponse response;
  absl::Status status =
      Call(*connection_, options_, Repeat::kSafe, health::HealthCheckRequest(), response);
  if (!status.ok() || response.status() == health::HealthCheckResponse::SERVING) return status;
  return MakeError(absl::StatusCode::kUnavailable, "SHUTTING_DOWN",
                   "fitd at " + address() + " is not ready for calls");
}

absl::StatusOr<v1::ModelVersion> Client::Train(const std::string& model, v1::Data data,
                                               v1::Spec spec) const {
  auto request = RequestFor<v1::TrainRequest>(model);
  *request.mutable_data() = std::move(data);
  *request.mutable_spec() = std::move(spec);
  return Train(std::move(request));
}

absl::StatusOr<v1::ModelVersion> Client::Train(v1::TrainRequest request,
                                               const JobObserver& observer) const {
  return ResultOf(&v1::Job::mutable_model_version, *connection_, options_,
                  StartJob(std::move(request)), observer);
}

absl::StatusOr<v1::CrossValidation> Client::CrossValidate(v1::Data data, v1::Spec spec) const {
  v1::CrossValidateRequest request;
  *request.mutable_data() = std::move(data);
  *request.mutable_spec() = std::move(spec);
  return CrossValidate(std::move(request));
}

absl::StatusOr<v1::CrossValidation> Client::CrossValidate(v1::CrossValidateRequest request,
                                                          const JobObserver& observer) const {
  return ResultOf(&v1::Job::mutable_cross_validation, *connection_, options_,
                  StartJob(std::move(request)), observer);
}

absl::StatusOr<v1::Job> Client::StartJob(v1::TrainRequest request) const {
  return Submit<v1::TrainResponse>(*connection_, options_, request);
}

absl::StatusOr<v1::Job> Client::StartJob(v1::CrossValidateRequest request) const {
  return Submit<v1::CrossValidateResponse>(*connection_, options_, request);
}

absl::StatusOr<std::vector<v1::Learner>> Client::ListLearners(const std::string& name) const {
  v1::ListLearnersRequest request;
  request.set_name(name);
  return ListAll(&v1::ListLearnersResponse::mutable_learners, *connection_, options_, request);
}

absl::StatusOr<Predictions> Client::Predict(const std::string& model, v1::Data data,
                                            const PredictOptions& options) const {
  auto request = PredictionRequest<v1::PredictRequest>(model, options);
  *request.mutable_data() = std::move(data);
  v1::PredictResponse response;
  const absl::Status status = Call(*connection_, options_, Repeat::kSafe, request, response);
  if (!status.ok()) return status;
  return Predictions(std::move(response));
}

absl::Status Client::PredictDataset(const std::string& model, const std::string& dataset,
                                    const PredictionSink& sink,
                                    const PredictOptions& options) const {
  auto request = PredictionRequest<v1::PredictStreamRequest>(model, options);
  *request.mutable_data() = DatasetData(dataset);
  v1::PredictStreamResponse response;
  AwaitServer(*connection_, options_);
  return Exchange(*connection_, options_.timeout, request, OnlyRequest, response,
                  [&] { return sink(Predictions(std::move(*response.mutable_batch()))); });
}

absl::Status Client::PredictFile(const std::string& model, Source file, const PredictionSink& sink,
                                 const PredictOptions& options, const v1::ReadOptions& read) const {
  auto request = PredictionRequest<v1::PredictStreamRequest>(model, options);
  *request.mutable_chunk()->mutable_options() = read;
  v1::PredictStreamResponse response;
  return SendFile(*connection_, options_, request, file, response,
                  [&] { return sink(Predictions(std::move(*response.mutable_batch()))); });
}

PredictionStream Client::OpenPredictionStream() const {
  AwaitServer(*connection_, options_);
  return PredictionStream(std::make_unique<Stream>(
      *connection_, *v1::PredictStreamRequest::descriptor(), options_.timeout));
}

absl::StatusOr<v1::Evaluation> Client::Evaluate(const std::string& model, v1::Data data,
                                                const v1::DecisionOptions& decision,
                                                const v1::InspectionOptions& inspection) const {
  auto request = RequestFor<v1::EvaluateRequest>(model);
  *request.mutable_inspection() = inspection;
  *request.mutable_data() = std::move(data);
  *request.mutable_decision() = decision;
  return CallFor(&v1::EvaluateResponse::mutable_evaluation, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<v1::Evaluation> Client::EvaluateFile(const std::string& model, Source file,
                                                    const v1::DecisionOptions& decision,
                                                    const v1::ReadOptions& read,
                                                    const v1::InspectionOptions& inspection) const {
  auto request = RequestFor<v1::EvaluateStreamRequest>(model);
  *request.mutable_inspection() = inspection;
  *request.mutable_decision() = decision;
  *request.mutable_chunk()->mutable_options() = read;
  v1::EvaluateStreamResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_evaluation());
}

absl::StatusOr<v1::Dataset> Client::UploadDataset(const std::string& name, Source file,
                                                  const UploadOptions& options) const {
  v1::UploadDatasetRequest request;
  request.set_name(name);
  request.set_replace(options.replace);
  *request.mutable_chunk()->mutable_options() = options.read;
  v1::UploadDatasetResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_dataset());
}

absl::StatusOr<v1::Dataset> Client::GetDataset(const std::string& name) const {
  v1::GetDatasetRequest request;
  request.set_name(name);
  return CallFor(&v1::GetDatasetResponse::mutable_dataset, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<std::vector<v1::Dataset>> Client::ListDatasets() const {
  return ListAll(&v1::ListDatasetsResponse::mutable_datasets, *connection_, options_,
                 v1::ListDatasetsRequest());
}

absl::Status Client::DeleteDataset(const std::string& name) const {
  v1::DeleteDatasetRequest request;
  request.set_name(name);
  v1::DeleteDatasetResponse response;
  return Call(*connection_, options_, Repeat::kNever, request, response);
}

absl::StatusOr<v1::Job> Client::GetJob(const std::string& id) const {
  v1::GetJobRequest request;
  request.set_id(id);
  return CallFor(&v1::GetJobResponse::mutable_job, *connection_, options_, Repeat::kSafe, request);
}

absl::StatusOr<std::vector<v1::Job>> Client::ListJobs(std::optional<size_t> limit) const {
  return ListAll(&v1::ListJobsResponse::mutable_jobs, *connection_, options_, v1::ListJobsRequest(),
                 limit.value_or(SIZE_MAX));
}

absl::StatusOr<v1::Job> Client::WatchJob(const std::string& id, const JobObserver& observer) const {
  return Watch(*connection_, options_, options_.retry_for, id, observer);
}

absl::StatusOr<v1::Job> Client::CancelJob(const std::string& id) const {
  v1::CancelJobRequest request;
  request.set_id(id);
  return CallFor(&v1::CancelJobResponse::mutable_job, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::Status Client::DeleteJob(const std::string& id) const {
  v1::DeleteJobRequest request;
  request.set_id(id);
  v1::DeleteJobResponse response;
  return Call(*connection_, options_, Repeat::kNever, request, response);
}

absl::StatusOr<v1::ModelVersion> Client::GetVersion(const std::string& model) const {
  return CallFor(&v1::GetVersionResponse::mutable_model_version, *connection_, options_,
                 Repeat::kSafe, RequestFor<v1::GetVersionRequest>(model));
}

absl::StatusOr<std::vector<v1::ModelVersion>> Client::ListVersions(const std::string& model) const {
  return ListAll(&v1::ListVersionsResponse::mutable_model_versions, *connection_, options_,
                 RequestFor<v1::ListVersionsRequest>(model));
}

absl::StatusOr<std::vector<int>> Client::DeleteVersions(const std::string& model,
                                                        bool all_versions) const {
  auto request = RequestFor<v1::DeleteVersionsRequest>(model);
  request.set_all_versions(all_versions);
  v1::DeleteVersionsResponse response;
  const absl::Status status = Call(*connection_, options_, Repeat::kNever, request, response);
  if (!status.ok()) return status;
  return std::vector<int>(response.versions().begin(), response.versions().end());
}

absl::StatusOr<std::string> Client::ExportVersion(const std::string& model,
                                                  v1::ModelFormat format) const {
  auto request = RequestFor<v1::ExportVersionRequest>(model);
  request.set_format(format);
  Backoff backoff(*connection_, options_.retry_for, absl::Now() + options_.timeout);
  while (true) {
    std::string file;
    v1::ExportVersionResponse response;
    const absl::Status status =
        Exchange(*connection_, options_.timeout, request, OnlyRequest, response, [&] {
          file += response.content();
          return absl::OkStatus();
        });
    // An older server ignores the format.
    if (status.ok() && format == v1::MODEL_FORMAT_ONNX && file.starts_with("\211FITD"))
      return absl::UnimplementedError("this server cannot export to ONNX; upgrade it");
    if (status.ok()) return file;
    if (!backoff.PauseAfter(status)) return status;
  }
}

absl::StatusOr<v1::ModelVersion> Client::ImportVersion(const std::string& model, Source file,
                                                       const std::string& target) const {
  return ImportModel(model, std::move(file), {.target = target});
}

absl::StatusOr<v1::ModelVersion> Client::ImportModel(const std::string& model, Source file,
                                                     const ImportOptions& options) const {
  auto request = RequestFor<v1::ImportVersionRequest>(model);
  request.set_target(options.target);
  request.mutable_labels()->Assign(options.labels.begin(), options.labels.end());
  if (options.missing) request.set_missing(*options.missing);
  request.set_sparse(options.sparse);
  if (options.rounds) request.set_rounds(*options.rounds);
  v1::ImportVersionResponse response;
  const absl::Status status = SendFile(*connection_, options_, request, file, response);
  if (!status.ok()) return status;
  return std::move(*response.mutable_model_version());
}

absl::StatusOr<v1::Drift> Client::GetDrift(const std::string& model,
                                           std::optional<int> hours) const {
  auto request = RequestFor<v1::GetDriftRequest>(model);
  if (hours) request.set_hours(*hours);
  return CallFor(&v1::GetDriftResponse::mutable_drift, *connection_, options_, Repeat::kSafe,
                 request);
}

absl::StatusOr<BackupSummary> Client::Backup(const std::string& folder) const {
  BackupFolder backup(folder);
  if (absl::Status status = backup.Open(); !status.ok()) return status;
  AwaitServer(*connection_, options_);
  v1::BackupResponse piece;
  const absl::Status status = Exchange(*connection_, options_.timeout, v1::BackupRequest(),
                                       OnlyRequest, piece, [&] { return backup.Take(piece); });
  return status.ok() ? backup.Finish() : status;
}

absl::StatusOr<v1::AliasChange> Client::SetAlias(const std::string& model, const std::string& alias,
                                                 std::optional<int> if_version) const {
  auto request = RequestFor<v1::SetAliasRequest>(model);
  request.set_alias(alias);
  return ChangeAlias<v1::SetAliasResponse>(*connection_, options_, request, if_version);
}

absl::StatusOr<v1::AliasChange> Client::SetAlias(const v1::SetAliasRequest& request) const {
  return CallFor(&v1::SetAliasResponse::mutable_change, *connection_, options_, Repeat::kNever,
                 request);
}

absl::StatusOr<v1::ExperimentReport> Client::GetExperiment(const std::string& model) const {
  return CallFor(&v1::GetExperimentResponse::mutable_report, *connection_, options_, Repeat::kSafe,
                 RequestFor<v1::GetExperimentRequest>(model));
}

absl::StatusOr<v1::AliasChange> Client::RollbackAlias(const std::string& model,
                                                      std::optional<int> if_version) const {
  return ChangeAlias<v1::RollbackAliasResponse>(
      *connection_, options_, RequestFor<v1::RollbackAliasRequest>(model), if_version);
}

absl::StatusOr<v1::AliasChange> Client::DeleteAlias(const std::string& model,
                                                    std::optional<int> if_version) const {
  return ChangeAlias<v1::DeleteAliasResponse>(
      *connection_, options_, RequestFor<v1::DeleteAliasRequest>(model), if_version);
}

absl::StatusOr<std::vector<v1::AliasChange>> Client::ListAliasHistory(
    const std::string& model) const {
  return ListAll(&v1::ListAliasHistoryResponse::mutable_changes, *connection_, options_,
                 RequestFor<v1::ListAliasHistoryRequest>(model));
}

}  // namespace fitd::client
