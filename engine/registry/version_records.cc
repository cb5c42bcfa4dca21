#include "engine/registry/version_records.h"

#include <google/protobuf/util/time_util.h>

#include <random>

#include "engine/base/wording.h"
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
  return summary;
}

}  // namespace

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
    return StoredTarget{std::move(version), std::move(experiment)};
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
