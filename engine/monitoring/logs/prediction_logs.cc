#include "engine/monitoring/logs/prediction_logs.h"

#include <spdlog/spdlog.h>

#include "engine/base/ticker.h"
#include "engine/base/wording.h"
#include "engine/monitoring/logs/erasure.h"
#include "engine/monitoring/logs/log_export.h"
#include "engine/monitoring/logs/performance.h"
#include "engine/registry/promotion.h"
#include "engine/registry/records.h"
#include "engine/store/digest.h"
#include "engine/table/spelling.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

constexpr auto kUpkeepInterval = std::chrono::seconds(2);
constexpr int64_t kScoringIntervalSeconds = 3600;
constexpr double kDefaultKeepDays = 90;
constexpr double kMaxKeepDays = 36'500;
constexpr size_t kMaxKeyNameBytes = 1000;
constexpr int kMaxErasedKeys = 10'000;

absl::StatusOr<v1::LogSettings> Resolved(v1::LogSettings settings, const v1::ModelVersion& newest) {
  if (!settings.has_fraction()) settings.set_fraction(1);
  if (!settings.has_keep_days()) settings.set_keep_days(kDefaultKeepDays);
  const std::string key(Trim(settings.key()));
  if (key.empty() || key.size() > kMaxKeyNameBytes || !IsValidText(key))
    return Error(reason::kInvalidRequest,
                 "`settings.key` must name the column that identifies a row");
  if (FindColumn(std::vector(newest.spec().targets().begin(), newest.spec().targets().end()), key)
          .ok())
    return Error(reason::kInvalidRequest, "{} is the target, so it cannot be the key", Quote(key));
  if (!(settings.fraction() > 0 && settings.fraction() <= 1))
    return Error(reason::kInvalidRequest, "`settings.fraction` must be above 0 and at most 1");
  if (!(settings.keep_days() > 0 && settings.keep_days() <= kMaxKeepDays))
    return Error(reason::kInvalidRequest, "`settings.keep_days` must be above 0 and at most {}",
                 kMaxKeepDays);
  // A column can be read under only one spelling of its name.
  std::vector<std::string> inputs;
  for (const v1::InputColumn& input : newest.inputs()) inputs.push_back(input.profile().name());
  const absl::StatusOr<size_t> input = FindColumn(inputs, key);
  settings.set_key(input.ok() ? inputs[*input] : key);
  return settings;
}

absl::Status SaveLog(Transaction& transaction, const StoredLog& log) {
  const std::string& name = log.record.model();
  FITD_RETURN_IF_ERROR(transaction.Run(
      "INSERT INTO prediction_logs (name, id, keep_milliseconds, record) VALUES (?1, ?2, ?3, ?4) "
      "ON "
      "CONFLICT (name) DO UPDATE SET keep_milliseconds = ?3, record = ?4",
      {name, log.id, log.keep_milliseconds(), SqlBytes{log.record.SerializeAsString()}}));
  return NoteChange(transaction, name);
}

absl::StatusOr<std::shared_ptr<const StoredLog>> RequireLog(Transaction& transaction,
                                                            const std::string& name) {
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_ASSIGN_OR_RETURN(auto log, FindLog(transaction, name));
  if (log) return log;
  FITD_RETURN_IF_ERROR(FindVersion(transaction, {name}).status());
  return Error(reason::kLogNotFound,
               "the predictions of {} are not logged; `EnableLog` starts that", Quote(name));
}

absl::StatusOr<std::set<std::string>> DatasetsFromLog(Catalog& catalog, const std::string& name) {
  FITD_ASSIGN_OR_RETURN(const SqlRows rows, catalog.Query("SELECT summary FROM datasets"));
  std::set<std::string> names;
  for (const SqlRow& row : rows) {
    v1::Dataset dataset;
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], dataset));
    if (dataset.logged_model() == name) names.insert(dataset.name());
  }
  return names;
}

}  // namespace

PredictionLogs::PredictionLogs(Registry& registry, size_t buffer_bytes, bool does_upkeep)
    : registry_(registry),
      catalog_(*registry.store.catalog),
      writer_(registry.store, buffer_bytes) {
  if (!does_upkeep) return;
  thread_ = Every(kUpkeepInterval, [this, has_failed = false]() mutable {
    const absl::Status status = UnlessOutOfRoom([this] { return Upkeep(); });
    if (!std::exchange(has_failed, !status.ok()) && has_failed && !is_stopping_)
      spdlog::warn("cannot maintain the prediction logs: {}", MessageOf(status));
  });
}

