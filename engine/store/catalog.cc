#include "engine/store/catalog.h"

namespace fitd {
namespace {

// Returns whether there was a step left.
absl::StatusOr<bool> MigrateOnce(Transaction& transaction,
                                 std::span<const char* const> migrations) {
  FITD_RETURN_IF_ERROR(
      transaction.Define("CREATE TABLE IF NOT EXISTS migrations (step INTEGER PRIMARY KEY)"));
  FITD_ASSIGN_OR_RETURN(const SqlRows found, transaction.Query("SELECT max(step) FROM migrations"));
  const int64_t present = found[0][0].integer;
  if (present < 0 || present > std::ssize(migrations)) {
    return Error(reason::kNewerFormat,
                 "the catalog has schema {}, but this fitd reads up to {}; upgrade fitd", present,
                 migrations.size());
  }
  if (present == std::ssize(migrations)) return false;
  FITD_RETURN_IF_ERROR(transaction.Define(migrations[present]));
  FITD_RETURN_IF_ERROR(transaction.Run("INSERT INTO migrations VALUES (?1)", {present + 1}));
  return true;
}

}  // namespace

SqlParameter SqlCell::AsParameter() const {
  if (type == Type::kInteger) return integer;
  if (type == Type::kText) return std::string_view(text);
  if (type == Type::kBytes) return SqlBytes{text};
  return {};
}

absl::Status Catalog::Migrate(std::span<const char* const> migrations) {
  for (bool more = true; more;) {
    FITD_ASSIGN_OR_RETURN(more, TransactToFree([&](Transaction& transaction) {
                            return MigrateOnce(transaction, migrations);
                          }));
  }
  return absl::OkStatus();
}

std::vector<std::string> FirstCells(const SqlRows& rows) {
  std::vector<std::string> cells;
  for (const SqlRow& row : rows) cells.push_back(row[0].text);
  return cells;
}

}  // namespace fitd
