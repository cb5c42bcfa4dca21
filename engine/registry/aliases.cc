#include "engine/registry/aliases.h"

#include <optional>

#include <absl/cleanup/cleanup.h>
#include "engine/base/wording.h"
#include "engine/registry/promotion.h"
#include "engine/registry/records.h"
#include "engine/registry/versions.h"
#include "engine/store/digest.h"
#include "engine/wire/messages.h"

namespace fitd {
namespace {

// Where an alias points, and the entry of the history that moved it there. Both are 0 if it does
// not exist.
struct Position {
  int32_t version = 0;
  int64_t move = 0;
};

template <typename Request>
std::optional<int32_t> Expected(const Request& request) {
  return request.has_if_version() ? std::optional(request.if_version()) : std::nullopt;
}

absl::StatusOr<Reference> ParseAlias(const std::string& text) {
  FITD_ASSIGN_OR_RETURN(Reference reference, Reference::Parse(text));
  if (!reference.alias.empty()) return reference;
  return Error(reason::kInvalidName, R"({} names no alias; write it as in "{}@prod")", Quote(text),
               reference.name);
}

absl::StatusOr<Position> PresentPosition(Transaction& transaction, const Reference& alias,
                                         std::optional<int32_t> expected) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT version, move FROM aliases WHERE name = ?1 AND alias = ?2",
                        {alias.name, alias.alias}));
  Position present;
  if (!rows.empty()) present = {static_cast<int32_t>(rows[0][0].integer), rows[0][1].integer};
  if (!expected || *expected == present.version) return present;
  const auto describe = [](int32_t version) {
    return version == 0 ? "no version" : fmt::format("version {}", version);
  };
  return Error(reason::kAliasMoved, "{}@{} points at {}, where {} was expected", alias.name,
               alias.alias, describe(present.version), describe(*expected));
}

// Where the alias pointed before the move that brought it to `present`.
absl::StatusOr<Position> EarlierPosition(Transaction& transaction, const Reference& alias,
                                         const Position& present) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      transaction.Query("SELECT version, id FROM alias_history WHERE id = (SELECT "
                        "replaced FROM alias_history WHERE id = ?1)",
                        {present.move}));
  if (!rows.empty()) return Position{static_cast<int32_t>(rows[0][0].integer), rows[0][1].integer};
  return Error(reason::kNoEarlierVersion, "{}@{} pointed nowhere before version {}", alias.name,
               alias.alias, present.version);
}

v1::AliasChange DescribeChange(const Reference& alias, v1::AliasAction action, int32_t from,
                               int32_t to, const std::string& actor) {
  v1::AliasChange change;
  change.set_model(alias.name);
  change.set_alias(alias.alias);
  change.set_action(action);
  change.set_previous_version(from);
  change.set_version(to);
  change.set_actor(actor);
  *change.mutable_change_time() = Now();
  return change;
}

// Returns the entry's id.
absl::StatusOr<int64_t> Record(Transaction& transaction, const v1::AliasChange& change,
                               int64_t replaced) {
  FITD_ASSIGN_OR_RETURN(
      const SqlRows entry,
      transaction.Query(
          "INSERT INTO alias_history (id, name, alias, version, replaced, record) VALUES ((SELECT "
          "coalesce(max(id), 0) + 1 FROM alias_history), ?1, ?2, ?3, ?4, ?5) RETURNING id",
          {change.model(), change.alias(), change.version(), replaced,
           SqlBytes{change.SerializeAsString()}}));
  FITD_RETURN_IF_ERROR(NoteChange(transaction, change.model()));
  return entry[0][0].integer;
}

// Moves or deletes the alias, which ends any experiment, and writes the history. A `to.move` of 0
// makes this a new move.
absl::StatusOr<v1::AliasChange> Move(Transaction& transaction, v1::AliasChange change,
                                     const Position& from, const Position& to) {
  FITD_ASSIGN_OR_RETURN(const int64_t entry, Record(transaction, change, from.move));
  FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM aliases WHERE name = ?1 AND alias = ?2",
                                       {change.model(), change.alias()}));
  if (to.version == 0) return change;
  FITD_RETURN_IF_ERROR(transaction.Run(
      "INSERT INTO aliases (name, alias, version, move) VALUES (?1, ?2, ?3, ?4)",
      {change.model(), change.alias(), to.version, to.move != 0 ? to.move : entry}));
  return change;
}

