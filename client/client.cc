#include "fitd/client.h"

#include <absl/strings/str_cat.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <cstdlib>
#include <random>

#include "client/calls.h"
#include "client/make_error.h"
#include "fitd/v1/job_service.pb.h"
#include "grpc/health/v1/health.pb.h"

namespace fitd::client {
namespace {

// Three of the heartbeats that WatchJob sends for a quiet job.
constexpr absl::Duration kLeastWatchTimeout = absl::Seconds(30);

// The server is silent for as long as a request asks it to wait.
Options AllowingFor(const google::protobuf::Duration& wait, Options options) {
  options.timeout += absl::Seconds(wait.seconds()) + absl::Nanoseconds(wait.nanos());
  return options;
}

template <typename Response, typename Request>
absl::StatusOr<v1::Job> Submit(const Connection& connection, const Options& options,
                               Request& request) {
  if (request.request_id().empty()) {
    std::random_device random;
    for (int word = 0; word < 4; ++word) {
      absl::StrAppend(request.mutable_request_id(), absl::Hex(random(), absl::kZeroPad8));
    }
  }
  return CallFor(&Response::mutable_job, connection, AllowingFor(request.wait(), options),
                 Repeat::kSafe, request);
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

// The job once it has succeeded, or else why it has not.
absl::StatusOr<v1::Job> AwaitSuccess(const Connection& connection, const Options& options,
                                     absl::StatusOr<v1::Job> job, const JobObserver& observer) {
  if (job.ok() && !HasEnded(*job)) {
    job = Watch(connection, options, options.resume_for, job->id(), observer);
  }
  if (!job.ok()) return job.status();
  if (absl::Status error = ErrorOf(*job); !error.ok()) return error;
  return job;
}

template <typename Result>
absl::StatusOr<Result> ResultOf(Result* (v1::Job::*result)(), const Connection& connection,
                                const Options& options, absl::StatusOr<v1::Job> started,
                                const JobObserver& observer) {
  absl::StatusOr<v1::Job> job = AwaitSuccess(connection, options, std::move(started), observer);
  if (!job.ok()) return job.status();
  return std::move(*((*job).*result)());
}

template <typename Request>
Request PredictionRequest(const std::string& model, const PredictOptions& options) {
  auto request = RequestFor<Request>(model);
  for (const v1::Output output : options.outputs) request.add_outputs(output);
  if (options.interval) request.set_interval(*options.interval);
  request.set_routing_key(options.routing_key);
  request.set_on_error(options.on_error);
  request.set_skip_drift(options.skip_drift);
  for (const std::string& column : options.keep_columns) request.add_keep_columns(column);
  return request;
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

PredictOptions PredictOptions::SkippingDrift() const {
  PredictOptions changed = *this;
  changed.skip_drift = true;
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

absl::StatusOr<v1::RetrainResponse> Client::Retrain(const v1::RetrainRequest& request,
                                                    const JobObserver& observer) const {
  absl::StatusOr<v1::RetrainResponse> response = StartRetraining(request);
  if (!response.ok() || !response->has_job()) return response;
  absl::StatusOr<v1::Job> job = AwaitSuccess(*connection_, options_, response->job(), observer);
  if (!job.ok()) return job.status();
  *response->mutable_job() = *std::move(job);
  return response;
}

absl::StatusOr<v1::RetrainResponse> Client::StartRetraining(
    const v1::RetrainRequest& request) const {
  // The server recognizes a repeated request by its version and its rows.
  return CallFor<v1::RetrainResponse>(*connection_, AllowingFor(request.wait(), options_),
                                      Repeat::kSafe, request);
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

}  // namespace fitd::client
