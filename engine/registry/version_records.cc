#include "engine/registry/version_records.h"

#include <google/protobuf/util/time_util.h>

#include <algorithm>
#include <random>

#include "engine/base/wording.h"
#include "engine/registry/job_erasure.h"
#include "engine/registry/records.h"
#include "fitd/v1/registry_service.pb.h"

namespace fitd {
namespace {

absl::Status ExplainAbsence(Transaction& transaction, const Reference& reference) {
  const std::string& name = reference.name;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows deleted,
      transaction.Query(
          "SELECT actor, delete_seconds FROM deleted_versions WHERE name = ?1 AND version = ?2",
          {name, reference.version}));
  if (!deleted.empty()) {
    using google::protobuf::util::TimeUtil;
    const std::string& actor = deleted[0][0].text;
    return Error(reason::kModelNotFound, "{} was deleted{} at {}",
                 VersionName(name, reference.version), actor.empty() ? "" : " by " + Quote(actor),
                 TimeUtil::ToString(TimeUtil::SecondsToTimestamp(deleted[0][1].integer)));
  }
  FITD_ASSIGN_OR_RETURN(
      const SqlRows newest,
      transaction.Query("SELECT max(version) FROM versions WHERE name = ?1", {name}));
  if (newest[0][0].integer == 0) {
    FITD_ASSIGN_OR_RETURN(const SqlRows names,
                          transaction.Query("SELECT DISTINCT name FROM versions LIMIT 10000"));
    return Error(reason::kModelNotFound, "there is no model {}; {}", Quote(name),
                 names.empty() ? "train it first" : Suggest(name, FirstCells(names)));
  }
  if (reference.alias.empty()) {
    return Error(reason::kModelNotFound, "the model {} has no version {}; its newest is {}",
                 Quote(name), reference.version, newest[0][0].integer);
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows aliases,
                        transaction.Query("SELECT alias FROM aliases WHERE name = ?1", {name}));
  return Error(reason::kModelNotFound, "the model {} has no alias {}; {}", Quote(name),
               Quote(reference.alias),
               aliases.empty() ? "promote a version to it first"
                               : Suggest(reference.alias, FirstCells(aliases)));
}

}  // namespace

v1::ModelVersion Summarize(const v1::ModelVersion& record) {
  v1::ModelVersion summary;
  summary.set_name(record.name());
  summary.set_version(record.version());
  *summary.mutable_create_time() = record.create_time();
  summary.set_actor(record.actor());
  summary.set_size_bytes(record.size_bytes());
  v1::Spec& spec = *summary.mutable_spec();
  *spec.mutable_targets() = record.spec().targets();
  spec.set_task(record.spec().task());
  spec.set_learner(record.spec().learner());
  spec.set_refit(record.spec().refit());
  if (record.has_holdout()) {
    v1::Evaluation& holdout = *summary.mutable_holdout();
    holdout.set_rows(record.holdout().rows());
    *holdout.mutable_metrics() = record.holdout().metrics();
    *holdout.mutable_baseline() = record.holdout().baseline();
    *holdout.mutable_intervals() = record.holdout().intervals();
    holdout.set_main_metric(record.holdout().main_metric());
  }
  *summary.mutable_params() = record.params();
  *summary.mutable_provenance() = record.provenance();
  *summary.mutable_tags() = record.tags();
  summary.set_note(record.note());
  return summary;
}

absl::StatusOr<StoredVersion> FindVersion(Transaction& transaction, const Reference& reference) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      reference.alias.empty()
          ? transaction.Query(
                "SELECT version, model_blob FROM versions WHERE name = ?1 AND "
                "version <= ?2 ORDER BY version DESC LIMIT 1",
                {reference.name, reference.version > 0 ? reference.version : INT32_MAX})
          : transaction.Query("SELECT version, model_blob FROM aliases JOIN versions USING (name, "
                              "version) WHERE name = ?1 AND alias = ?2",
                              {reference.name, reference.alias}));
  if (rows.empty() || (reference.version > 0 && rows[0][0].integer != reference.version)) {
    return ExplainAbsence(transaction, reference);
  }
  return StoredVersion{reference.name, static_cast<int32_t>(rows[0][0].integer), rows[0][1].text};
}