absl::StatusOr<std::shared_ptr<const StoredLog>> PredictionLogs::Find(const std::string& name) {
  // What cannot be stored now is as late as other replicas' rows, and a full disk must not keep
  // anything from being deleted.
  writer_.Flush().IgnoreError();
  return catalog_.Read([&](Transaction& transaction) { return RequireLog(transaction, name); });
}

absl::StatusOr<v1::PredictionLog> PredictionLogs::Enable(const v1::EnableLogRequest& request) {
  const std::string& name = request.model();
  FITD_RETURN_IF_ERROR(CheckName(name, "model"));
  FITD_RETURN_IF_ERROR(catalog_.Transact([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const v1::ModelVersion newest, FindRecord(transaction, {name}));
    StoredLog log{RandomId()};
    log.record.set_model(name);
    log.record.set_enabled(true);
    FITD_ASSIGN_OR_RETURN(*log.record.mutable_settings(), Resolved(request.settings(), newest));
    FITD_ASSIGN_OR_RETURN(const auto earlier, FindLog(transaction, name));
    log.record.set_highest_fraction(
        std::max(log.settings().fraction(), earlier ? earlier->record.highest_fraction() : 0));
    return SaveLog(transaction, log);
  }));
  registry_.models.Refresh(name);
  return Get(name);
}

absl::StatusOr<v1::PredictionLog> PredictionLogs::Disable(const v1::DisableLogRequest& request) {
  const std::string& name = request.model();
  StoredLog log;
  std::vector<std::string> blobs;
  FITD_RETURN_IF_ERROR(catalog_.TransactToFree([&](Transaction& transaction) {
    FITD_ASSIGN_OR_RETURN(const auto found, RequireLog(transaction, name));
    log = *found;
    log.record.set_enabled(false);
    FITD_RETURN_IF_ERROR(SaveLog(transaction, log));
    return request.delete_rows() ? RemoveLog(transaction, name, blobs) : absl::OkStatus();
  }));
  registry_.models.Refresh(name);
  for (const std::string& blob : blobs) registry_.store.blobs->Collect(blob);
  return request.delete_rows() ? log.record : Get(name);
}

absl::StatusOr<std::vector<v1::PredictionLog>> PredictionLogs::List(const std::string& name) const {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      catalog_.Query(
          "SELECT record, performance, predictions, outcomes, bytes FROM prediction_logs LEFT JOIN "
          "(SELECT name, CAST(sum(CASE WHEN version > 0 THEN row_count ELSE 0 END) AS BIGINT) AS "
          "predictions, CAST(sum(CASE WHEN version = 0 THEN row_count ELSE 0 END) AS BIGINT) AS "
          "outcomes, CAST(sum(size_bytes) AS BIGINT) AS bytes FROM log_segments WHERE ?1 IN ('', "
          "name) GROUP BY name) sums USING (name) WHERE ?1 IN ('', name) ORDER BY name",
          {name}));
  std::map<std::string, LogCounts> counts = writer_.counts();
  std::vector<v1::PredictionLog> logs;
  for (const SqlRow& row : rows) {
    v1::PredictionLog& log = logs.emplace_back();
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], log));
    if (row[3].integer > 0 && !row[1].text.empty())
      FITD_RETURN_IF_ERROR(ParseRecord(row[1], *log.mutable_performance()));
    log.set_predictions(row[2].integer);
    log.set_outcomes(row[3].integer);
    log.set_size_bytes(row[4].integer);
    for (const auto& [cause, dropped] : counts[log.model()].dropped()) {
      if (dropped > 0) (*log.mutable_dropped_rows())[cause] = dropped;
    }
  }
  return logs;
}

absl::StatusOr<v1::PredictionLog> PredictionLogs::Get(const std::string& name) {
  FITD_RETURN_IF_ERROR(Find(name).status());
  FITD_ASSIGN_OR_RETURN(std::vector<v1::PredictionLog> logs, List(name));
  if (logs.empty()) return Error(reason::kLogNotFound, "the log has just been deleted");
  return std::move(logs[0]);
}

