// The C++ client of fitd. docs/client.md is its manual; proto/fitd/v1/ describes the messages.
#pragma once

#include <absl/status/statusor.h>
#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "fitd/data.h"
#include "fitd/errors.h"
#include "fitd/files.h"
#include "fitd/options.h"
#include "fitd/v1/dataset_service.pb.h"
#include "fitd/v1/log_service.pb.h"
#include "fitd/v1/model_service.pb.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd::client {

class Connection;
class Stream;

struct UploadOptions {
  v1::ReadOptions read;
  // Replace an existing dataset of this name, with all its versions, instead of failing.
  bool replace = false;
  // Or make the file that dataset's next version, and keep the earlier ones.
  bool new_version = false;
};

// What a LightGBM or XGBoost file does not record. ImportVersionRequest documents each.
struct ImportOptions {
  std::string target;
  std::vector<std::string> labels;
  std::optional<double> missing;
  bool sparse = false;
  std::optional<uint32_t> rounds;
  std::string reference;
};

struct PruneOptions {
  // How many of the newest versions to keep; at least 1.
  uint32_t keep = 0;
  // Delete nothing, and only say what would be deleted.
  bool dry_run = false;
};

// GetPerformanceRequest documents each.
struct PerformanceOptions {
  std::optional<double> days;
  std::optional<uint32_t> period_hours;
};

struct BackupSummary {
  int64_t files = 0;
  int64_t bytes = 0;
  std::vector<v1::Warning> warnings;  // One for each model or dataset file that is left out.
};

// Told of each change of a job, on the calling thread.
using JobObserver = std::function<void(const v1::Job&)>;
// Given each batch of predictions in order, on the calling thread. An error stops the call.
using PredictionSink = std::function<absl::Status(const Predictions&)>;
using Outputs = std::vector<v1::Output>;

// What Predict returns; by default the prediction alone. A list of outputs converts to it.
//   PredictOptions({v1::OUTPUT_PREDICTION, v1::OUTPUT_EXPLANATION}).WithInterval(0.9)
struct PredictOptions {
  PredictOptions() = default;
  PredictOptions(std::initializer_list<v1::Output> chosen) : outputs(chosen) {}
  // NOLINTNEXTLINE(google-explicit-constructor)
  PredictOptions(Outputs chosen) : outputs(std::move(chosen)) {}

  PredictOptions WithInterval(double level) const;
  PredictOptions WithKeptColumns(std::vector<std::string> columns) const;
  PredictOptions WithRoutingKey(std::string key) const;
  // Malformed rows keep their place, and the column "error" says what is wrong with them.
  PredictOptions ContinuingOnError() const;
  // The rows stay out of the drift counts, so that batch scoring cannot hide drift in online calls.
  PredictOptions SkippingDrift() const;

  Outputs outputs;
  std::optional<double> interval;
  std::string routing_key;
  std::vector<std::string> keep_columns;
  v1::OnError on_error = v1::ON_ERROR_UNSPECIFIED;
  bool skip_drift = false;
};

// FITD_SERVER, or else 127.0.0.1:50051.
std::string DefaultAddress();

// The `model` that means exactly this version, as in "churn:3".
std::string ReferenceTo(const v1::ModelVersion& version);

// The name that means exactly this version of a dataset, as in "sales:2".
std::string ReferenceTo(const v1::Dataset& dataset);

// Why `job` failed or was cancelled; OK for any other job.
absl::Status ErrorOf(const v1::Job& job);

// Many predictions over one call, which costs less than a call for each. For one thread at a time.
// After an error the stream is over, and gives that error again.
class PredictionStream {
 public:
  PredictionStream(PredictionStream&&) noexcept;
  PredictionStream& operator=(PredictionStream&&) noexcept;
  ~PredictionStream();

  absl::StatusOr<Predictions> Predict(const std::string& model, v1::Data data,
                                      const PredictOptions& options = {});

 private:
  friend class Client;
  explicit PredictionStream(std::unique_ptr<Stream> stream);

  std::unique_ptr<Stream> stream_;
};

// Connects on first use, and again when it must. Copies share the connection, and any number of
// threads may use one at once. A `model` is "churn" (the newest), "churn:3" or "churn@prod".
class Client {
 public:
  explicit Client(const std::string& address = DefaultAddress(), const Options& options = {});

  const std::string& address() const;
  // The same connection with another timeout: client.WithTimeout(absl::Seconds(1)).Predict(...).
  Client WithTimeout(absl::Duration timeout) const;

  // OK if the server is ready for calls.
  absl::Status Health() const;
  // Who the server takes this client to be, and what it may do.
  absl::StatusOr<v1::GetCallerResponse> GetCaller() const;