absl::StatusOr<StoredVersion> FindVersion(Catalog& catalog, std::string_view reference) {
  FITD_ASSIGN_OR_RETURN(const Reference parsed, Reference::Parse(reference));
  return catalog.Read([&](Transaction& transaction) { return FindVersion(transaction, parsed); });
}

absl::StatusOr<std::optional<StoredExperiment>> FindExperiment(Transaction& transaction,
                                                               const Reference& reference) {
  if (reference.alias.empty()) return std::nullopt;
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          "SELECT id, record FROM alias_history WHERE id = (SELECT experiment FROM aliases "
          "WHERE name = ?1 AND alias = ?2)",
          {reference.name, reference.alias}));
  if (rows.empty()) return std::nullopt;
  v1::AliasChange start;
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][1], start));
  FITD_ASSIGN_OR_RETURN(StoredVersion candidate,
                        FindVersion(transaction, {reference.name, start.experiment().version()}));
  return StoredExperiment{rows[0][0].integer, start.experiment(), std::move(candidate)};
}

absl::StatusOr<StoredTarget> FindTarget(Catalog& catalog, std::string_view reference) {
  FITD_ASSIGN_OR_RETURN(const Reference parsed, Reference::Parse(reference));
  return catalog.Read([&](Transaction& transaction) -> absl::StatusOr<StoredTarget> {
    FITD_ASSIGN_OR_RETURN(StoredVersion version, FindVersion(transaction, parsed));
    FITD_ASSIGN_OR_RETURN(auto experiment, FindExperiment(transaction, parsed));
    FITD_ASSIGN_OR_RETURN(auto log, FindLog(transaction, parsed.name));
    if (log && !log->record.enabled()) log = nullptr;
    return StoredTarget{std::move(version), std::move(experiment), std::move(log)};
  });
}

absl::Status AddVersion(Transaction& transaction, const std::string& name, const Blob& file,
                        v1::ModelVersion& record) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows next,
      transaction.Query("INSERT INTO models (name, last_version, revision) VALUES (?1, 1, 0) ON "
                        "CONFLICT (name) DO "
                        "UPDATE SET last_version = models.last_version + 1 RETURNING last_version",
                        {name}));
  FITD_RETURN_IF_ERROR(NoteChange(transaction, name));
  FITD_RETURN_IF_ERROR(file.enlist(transaction));
  record.set_name(name);
  record.set_version(static_cast<int32_t>(next[0][0].integer));
  *record.mutable_create_time() = Now();
  record.set_size_bytes(static_cast<int64_t>(file.size));
  record.set_model_id(ModelIdOf(file.hash));
  record.clear_aliases();
  return transaction.Run(
      "INSERT INTO versions (name, version, model_blob, summary, record) VALUES (?1, ?2, ?3, ?4, "
      "?5)",
      {name, record.version(), file.hash, SqlBytes{Summarize(record).SerializeAsString()},
       SqlBytes{record.SerializeAsString()}});
}

absl::StatusOr<v1::ModelVersion> FindRecord(Transaction& transaction, const Reference& reference) {
  FITD_ASSIGN_OR_RETURN(const StoredVersion found, FindVersion(transaction, reference));
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT record FROM versions WHERE name = ?1 AND version = ?2",
                        {found.name, found.version}));
  v1::ModelVersion record;
  FITD_RETURN_IF_ERROR(ParseRecord(rows[0][0], record));
  record.set_model_id(ModelIdOf(found.blob));
  FITD_RETURN_IF_ERROR(AddAliases(transaction, record));
  return record;
}

absl::Status UpdateRecord(Transaction& transaction, v1::ModelVersion record) {
  record.clear_aliases();
  return transaction.Run(
      "UPDATE versions SET summary = ?3, record = ?4 WHERE name = ?1 AND version = ?2",
      {record.name(), record.version(), SqlBytes{Summarize(record).SerializeAsString()},
       SqlBytes{record.SerializeAsString()}});
}