absl::StatusOr<OutcomeUpload> PredictionLogs::StartOutcomes(const std::string& name) {
  FITD_ASSIGN_OR_RETURN(auto log, Find(name));
  FITD_ASSIGN_OR_RETURN(const StoredVersion newest, FindVersion(catalog_, name));
  FITD_ASSIGN_OR_RETURN(ModelHandle model, registry_.models.Load(newest));
  return OutcomeUpload::Start(registry_.store, std::move(log), std::move(model));
}

absl::StatusOr<v1::Performance> PredictionLogs::Performance(
    const v1::GetPerformanceRequest& request, Deadline deadline) {
  FITD_ASSIGN_OR_RETURN(const StoredVersion named, FindVersion(catalog_, request.model()));
  const PerformanceOptions options{named.name == request.model() ? 0 : named.version,
                                   request.has_period_hours() ? request.period_hours() : 24};
  if (options.period_hours == 0)
    return Error(reason::kInvalidRequest, "`period_hours` must be at least 1");
  FITD_ASSIGN_OR_RETURN(const auto log, Find(named.name));
  const auto days = request.has_days() ? std::optional(request.days()) : std::nullopt;
  FITD_ASSIGN_OR_RETURN(const auto rows, OpenLog::Open(registry_.store, *log, days, deadline));
  FITD_ASSIGN_OR_RETURN(v1::Performance performance,
                        MeasurePerformance(registry_, named.name, *rows, options, deadline));
  if (options.version == 0 && !days) StoreScores(*log, performance).IgnoreError();
  return performance;
}

absl::StatusOr<v1::Comparison> PredictionLogs::PassLiveGate(const v1::SetAliasRequest& request,
                                                            Deadline deadline) {
  if (request.has_if_better_on())
    return Error(reason::kInvalidRequest, "give one gate: `if_better_live`, or rows to compare on");
  FITD_ASSIGN_OR_RETURN(const StoredVersion version, FindVersion(catalog_, request.model()));
  const std::string alias = version.name + "@" + request.alias();
  FITD_ASSIGN_OR_RETURN(const StoredTarget target, FindTarget(catalog_, alias));
  if (!target.experiment || target.experiment->candidate != version) {
    return Error(reason::kInvalidRequest,
                 "{} is not trying {}, so there are no outcomes to compare; start it with "
                 "`experiment`",
                 alias, VersionName(version.name, version.version));
  }
  FITD_ASSIGN_OR_RETURN(const auto log, Find(version.name));
  FITD_ASSIGN_OR_RETURN(const auto rows, OpenLog::Open(registry_.store, *log, {}, deadline));
  FITD_ASSIGN_OR_RETURN(v1::Comparison found, CompareLive(registry_, target, *rows, deadline));
  FITD_RETURN_IF_ERROR(CheckBetter(found));
  return found;
}

absl::StatusOr<v1::LookUpKeyResponse> PredictionLogs::LookUp(const v1::LookUpKeyRequest& request,
                                                             Deadline deadline) {
  if (PlainKey(request.key()).empty()) return Error(reason::kInvalidRequest, "give a key's value");
  FITD_ASSIGN_OR_RETURN(const auto log, Find(request.model()));
  return LookUpKey(registry_.store, *log, request.key(), deadline);
}

absl::StatusOr<v1::EraseKeysResponse> PredictionLogs::Erase(const v1::EraseKeysRequest& request,
                                                            const std::string& prefix,
                                                            Deadline deadline) {
  const std::vector<std::string> keys(request.keys().begin(), request.keys().end());
  if (keys.empty() || std::ssize(keys) > kMaxErasedKeys ||
      std::ranges::any_of(keys, [](const std::string& key) { return PlainKey(key).empty(); }))
    return Error(reason::kInvalidRequest, "give from 1 to {} keys, none empty", kMaxErasedKeys);
  FITD_ASSIGN_OR_RETURN(const auto log, Find(request.model()));
  v1::EraseKeysResponse response;
  FITD_RETURN_IF_ERROR(EraseFromLog(registry_.store, *log, keys, deadline, response));
  FITD_ASSIGN_OR_RETURN(const auto copies, DatasetsFromLog(catalog_, request.model()));
  if (copies.empty()) return response;
  std::vector<std::string> names;
  std::ranges::copy_if(copies, std::back_inserter(names),
                       [&](const std::string& name) { return name.starts_with(prefix); });
  AddWarnings({{{"COPIED_TO_DATASETS",
                 fmt::format("datasets that were made from this log keep their rows, so make them "
                             "again with `replace`, or delete them{}{}",
                             names.empty() ? "" : ": ", QuoteAll(names))}}},
              *response.mutable_warnings());
  return response;
}

