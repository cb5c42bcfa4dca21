#include "engine/registry/traffic.h"

#include <algorithm>
#include <ctime>

#include "engine/base/ticker.h"
#include "engine/pipeline/drift.h"
#include "engine/registry/shadow.h"

namespace fitd {
namespace {

constexpr auto kSaveInterval = std::chrono::seconds(5);
constexpr int32_t kDefaultHours = 24;
constexpr int32_t kKeptHours = 7 * 24;

int64_t PresentHour() { return std::time(nullptr) / 3600; }

void AddStored(const SqlCell& stored, std::vector<double>& sums) {
  std::vector<double> own(stored.text.size() / sizeof(double));
  std::copy_n(stored.text.data(), own.size() * sizeof(double), reinterpret_cast<char*>(own.data()));
  sums.resize(std::max(sums.size(), own.size()));
  std::ranges::transform(own, sums, sums.begin(), std::plus());
}

absl::StatusOr<std::vector<double>> SumsSince(Transaction& transaction, const Reference& version,
                                              int64_t experiment, int64_t hour) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          "SELECT sums FROM tallies WHERE name = ?1 AND version = ?2 AND experiment = ?3 AND "
          "hour >= ?4",
          {version.name, version.version, experiment, hour}));
  std::vector<double> sums;
  for (const SqlRow& row : rows) AddStored(row[0], sums);
  return sums;
}

absl::Status AddToCatalog(Transaction& transaction, const Reference& version, int64_t experiment,
                          std::vector<double> sums) {
  const int64_t hour = experiment == Tallies::kDrift ? PresentHour() : 0;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows earlier,
      transaction.Query(
          "DELETE FROM tallies WHERE name = ?1 AND version = ?2 AND experiment = ?3 AND "
          "(hour = ?4 OR hour < ?5) RETURNING sums, hour",
          {version.name, version.version, experiment, hour, hour - kKeptHours}));
  for (const SqlRow& row : earlier) {
    if (row[1].integer == hour) AddStored(row[0], sums);
  }
  // The version may have been deleted.
  return transaction.Run(
      "INSERT INTO tallies SELECT name, version, ?3, ?4, ?5 FROM versions WHERE name = ?1 AND "
      "version = ?2",
      {version.name, version.version, experiment, hour,
       SqlBytes{{reinterpret_cast<const char*>(sums.data()), sums.size() * sizeof(double)}}});
}

absl::StatusOr<v1::Drift> Judge(Catalog& catalog, const LoadedModel& model, int32_t hours) {
  FITD_ASSIGN_OR_RETURN(std::vector<double> sums, catalog.Read([&](Transaction& transaction) {
    return SumsSince(transaction, *Reference::Parse(model.name), Tallies::kDrift,
                     PresentHour() - hours);
  }));
  v1::Drift drift = model.pipeline.drift->Judge(model.pipeline.inputs, std::move(sums));
  drift.set_model(model.name);
  return drift;
}

v1::ExperimentSide SideOf(const StoredVersion& version, std::span<const double> sums) {
  v1::ExperimentSide side;
  side.set_model(VersionName(version.name, version.version));
  side.set_calls(static_cast<uint64_t>(sums[kPresentCalls]));
  side.set_errors(static_cast<uint64_t>(sums[kPresentErrors]));
  side.set_mean_seconds(sums[kPresentSeconds] / std::max(sums[kPresentCalls], 1.0));
  return side;
}

}  // namespace

Traffic::Traffic(Catalog& catalog, ModelCache& cache)
    : catalog_(catalog), cache_(cache), thread_(Every(kSaveInterval, [this] { SaveAll(); })) {}

Traffic::~Traffic() {
  thread_ = {};
  SaveAll();
}

absl::Status Traffic::Save(const LoadedModel& model) {
  const std::lock_guard lock(saving_);
  const std::map<int64_t, std::vector<double>> taken = model.tallies.Take();
  if (taken.empty()) return absl::OkStatus();
  absl::Status saved = catalog_.Transact([&](Transaction& transaction) {
    for (const auto& [experiment, sums] : taken) {
      FITD_RETURN_IF_ERROR(
          AddToCatalog(transaction, *Reference::Parse(model.name), experiment, sums));
    }
    return absl::OkStatus();
  });
  if (!saved.ok()) {
    for (const auto& [experiment, sums] : taken) model.tallies.PutBack(experiment, sums);
    return saved;
  }
  if (!taken.contains(Tallies::kDrift)) return absl::OkStatus();
  FITD_ASSIGN_OR_RETURN(v1::Drift drift, Judge(catalog_, model, kDefaultHours));
  // The metrics need no bins, which are most of its size.
  for (v1::ColumnDrift& column : *drift.mutable_columns())
    column.mutable_bins()->DeleteSubrange(0, column.bins_size());
  model.tallies.set_verdict(std::move(drift));
  return absl::OkStatus();
}

void Traffic::SaveAll() {
  const std::vector<ModelHandle> models = cache_.contents().models;
  for (const ModelHandle& model : models) {
    if (!Save(*model).ok()) return;
  }
}

absl::StatusOr<v1::Drift> Traffic::Drift(const std::string& reference,
                                         std::optional<int32_t> hours) {
  if (hours.value_or(0) < 0 || hours.value_or(0) > kKeptHours) {
    return Error(reason::kInvalidRequest, "drift is kept for 0 to {} hours, not {}", kKeptHours,
                 hours.value_or(0));
  }
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, cache_.Resolve(reference));
  if (!model->pipeline.drift) {
    return Error(reason::kInvalidRequest,
                 "{} was trained elsewhere, so fitd has no training rows to compare with",
                 model->name);
  }
  FITD_RETURN_IF_ERROR(Save(*model));
  return Judge(catalog_, *model, hours.value_or(kDefaultHours));
}

absl::StatusOr<v1::ExperimentReport> Traffic::Experiment(const std::string& alias) {
  FITD_ASSIGN_OR_RETURN(const StoredTarget target, FindTarget(catalog_, alias));
  if (!target.experiment) {
    return Error(
        reason::kInvalidRequest,
        "{} has no canary or shadow; `fitctl models promote` starts one with --canary or --shadow",
        alias);
  }
  const StoredExperiment& experiment = *target.experiment;
  if (const Route route = cache_.Find(alias); route.candidate)
    FITD_RETURN_IF_ERROR(Save(*route.candidate));
  FITD_ASSIGN_OR_RETURN(std::vector<double> sums, catalog_.Read([&](Transaction& transaction) {
    return SumsSince(transaction, {experiment.candidate.name, experiment.candidate.version},
                     experiment.id, 0);
  }));
  sums.resize(kExperimentSums);
  v1::ExperimentReport report;
  report.set_model(alias);
  *report.mutable_experiment() = experiment.settings;
  *report.mutable_present() = SideOf(target.version, sums);
  *report.mutable_candidate() =
      SideOf(experiment.candidate, std::span(sums).subspan(kCandidateCalls));
  report.set_compared_rows(static_cast<uint64_t>(sums[kComparedRows]));
  if (sums[kLabels] > 0) report.set_disagreement(sums[kOtherLabels] / sums[kLabels]);
  if (sums[kNumbers] > 0) report.set_mean_difference(sums[kDifferences] / sums[kNumbers]);
  report.set_skipped_calls(static_cast<uint64_t>(sums[kSkippedCalls]));
  return report;
}

}  // namespace fitd