absl::StatusOr<std::vector<v1::ModelVersion>> FindSummaries(
    Transaction& transaction, std::string_view condition,
    std::initializer_list<SqlParameter> parameters, int64_t limit) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query(
          fmt::format(
              "SELECT summary, model_blob FROM versions WHERE {} ORDER BY name, version LIMIT {}",
              condition, limit),
          parameters));
  std::vector<v1::ModelVersion> summaries;
  for (const SqlRow& row : rows) {
    v1::ModelVersion& summary = summaries.emplace_back();
    FITD_RETURN_IF_ERROR(ParseRecord(row[0], summary));
    // An earlier release stored less in a summary.
    if (!summary.has_provenance()) {
      FITD_ASSIGN_OR_RETURN(const v1::ModelVersion record,
                            FindRecord(transaction, {summary.name(), summary.version()}));
      summary = Summarize(record);
    }
    summary.set_model_id(ModelIdOf(row[1].text));
  }
  return summaries;
}

absl::StatusOr<std::vector<int32_t>> RemoveVersions(Transaction& transaction,
                                                    const Reference& reference,
                                                    const std::string& actor,
                                                    std::vector<std::string>& blobs) {
  FITD_RETURN_IF_ERROR(FindVersion(transaction, reference).status());
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      transaction.Query(
          "SELECT alias, version FROM aliases WHERE name = ?1 AND ?2 IN (0, version, candidate)",
          {reference.name, reference.version}));
  if (!aliases.empty() && reference.version != 0 && aliases[0][1].integer != reference.version) {
    return Error(reason::kInUse, "{0}@{1} is trying {0}:{2}; roll the alias back first",
                 reference.name, aliases[0][0].text, reference.version);
  }
  if (!aliases.empty()) {
    return Error(reason::kInUse, "{0}@{1} points at {0}:{2}; move or delete the alias first",
                 reference.name, aliases[0][0].text, aliases[0][1].integer);
  }
  FITD_ASSIGN_OR_RETURN(const SqlRows rows,
                        transaction.Query("DELETE FROM versions WHERE name = ?1 AND ?2 IN (0, "
                                          "version) RETURNING version, model_blob",
                                          {reference.name, reference.version}));
  FITD_RETURN_IF_ERROR(NoteChange(transaction, reference.name));
  std::vector<int32_t> removed;
  for (const SqlRow& row : rows) {
    removed.push_back(static_cast<int32_t>(row[0].integer));
    blobs.push_back(row[1].text);
    FITD_RETURN_IF_ERROR(EraseJobsOf(transaction, VersionName(reference.name, removed.back())));
    FITD_RETURN_IF_ERROR(
        transaction.Run("INSERT INTO deleted_versions (name, version, actor, delete_seconds) "
                        "VALUES (?1, ?2, ?3, ?4)",
                        {reference.name, row[0].integer, actor, Now().seconds()}));
  }
  FITD_ASSIGN_OR_RETURN(
      const SqlRows left,
      transaction.Query("SELECT 1 FROM versions WHERE name = ?1 LIMIT 1", {reference.name}));
  if (left.empty()) FITD_RETURN_IF_ERROR(RemoveLog(transaction, reference.name, blobs));
  std::ranges::sort(removed);
  return removed;
}

absl::Status AddAliases(Transaction& transaction, v1::ModelVersion& record) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows aliases,
      transaction.Query("SELECT alias FROM aliases WHERE name = ?1 AND version = ?2 ORDER BY alias",
                        {record.name(), record.version()}));
  for (const SqlRow& row : aliases) record.add_aliases(row[0].text);
  return absl::OkStatus();
}

absl::Status NoteChange(Transaction& transaction, const std::string& name) {
  return transaction.Run(
      "UPDATE models SET revision = (SELECT max(revision) + ?2 FROM models) WHERE name = ?1",
      {name, int64_t{1} + std::random_device()() % (1 << 28)});
}

}  // namespace fitd