absl::StatusOr<v1::Dataset> PredictionLogs::SaveAsDataset(
    const v1::SaveLogAsDatasetRequest& request, Deadline deadline) {
  FITD_RETURN_IF_ERROR(CheckName(request.dataset(), "dataset"));
  FITD_ASSIGN_OR_RETURN(const IfExists if_exists,
                        IfExistsOf(request.replace(), request.new_version()));
  FITD_ASSIGN_OR_RETURN(const auto log, Find(request.model()));
  FITD_ASSIGN_OR_RETURN(TempBlob file, registry_.store.blobs->NewTempBlob());
  UploadedFile upload{.name = request.dataset(), .logged_model = request.model()};
  {
    const auto days = request.has_days() ? std::optional(request.days()) : std::nullopt;
    FITD_ASSIGN_OR_RETURN(const auto rows, OpenLog::Open(registry_.store, *log, days, deadline));
    FITD_ASSIGN_OR_RETURN(upload.written_as,
                          WriteJoinedRows(*rows, log->settings().key(), deadline, file));
  }
  return registry_.datasets.Add(upload, std::move(file), if_exists, deadline);
}

// Without the warnings, which quote outcomes that may be erased.
absl::Status PredictionLogs::StoreScores(const StoredLog& log, v1::Performance performance) {
  for (v1::VersionPerformance& version : *performance.mutable_versions()) {
    version.clear_periods();
    version.clear_warnings();
  }
  for (v1::LiveComparison& live : *performance.mutable_comparisons()) {
    if (live.has_refusal())
      live.mutable_refusal()->set_message(WithoutValues(live.refusal().message()));
  }
  return catalog_
      .Change("UPDATE prediction_logs SET performance = ?2 WHERE id = ?1",
              {log.id, SqlBytes{performance.SerializeAsString()}})
      .status();
}

absl::Status PredictionLogs::ScoreOneDueLog() {
  const int64_t now = Now().seconds();
  FITD_ASSIGN_OR_RETURN(
      const SqlRows due,
      catalog_.Query("SELECT name FROM prediction_logs WHERE score_seconds <= ?1 ORDER BY "
                     "score_seconds, name LIMIT 1",
                     {now}));
  if (due.empty()) return absl::OkStatus();
  const std::string& name = due[0][0].text;
  // Of several replicas, one gets it.
  FITD_ASSIGN_OR_RETURN(
      const SqlRows claimed,
      catalog_.Change("UPDATE prediction_logs SET score_seconds = ?3 WHERE name = "
                      "?1 AND score_seconds <= ?2 RETURNING 1",
                      {name, now, now + kScoringIntervalSeconds}));
  if (claimed.empty()) return absl::OkStatus();
  const Deadline deadline{Deadline().time, &is_stopping_};
  FITD_ASSIGN_OR_RETURN(const auto log, Find(name));
  FITD_ASSIGN_OR_RETURN(const auto rows, OpenLog::Open(registry_.store, *log, {}, deadline));
  FITD_ASSIGN_OR_RETURN(v1::Performance performance,
                        MeasurePerformance(registry_, name, *rows, {}, deadline));
  FITD_RETURN_IF_ERROR(StoreScores(*log, std::move(performance)));
  return CompactLog(registry_.store, *log);
}

absl::Status PredictionLogs::Upkeep() {
  FITD_RETURN_IF_ERROR(DeleteExpiredSegments(registry_.store));
  FITD_RETURN_IF_ERROR(ForgetOldErasures(catalog_));
  absl::Status status;
  for (const std::string& name : writer_.TakeWritten()) {
    FITD_ASSIGN_OR_RETURN(const auto log, catalog_.Read([&](Transaction& transaction) {
      return FindLog(transaction, name);
    }));
    if (log) status.Update(CompactLog(registry_.store, *log));
  }
  if (const auto start = Deadline::Clock::now(); start >= next_scoring_) {
    status.Update(ScoreOneDueLog());
    // However often outcomes arrive, scoring takes at most a twentieth of the time.
    next_scoring_ = start + 20 * (Deadline::Clock::now() - start);
  }
  return status;
}

}  // namespace fitd