  // Training. These wait for the job, and return its failure as their own.
  absl::StatusOr<v1::ModelVersion> Train(const std::string& model, v1::Data data,
                                         v1::Spec spec) const;
  absl::StatusOr<v1::ModelVersion> Train(v1::TrainRequest request,
                                         const JobObserver& observer = {}) const;
  absl::StatusOr<v1::CrossValidation> CrossValidate(v1::Data data, v1::Spec spec) const;
  absl::StatusOr<v1::CrossValidation> CrossValidate(v1::CrossValidateRequest request,
                                                    const JobObserver& observer = {}) const;
  // These return the job as it stands after the request's `wait`. A request without a `request_id`
  // is given one, so that a retry never starts a second job.
  absl::StatusOr<v1::Job> StartJob(v1::TrainRequest request) const;
  absl::StatusOr<v1::Job> StartJob(v1::CrossValidateRequest request) const;
  // Repeats a version's spec on other rows. Like Train(), it waits for the job, if one is needed,
  // and returns its failure. A refused promotion is no failure: see the job's `retraining`.
  absl::StatusOr<v1::RetrainResponse> Retrain(const v1::RetrainRequest& request,
                                              const JobObserver& observer = {}) const;
  // The same, but it waits only as long as the request's `wait`.
  absl::StatusOr<v1::RetrainResponse> StartRetraining(const v1::RetrainRequest& request) const;
  // All learners, or the one of that name.
  absl::StatusOr<std::vector<v1::Learner>> ListLearners(const std::string& name = "") const;

  // Prediction.
  absl::StatusOr<Predictions> Predict(const std::string& model, v1::Data data,
                                      const PredictOptions& options = {}) const;
  // For a dataset or a file of any size. One version predicts all of it.
  absl::Status PredictDataset(const std::string& model, const std::string& dataset,
                              const PredictionSink& sink, const PredictOptions& options = {}) const;
  absl::Status PredictFile(const std::string& model, Source file, const PredictionSink& sink,
                           const PredictOptions& options = {},
                           const v1::ReadOptions& read = {}) const;
  PredictionStream OpenPredictionStream() const;

  // Evaluation.
  absl::StatusOr<v1::Evaluation> Evaluate(const std::string& model, v1::Data data,
                                          const v1::DecisionOptions& decision = {},
                                          const v1::InspectionOptions& inspection = {}) const;
  absl::StatusOr<v1::Evaluation> EvaluateFile(const std::string& model, Source file,
                                              const v1::DecisionOptions& decision = {},
                                              const v1::ReadOptions& read = {},
                                              const v1::InspectionOptions& inspection = {}) const;

  // Datasets. With no name, an upload is temporary, and goes when the job that is given it ends.
  absl::StatusOr<v1::Dataset> UploadDataset(const std::string& name, Source file,
                                            const UploadOptions& options = {}) const;
  // Returns the dataset's newest version, which has its earlier rows and then the file's.
  absl::StatusOr<v1::Dataset> AppendDataset(const std::string& name, Source file,
                                            const v1::ReadOptions& read = {}) const;
  // "sales" is the newest version, and "sales:1" the first.
  absl::StatusOr<v1::Dataset> GetDataset(const std::string& name) const;
  // The newest version of each.
  absl::StatusOr<std::vector<v1::Dataset>> ListDatasets() const;
  absl::StatusOr<std::vector<v1::Dataset>> ListDatasetVersions(const std::string& name) const;
  absl::StatusOr<v1::Pruning> PruneDataset(const std::string& name,
                                           const PruneOptions& options) const;
  absl::Status DeleteDataset(const std::string& name) const;

  // Jobs. One that failed is a result here, not an error: see ErrorOf().
  absl::StatusOr<v1::Job> GetJob(const std::string& id) const;
  // The newest first; all of them unless there is a `limit`.
  absl::StatusOr<std::vector<v1::Job>> ListJobs(std::optional<size_t> limit = {}) const;
  // Returns the job once it has ended.
  absl::StatusOr<v1::Job> WatchJob(const std::string& id, const JobObserver& observer = {}) const;
  absl::StatusOr<v1::Job> CancelJob(const std::string& id) const;
  // Only one that has ended.
  absl::Status DeleteJob(const std::string& id) const;

