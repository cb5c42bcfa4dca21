#include "engine/monitoring/traffic.h"

#include <algorithm>
#include <ctime>

#include "engine/base/ticker.h"
#include "engine/monitoring/drift.h"
#include "engine/monitoring/shadow.h"
#include "engine/registry/records.h"

namespace fitd {
namespace {

constexpr auto kSaveInterval = std::chrono::seconds(5);
constexpr int32_t kDefaultHours = 24;
constexpr int32_t kKeptHours = 7 * 24;
constexpr size_t kMaxVerdicts = 500;

int64_t PresentHour() { return std::time(nullptr) / 3600; }

void AddStored(const SqlCell& stored, std::vector<double>& sums) {
  std::vector<double> own(stored.text.size() / sizeof(double));
  std::copy_n(stored.text.data(), own.size() * sizeof(double), reinterpret_cast<char*>(own.data()));
  sums.resize(std::max(sums.size(), own.size()));
  std::ranges::transform(own, sums, sums.begin(), std::plus());
}

absl::StatusOr<std::vector<double>> SumsSince(Transaction& transaction,
                                              const StoredVersion& version, int64_t experiment,
                                              int64_t hour) {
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

absl::Status AddToCatalog(Transaction& transaction, const StoredVersion& version,
                          int64_t experiment, std::vector<double> sums) {
  const int64_t hour = experiment == TrafficSums::kDrift ? PresentHour() : 0;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows earlier,
      transaction.Query(
          "DELETE FROM tallies WHERE name = ?1 AND version = ?2 AND experiment = ?3 AND "
          "(hour = ?4 OR hour < ?5) RETURNING sums, hour",
          {version.name, version.version, experiment, hour, hour - kKeptHours}));
  for (const SqlRow& row : earlier) {
    if (row[1].integer == hour) AddStored(row[0], sums);
  }
  return transaction.Run(
      "INSERT INTO tallies VALUES (?1, ?2, ?3, ?4, ?5)",
      {version.name, version.version, experiment, hour,
       SqlBytes{{reinterpret_cast<const char*>(sums.data()), sums.size() * sizeof(double)}}});
}

absl::StatusOr<v1::Drift> Detect(Transaction& transaction, const LoadedModel& model,
                                 int32_t hours) {
  if (!model.pipeline.drift) {
    return Error(reason::kInvalidRequest,
                 "{} was trained elsewhere, so fitd has no rows to compare with; import it again "
                 "with `reference`",
                 model.name);
  }
  FITD_ASSIGN_OR_RETURN(
      std::vector<double> sums,
      SumsSince(transaction, model.stored, TrafficSums::kDrift, PresentHour() - hours));
  v1::Drift drift = DetectDrift(*model.pipeline.drift, model.pipeline.inputs, std::move(sums));
  drift.set_model(model.name);
  return drift;
}

absl::Status SaveVerdict(Transaction& transaction, const LoadedModel& model) {
  FITD_ASSIGN_OR_RETURN(v1::Drift drift, Detect(transaction, model, kDefaultHours));
  // The metrics need no bins, which are most of its size.
  for (v1::ColumnDrift& column : *drift.mutable_columns()) column.clear_bins();
  return transaction.Run(
      "INSERT INTO drift_verdicts VALUES (?1, ?2, ?3, ?4) ON CONFLICT (name, version) DO UPDATE "
      "SET hour = ?3, record = ?4",
      {model.stored.name, model.stored.version, PresentHour(),
       SqlBytes{drift.SerializeAsString()}});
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

absl::StatusOr<RecentTraffic> FindRecentTraffic(Transaction& transaction, const std::string& name,
                                                int32_t version) {
  const int64_t first_hour = PresentHour() - kDefaultHours;
  // The first sum counts the rows.
  FITD_ASSIGN_OR_RETURN(
      const SqlRows hours,
      transaction.Query("SELECT substr(sums, 1, 8), hour FROM tallies WHERE name = ?1 AND version "
                        "= ?2 AND experiment = ?3 AND hour >= ?4",
                        {name, version, TrafficSums::kDrift, first_hour}));
  RecentTraffic recent;
  if (hours.empty()) return recent;
  recent.hourly_rows.resize(kDefaultHours + 1);
  for (const SqlRow& hour : hours) {
    std::vector<double> rows(1);
    AddStored(hour[0], rows);
    // Another machine's clock may be ahead.
    recent.hourly_rows[std::min<int64_t>(hour[1].integer - first_hour, kDefaultHours)] += rows[0];
  }
  FITD_ASSIGN_OR_RETURN(
      const SqlRows verdict,
      transaction.Query("SELECT record FROM drift_verdicts WHERE name = ?1 AND version = ?2",
                        {name, version}));
  if (!verdict.empty()) FITD_RETURN_IF_ERROR(ParseRecord(verdict[0][0], recent.drift.emplace()));
  return recent;
}

Traffic::Traffic(Catalog& catalog, ModelCache& cache)
    : catalog_(catalog), cache_(cache), thread_(Every(kSaveInterval, [this] { SaveAll(); })) {}

Traffic::~Traffic() {
  thread_ = {};
  SaveAll();
}

absl::Status Traffic::Save(const LoadedModel& model) {
  const std::lock_guard lock(saving_);
  const std::map<int64_t, std::vector<double>> taken = model.traffic.Take();
  if (taken.empty()) return absl::OkStatus();
  absl::Status saved = catalog_.Transact([&](Transaction& transaction) {
    // The version may have been deleted, or lost in a failover.
    const StoredVersion& version = model.stored;
    FITD_ASSIGN_OR_RETURN(
        const SqlRows found,
        transaction.Query(
            "SELECT 1 FROM versions WHERE name = ?1 AND version = ?2 AND model_blob = ?3",
            {version.name, version.version, version.blob}));
    if (found.empty()) return absl::OkStatus();
    for (const auto& [experiment, sums] : taken)
      FITD_RETURN_IF_ERROR(AddToCatalog(transaction, version, experiment, sums));
    return taken.contains(TrafficSums::kDrift) ? SaveVerdict(transaction, model) : absl::OkStatus();
  });
  if (!saved.ok()) {
    for (const auto& [experiment, sums] : taken) model.traffic.PutBack(experiment, sums);
  }
  return saved;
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
  FITD_RETURN_IF_ERROR(Save(*model));
  return catalog_.Read([&](Transaction& transaction) {
    return Detect(transaction, *model, hours.value_or(kDefaultHours));
  });
}

absl::StatusOr<std::map<std::string, v1::Drift>> Traffic::Verdicts(
    const std::set<std::string>& versions) const {
  using Found = std::map<std::string, v1::Drift>;
  return catalog_.Read([&](Transaction& transaction) -> absl::StatusOr<Found> {
    FITD_ASSIGN_OR_RETURN(
        const SqlRows judged,
        transaction.Query("SELECT name, version FROM drift_verdicts WHERE hour >= ?1",
                          {PresentHour() - kDefaultHours}));
    Found verdicts;
    for (const SqlRow& row : judged) {
      const std::string name = VersionName(row[0].text, static_cast<int32_t>(row[1].integer));
      if (!versions.contains(name) || verdicts.size() == kMaxVerdicts) continue;
      FITD_ASSIGN_OR_RETURN(
          const SqlRows record,
          transaction.Query("SELECT record FROM drift_verdicts WHERE name = ?1 AND version = ?2",
                            {row[0].text, row[1].integer}));
      FITD_RETURN_IF_ERROR(ParseRecord(record[0][0], verdicts[name]));
    }
    return verdicts;
  });
}

absl::StatusOr<v1::ExperimentReport> Traffic::Experiment(const std::string& alias) {
  FITD_ASSIGN_OR_RETURN(const StoredTarget target, FindTarget(catalog_, alias));
  if (!target.experiment) {
    return Error(reason::kInvalidRequest,
                 "{} has no canary or shadow; `SetAlias` starts one with `experiment`", alias);
  }
  const StoredExperiment& experiment = *target.experiment;
  if (const Route route = cache_.Find(alias); route.candidate)
    FITD_RETURN_IF_ERROR(Save(*route.candidate));
  FITD_ASSIGN_OR_RETURN(std::vector<double> sums, catalog_.Read([&](Transaction& transaction) {
    return SumsSince(transaction, experiment.candidate, experiment.id, 0);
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