absl::StatusOr<v1::AliasChange> StartExperiment(Transaction& transaction, v1::AliasChange change) {
  if (change.version() == 0 || change.version() == change.experiment().version()) {
    return Error(reason::kInvalidRequest,
                 "a canary or shadow runs beside another version; point {}@{} at that one first",
                 change.model(), change.alias());
  }
  FITD_ASSIGN_OR_RETURN(const int64_t entry, Record(transaction, change, 0));
  FITD_RETURN_IF_ERROR(transaction.Run(
      "UPDATE aliases SET experiment = ?3, candidate = ?4 WHERE name = ?1 AND alias = ?2",
      {change.model(), change.alias(), entry, change.experiment().version()}));
  return change;
}

// Empty if the alias has none.
absl::StatusOr<std::optional<v1::AliasChange>> EndExperiment(Transaction& transaction,
                                                             const Reference& alias,
                                                             std::optional<int32_t> expected,
                                                             const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const auto experiment, FindExperiment(transaction, alias));
  if (!experiment) return std::nullopt;
  FITD_ASSIGN_OR_RETURN(const Position at, PresentPosition(transaction, alias, expected));
  v1::AliasChange change =
      DescribeChange(alias, v1::ALIAS_ACTION_END_EXPERIMENT, at.version, at.version, actor);
  *change.mutable_experiment() = experiment->settings;
  return Move(transaction, std::move(change), {}, at);
}

absl::Status CheckExperiment(const v1::Experiment& experiment) {
  if ((experiment.kind() == v1::EXPERIMENT_KIND_CANARY ||
       experiment.kind() == v1::EXPERIMENT_KIND_SHADOW) &&
      experiment.fraction() > 0 && experiment.fraction() <= 1)
    return absl::OkStatus();
  return Error(
      reason::kInvalidRequest,
      "a canary or shadow takes a fraction of the calls above 0 and at most 1, such as 0.1, not {}",
      experiment.fraction());
}

struct RollbackPlan {
  Position from;
  Position to;
  StoredVersion version;
};

absl::StatusOr<RollbackPlan> PlanRollback(Transaction& transaction, const Reference& alias,
                                          std::optional<int32_t> expected) {
  FITD_RETURN_IF_ERROR(FindVersion(transaction, alias).status());
  FITD_ASSIGN_OR_RETURN(const Position from, PresentPosition(transaction, alias, expected));
  FITD_ASSIGN_OR_RETURN(const Position to, EarlierPosition(transaction, alias, from));
  const absl::StatusOr<StoredVersion> version = FindVersion(transaction, {alias.name, to.version});
  if (absl::IsNotFound(version.status())) {
    return Error(reason::kNoEarlierVersion,
                 "{}@{} pointed at version {}, which has been deleted; promote another", alias.name,
                 alias.alias, to.version);
  }
  FITD_RETURN_IF_ERROR(version.status());
  return RollbackPlan{from, to, *version};
}

// Nobody is watching, so whatever a person should decide is a refusal.
absl::StatusOr<v1::AliasChange> VetRetrained(Transaction& transaction, const Reference& alias,
                                             const v1::ModelVersion& model,
                                             const v1::Retraining& retraining) {
  FITD_RETURN_IF_ERROR(CheckBetter(retraining.comparison()));
  FITD_ASSIGN_OR_RETURN(const Reference source, Reference::Parse(retraining.source()));
  FITD_RETURN_IF_ERROR(PresentPosition(transaction, alias, source.version).status());
  FITD_ASSIGN_OR_RETURN(const auto experiment, FindExperiment(transaction, alias));
  if (experiment) {
    return Error(reason::kInUse, "{0}@{1} is trying {0}:{2}, so the alias stays", alias.name,
                 alias.alias, experiment->candidate.version);
  }
  FITD_ASSIGN_OR_RETURN(const v1::ModelVersion present, FindRecord(transaction, source));
  v1::AliasChange change =
      DescribeChange(alias, v1::ALIAS_ACTION_SET, source.version, model.version(), model.actor());
  *change.mutable_comparison() = retraining.comparison();
  AddWarnings(WarnOfChanges(model, present), *change.mutable_warnings());
  for (const v1::Warning& warning : change.warnings()) {
    // New labels are what new rows are for.
    if (warning.reason() != "ANSWERS_CHANGED")
      return Error(reason::kUnsuitableData, "{}, so the alias stays", warning.message());
  }
  return change;
}

}  // namespace

