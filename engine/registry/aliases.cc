#include "engine/registry/aliases.h"

#include <optional>

#include "engine/base/wording.h"
#include "engine/registry/records.h"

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
  return request.has_expected_version() ? std::optional(request.expected_version()) : std::nullopt;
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
  change.set_name(alias.name);
  change.set_alias(alias.alias);
  change.set_action(action);
  change.set_previous_version(from);
  change.set_version(to);
  change.set_actor(actor);
  *change.mutable_change_time() = Now();
  return change;
}

// Moves or deletes the alias and writes the history. A `to.move` of 0 makes this a new move.
absl::StatusOr<v1::AliasChange> Move(Transaction& transaction, const Reference& alias,
                                     v1::AliasAction action, const Position& from,
                                     const Position& to, const std::string& actor) {
  const v1::AliasChange change = DescribeChange(alias, action, from.version, to.version, actor);
  FITD_ASSIGN_OR_RETURN(
      const SqlRows entry,
      transaction.Query(
          "INSERT INTO alias_history (id, name, alias, version, replaced, record) VALUES ((SELECT "
          "coalesce(max(id), 0) + 1 FROM alias_history), ?1, ?2, ?3, ?4, ?5) RETURNING id",
          {alias.name, alias.alias, to.version, from.move, SqlBytes{change.SerializeAsString()}}));
  FITD_RETURN_IF_ERROR(transaction.Run("DELETE FROM aliases WHERE name = ?1 AND alias = ?2",
                                       {alias.name, alias.alias}));
  FITD_RETURN_IF_ERROR(NoteChange(transaction, alias.name));
  if (to.version == 0) return change;
  FITD_RETURN_IF_ERROR(transaction.Run(
      "INSERT INTO aliases (name, alias, version, move) VALUES (?1, ?2, ?3, ?4)",
      {alias.name, alias.alias, to.version, to.move != 0 ? to.move : entry[0][0].integer}));
  return change;
}

struct Rollback {
  Position from;
  Position to;
  StoredVersion version;
};

absl::StatusOr<Rollback> PlanRollback(Transaction& transaction, const Reference& alias,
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
  return Rollback{from, to, *version};
}

}  // namespace

absl::StatusOr<v1::AliasChange> Aliases::Apply(
    absl::FunctionRef<absl::StatusOr<v1::AliasChange>(Transaction&)> change) {
  FITD_ASSIGN_OR_RETURN(v1::AliasChange done, store_.catalog->Transact(change));
  cache_.Refresh(done.name());
  return done;
}

absl::StatusOr<v1::AliasChange> Aliases::Set(const v1::SetAliasRequest& request,
                                             const std::string& actor) {
  FITD_RETURN_IF_ERROR(CheckName(request.alias(), "alias"));
  FITD_ASSIGN_OR_RETURN(const StoredVersion target, FindVersion(*store_.catalog, request.model()));
  FITD_RETURN_IF_ERROR(cache_.Load(target).status());
  const Reference alias{target.name, 0, request.alias()};
  return Apply([&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    FITD_RETURN_IF_ERROR(FindVersion(transaction, {target.name, target.version}).status());
    FITD_ASSIGN_OR_RETURN(const Position from,
                          PresentPosition(transaction, alias, Expected(request)));
    if (from.version == target.version) {
      return DescribeChange(alias, v1::ALIAS_ACTION_SET, from.version, from.version, actor);
    }
    return Move(transaction, alias, v1::ALIAS_ACTION_SET, from, {target.version}, actor);
  });
}

absl::StatusOr<v1::AliasChange> Aliases::RollBack(const v1::RollBackAliasRequest& request,
                                                  const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const Reference alias, ParseAlias(request.model()));
  FITD_ASSIGN_OR_RETURN(const Rollback first, store_.catalog->Read([&](Transaction& transaction) {
    return PlanRollback(transaction, alias, Expected(request));
  }));
  FITD_RETURN_IF_ERROR(cache_.Load(first.version).status());
  return Apply([&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    // Of two rollbacks at once, one is refused: nobody meant to go back two steps.
    FITD_ASSIGN_OR_RETURN(const Rollback plan,
                          PlanRollback(transaction, alias, first.from.version));
    return Move(transaction, alias, v1::ALIAS_ACTION_ROLL_BACK, plan.from, plan.to, actor);
  });
}

absl::StatusOr<v1::AliasChange> Aliases::Delete(const v1::DeleteAliasRequest& request,
                                                const std::string& actor) {
  FITD_ASSIGN_OR_RETURN(const Reference alias, ParseAlias(request.model()));
  return Apply([&](Transaction& transaction) -> absl::StatusOr<v1::AliasChange> {
    FITD_RETURN_IF_ERROR(FindVersion(transaction, alias).status());
    FITD_ASSIGN_OR_RETURN(const Position from,
                          PresentPosition(transaction, alias, Expected(request)));
    return Move(transaction, alias, v1::ALIAS_ACTION_DELETE, from, {}, actor);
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