  // Versions.
  absl::StatusOr<v1::ModelVersion> GetVersion(const std::string& model) const;
  // In brief; those of every model, or of the one of that name.
  absl::StatusOr<std::vector<v1::ModelVersion>> ListVersions(const std::string& model = "") const;
  // In brief; those that pass the request's filters, in its order.
  absl::StatusOr<std::vector<v1::ModelVersion>> FindVersions(v1::ListVersionsRequest request) const;
  // Every model, or the one of that name, with what its aliases serve and how well that goes.
  absl::StatusOr<std::vector<v1::ModelOverview>> ListModels(const std::string& name = "") const;
  absl::StatusOr<v1::ModelVersion> TagVersion(const v1::TagVersionRequest& request) const;
  absl::StatusOr<v1::CompareVersionsResponse> CompareVersions(
      const std::vector<std::string>& models) const;
  // Spares the versions that an alias points at, is trying, or would roll back to next.
  absl::StatusOr<v1::Pruning> PruneVersions(const std::string& name,
                                            const PruneOptions& options) const;
  // Deletes "churn:3", or with `all_versions` all of "churn". Returns the numbers that are gone.
  absl::StatusOr<std::vector<int>> DeleteVersions(const std::string& model,
                                                  bool all_versions = false) const;
  // The bytes of the model file or of an ONNX file, which SaveFile() can keep.
  absl::StatusOr<std::string> ExportVersion(const std::string& model,
                                            v1::ModelFormat format = v1::MODEL_FORMAT_FITD) const;
  // From such a file, or from LightGBM's text or XGBoost's JSON or UBJSON, which need the name of
  // their `target`.
  absl::StatusOr<v1::ModelVersion> ImportVersion(const std::string& model, Source file,
                                                 const std::string& target = "") const;
  // The same, with all that such a file may lack.
  absl::StatusOr<v1::ModelVersion> ImportModel(const std::string& model, Source file,
                                               const ImportOptions& options) const;
  // Over the present hour and `hours` before it; by default 24.
  absl::StatusOr<v1::Drift> GetDrift(const std::string& model, std::optional<int> hours = {}) const;

  // Prediction logs. All versions of a model share one, so these take its name.
  absl::StatusOr<v1::PredictionLog> EnableLog(const std::string& name,
                                              const v1::LogSettings& settings) const;
  absl::StatusOr<v1::PredictionLog> DisableLog(const std::string& name,
                                               bool delete_rows = false) const;
  absl::StatusOr<v1::PredictionLog> GetLog(const std::string& name) const;
  // Each row has the log's key and the model's targets.
  absl::StatusOr<v1::RecordOutcomesResponse> RecordOutcomes(const std::string& name,
                                                            v1::Data data) const;
  absl::StatusOr<v1::RecordOutcomesResponse> RecordOutcomesFile(
      const std::string& name, Source file, const v1::ReadOptions& read = {}) const;
  // The live scores of every version of "churn", or of "churn:3" or "churn@prod" alone.
  absl::StatusOr<v1::Performance> GetPerformance(const std::string& model,
                                                 const PerformanceOptions& options = {}) const;
  // The oldest first.
  absl::StatusOr<std::vector<v1::LogRecord>> LookUpKey(const std::string& name,
                                                       const std::string& key) const;
  absl::StatusOr<v1::EraseKeysResponse> EraseKeys(const std::string& name,
                                                  const std::vector<std::string>& keys) const;
  absl::StatusOr<v1::Dataset> SaveLogAsDataset(const v1::SaveLogAsDatasetRequest& request) const;

  // Saves all that the server holds as the new folder `folder`, whole or not at all. A fitd that
  // is given it as --data-dir resumes from that moment.
  absl::StatusOr<BackupSummary> Backup(const std::string& folder) const;

  // Aliases. With `if_version`, one changes only if it points there now; 0 is nowhere.
  absl::StatusOr<v1::AliasChange> SetAlias(const std::string& model, const std::string& alias,
                                           std::optional<int> if_version = {}) const;
  // With a gate, a canary or a shadow, or as a dry run.
  absl::StatusOr<v1::AliasChange> SetAlias(const v1::SetAliasRequest& request) const;
  // These three take "churn@prod".
  absl::StatusOr<v1::ExperimentReport> GetExperiment(const std::string& model) const;
  absl::StatusOr<v1::AliasChange> RollbackAlias(const std::string& model,
                                                std::optional<int> if_version = {}) const;
  absl::StatusOr<v1::AliasChange> DeleteAlias(const std::string& model,
                                              std::optional<int> if_version = {}) const;
  // Also as a dry run.
  absl::StatusOr<v1::AliasChange> RollbackAlias(const v1::RollbackAliasRequest& request) const;
  // The newest first; for "churn" or "churn@prod".
  absl::StatusOr<std::vector<v1::AliasChange>> ListAliasHistory(const std::string& model) const;

 private:
  std::shared_ptr<const Connection> connection_;
  Options options_;
};

}  // namespace fitd::client