absl::Status PromoteRetrained(Transaction& transaction, const v1::ModelVersion& model,
                              v1::Retraining& retraining) {
  if (!retraining.has_comparison()) return absl::OkStatus();
  retraining.mutable_comparison()->set_candidate(VersionName(model.name(), model.version()));
  retraining.mutable_comparison()->set_present(retraining.source());
  const Reference alias{model.name(), 0, retraining.alias()};
  const absl::StatusOr<v1::AliasChange> change =
      VetRetrained(transaction, alias, model, retraining);
  if (const absl::Status& status = change.status(); absl::IsFailedPrecondition(status) ||
                                                    absl::IsAborted(status) ||
                                                    absl::IsInvalidArgument(status)) {
    *retraining.mutable_refusal() = ToMessage(status);
    return absl::OkStatus();
  }
  FITD_RETURN_IF_ERROR(change.status());
  FITD_ASSIGN_OR_RETURN(const Position from, PresentPosition(transaction, alias, {}));
  retraining.set_promoted(true);
  return Move(transaction, *change, from, {model.version()}).status();
}

absl::StatusOr<v1::AliasChange> Aliases::Apply(
    bool dry_run, absl::FunctionRef<absl::StatusOr<v1::AliasChange>(Transaction&)> change) {
  if (dry_run) {
    std::optional<v1::AliasChange> planned;
    const absl::Status undone = store_.catalog->Transact([&](Transaction& transaction) {
      FITD_ASSIGN_OR_RETURN(planned, change(transaction));
      return absl::CancelledError();
    });
    if (!planned) return undone;
    return *std::move(planned);
  }
  FITD_ASSIGN_OR_RETURN(v1::AliasChange done, store_.catalog->Transact(change));
  cache_.Refresh(done.model());
  return done;
}

absl::StatusOr<v1::AliasChange> Aliases::Vet(const v1::SetAliasRequest& request,
                                             const LoadedModel& model, const Reference& present,
                                             Deadline deadline) const {
  const std::string incumbent =
      present.version == 0 ? "" : VersionName(present.name, present.version);
  v1::AliasChange findings;
  if (incumbent == model.name) return findings;
  const Versions versions(store_, cache_);
  FITD_ASSIGN_OR_RETURN(const v1::ModelVersion record, versions.Get(model.name));
  if (!incumbent.empty()) {
    FITD_ASSIGN_OR_RETURN(const v1::ModelVersion earlier, versions.Get(incumbent));
    AddWarnings(WarnOfChanges(record, earlier), *findings.mutable_warnings());
  }
  if (!request.has_if_better_on()) return findings;
  const v1::Data& data = request.if_better_on();
  FITD_ASSIGN_OR_RETURN(const ModelHandle other,
                        incumbent.empty() ? ModelHandle() : cache_.Resolve(incumbent));
  const std::string hash = data.has_file()
                               ? Sha256(data.file().content())
                               : datasets_.Get(data.dataset()).value_or(v1::Dataset()).data_hash();
  FITD_RETURN_IF_ERROR(CheckNotTrainingFile(record, hash));
  FITD_ASSIGN_OR_RETURN(*findings.mutable_comparison(),
                        PassGate(model, other.get(), data, datasets_, deadline));
  return findings;
}

absl::StatusOr<v1::AliasChange> Aliases::Set(const v1::SetAliasRequest& request,
                                             const std::string& actor, Deadline deadline,
                                             const v1::Comparison* passed) {
  const absl::Cleanup release = [&] { datasets_.Release(request.if_better_on().dataset()); };
  FITD_RETURN_IF_ERROR(CheckName(request.alias(), "alias"));
  if (request.has_experiment()) FITD_RETURN_IF_ERROR(CheckExperiment(request.experiment()));
  FITD_ASSIGN_OR_RETURN(const StoredVersion target, FindVersion(*store_.catalog, request.model()));
  FITD_ASSIGN_OR_RETURN(const ModelHandle model, cache_.Load(target));
  const Reference alias{target.name, 0, request.alias()};
  FITD_ASSIGN_OR_RETURN(const Position seen, store_.catalog->Read([&](Transaction& transaction) {
    return PresentPosition(transaction, alias, Expected(request));
  }));
  FITD_ASSIGN_OR_RETURN(const v1::AliasChange findings,
                        Vet(request, *model, {alias.name, seen.version}, deadline));
  return Apply(request.dry_run(), [&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    FITD_RETURN_IF_ERROR(FindVersion(transaction, {target.name, target.version}).status());
    // The gate has shown nothing about a version that the alias has moved to since.
    FITD_ASSIGN_OR_RETURN(
        const Position from,
        PresentPosition(transaction, alias,
                        request.has_if_better_on() ? seen.version : Expected(request)));
    v1::AliasChange change =
        DescribeChange(alias, v1::ALIAS_ACTION_SET, from.version, target.version, actor);
    change.MergeFrom(findings);
    if (passed != nullptr) *change.mutable_comparison() = *passed;
    if (request.has_experiment()) {
      change.set_action(v1::ALIAS_ACTION_START_EXPERIMENT);
      change.set_version(from.version);
      *change.mutable_experiment() = request.experiment();
      change.mutable_experiment()->set_version(target.version);
      return StartExperiment(transaction, std::move(change));
    }
    if (from.version != target.version)
      return Move(transaction, std::move(change), from, {target.version});
    FITD_ASSIGN_OR_RETURN(const auto ended, EndExperiment(transaction, alias, {}, actor));
    return ended.value_or(change);
  });
}

absl::StatusOr<v1::AliasChange> Aliases::Rollback(const v1::RollbackAliasRequest& request,
                                                  const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const Reference alias, ParseAlias(request.model()));
  FITD_ASSIGN_OR_RETURN(const StoredTarget now, FindTarget(*store_.catalog, request.model()));
  if (now.experiment) {
    return Apply(
        request.dry_run(), [&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
          FITD_ASSIGN_OR_RETURN(const auto ended,
                                EndExperiment(transaction, alias, Expected(request), actor));
          if (ended) return *ended;
          return Error(reason::kAliasMoved, "another call has just ended the experiment of {}",
                       request.model());
        });
  }
  FITD_ASSIGN_OR_RETURN(const RollbackPlan first,
                        store_.catalog->Read([&](Transaction& transaction) {
                          return PlanRollback(transaction, alias, Expected(request));
                        }));
  FITD_ASSIGN_OR_RETURN(const ModelHandle earlier, cache_.Load(first.version));
  FITD_ASSIGN_OR_RETURN(const v1::AliasChange findings,
                        Vet({}, *earlier, {alias.name, first.from.version}, {}));
  return Apply(request.dry_run(), [&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    // Of two rollbacks at once, one is refused: nobody meant to go back two steps.
    FITD_ASSIGN_OR_RETURN(const RollbackPlan plan,
                          PlanRollback(transaction, alias, first.from.version));
    v1::AliasChange change =
        DescribeChange(alias, v1::ALIAS_ACTION_ROLLBACK, plan.from.version, plan.to.version, actor);
    change.MergeFrom(findings);
    return Move(transaction, std::move(change), plan.from, plan.to);
  });
}

absl::StatusOr<v1::AliasChange> Aliases::Delete(const v1::DeleteAliasRequest& request,
                                                const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const Reference alias, ParseAlias(request.model()));
  return Apply(/*dry_run=*/false, [&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    FITD_RETURN_IF_ERROR(FindVersion(transaction, alias).status());
    FITD_ASSIGN_OR_RETURN(const Position from,
                          PresentPosition(transaction, alias, Expected(request)));
    return Move(transaction, DescribeChange(alias, v1::ALIAS_ACTION_DELETE, from.version, 0, actor),
                from, {});
  });
}

absl::StatusOr<v1::ListAliasHistoryResponse> Aliases::History(
    const v1::ListAliasHistoryRequest& request) const {
  FITD_ASSIGN_OR_RETURN(const Reference reference, Reference::Parse(request.model()));
  if (reference.version != 0) {
    return Error(reason::kInvalidName, R"(history is kept by model or alias: "{0}" or "{0}@prod")",
                 reference.name);
  }
  FITD_ASSIGN_OR_RETURN(const int64_t size, PageSize(request.page_size()));
  FITD_ASSIGN_OR_RETURN(const int64_t before, PagePosition(request.page_token(), INT64_MAX));
  FITD_ASSIGN_OR_RETURN(
      const SqlRows rows,
      store_.catalog->Query(
          "SELECT record, CAST(id AS TEXT) AS token FROM alias_history WHERE name = ?1 AND "
          "?2 IN ('', alias) AND id < ?3 ORDER BY id DESC LIMIT ?4",
          {reference.name, reference.alias, before, size + 1}));
  // An empty history is more often a misspelled name.
  if (rows.empty() && request.page_token().empty()) {
    FITD_RETURN_IF_ERROR(FindVersion(*store_.catalog, request.model()).status());
  }
  v1::ListAliasHistoryResponse page;
  FITD_RETURN_IF_ERROR(
      FillPage(rows, size, *page.mutable_changes(), *page.mutable_next_page_token()));
  return page;
}

}  // namespace fitd
