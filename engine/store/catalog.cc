#include "engine/store/catalog.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sqlite3.h>
#include <unistd.h>

#include <filesystem>

#include "engine/store/file.h"

namespace fitd {
namespace {

constexpr off_t kReserveBytes = 1 << 20;

absl::Status Check(sqlite3* database, int code) {
  if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
  const Reason& cause = code == SQLITE_FULL                               ? reason::kDiskFull
                        : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? reason::kDamagedFile
                                                                          : reason::kStorageFailure;
  return Error(cause, "the catalog failed: {}", sqlite3_errmsg(database));
}

absl::Status RunScript(sqlite3* database, const char* script) {
  return Check(database, sqlite3_exec(database, script, nullptr, nullptr, nullptr));
}

int Bind(sqlite3_stmt* statement, int index, const SqlParameter& parameter) {
  // SQLite takes a null pointer for NULL, not for the empty string.
  const auto start = [](std::string_view text) { return text.empty() ? "" : text.begin(); };
  if (const auto* integer = std::get_if<int64_t>(&parameter)) {
    return sqlite3_bind_int64(statement, index, *integer);
  }
  if (const auto* text = std::get_if<std::string_view>(&parameter)) {
    return sqlite3_bind_text64(statement, index, start(*text), text->size(), SQLITE_STATIC,
                               SQLITE_UTF8);
  }
  if (const auto* blob = std::get_if<SqlBytes>(&parameter)) {
    return sqlite3_bind_blob64(statement, index, start(blob->bytes), blob->bytes.size(),
                               SQLITE_STATIC);
  }
  return sqlite3_bind_null(statement, index);
}

SqlCell ReadCell(sqlite3_stmt* statement, int index) {
  if (sqlite3_column_type(statement, index) == SQLITE_INTEGER) {
    return {sqlite3_column_int64(statement, index)};
  }
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {0, {bytes, bytes + sqlite3_column_bytes(statement, index)}};
}

}  // namespace

absl::StatusOr<SqlRows> Transaction::Query(std::string_view sql,
                                           std::initializer_list<SqlParameter> parameters) {
  sqlite3_stmt* statement = nullptr;
  const absl::Cleanup finalize = [&] { sqlite3_finalize(statement); };
  FITD_RETURN_IF_ERROR(
      Check(database_, sqlite3_prepare_v2(database_, sql.data(), static_cast<int>(sql.size()),
                                          &statement, nullptr)));
  int index = 0;
  for (const SqlParameter& parameter : parameters) {
    FITD_RETURN_IF_ERROR(Check(database_, Bind(statement, ++index, parameter)));
  }
  SqlRows rows;
  int code = 0;
  while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
    SqlRow& row = rows.emplace_back();
    for (int i = 0; i < sqlite3_column_count(statement); ++i) row.push_back(ReadCell(statement, i));
  }
  FITD_RETURN_IF_ERROR(Check(database_, code));
  return rows;
}

Catalog::Catalog(sqlite3* database) : database_(database, sqlite3_close) {}

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::Open(const std::string& path,
                                                       std::span<const char* const> migrations) {
  sqlite3* database = nullptr;
  const int code =
      sqlite3_open_v2(path.c_str(), &database, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, nullptr);
  auto catalog = std::make_unique<Catalog>(database);
  FITD_RETURN_IF_ERROR(Check(database, code));
  // In write-ahead mode only FULL syncs at every commit, which "nothing acknowledged is lost"
  // needs.
  FITD_RETURN_IF_ERROR(RunScript(database, R"(
      PRAGMA busy_timeout = 10000;
      PRAGMA auto_vacuum = FULL;
      PRAGMA journal_mode = WAL;
      PRAGMA synchronous = FULL;
      PRAGMA foreign_keys = ON;)"));
  FITD_RETURN_IF_ERROR(catalog->Migrate(migrations));
  catalog->RefillReserve();
  return catalog;
}

absl::StatusOr<std::unique_ptr<Catalog>> Catalog::OpenToRead(const std::string& path) {
  sqlite3* database = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &database, SQLITE_OPEN_READONLY, nullptr);
  auto catalog = std::make_unique<Catalog>(database);
  FITD_RETURN_IF_ERROR(Check(database, code));
  FITD_RETURN_IF_ERROR(RunScript(database, "PRAGMA busy_timeout = 10000"));
  return catalog;
}

absl::Status Catalog::CopyTo(const std::string& path) const {
  // In write-ahead mode, a second connection sees one moment and blocks no writer.
  FITD_ASSIGN_OR_RETURN(const auto reader,
                        OpenToRead(sqlite3_db_filename(database_.get(), "main")));
  return Transaction(reader->database_.get()).Run("VACUUM INTO ?1", {path});
}

std::string Catalog::ReservePath() const {
  return std::filesystem::path(sqlite3_db_filename(database_.get(), "main"))
      .replace_filename("reserve");
}

void Catalog::RefillReserve() const {
  // Where there is no room for it, the server is still of use.
  if (const auto file = File::Open(ReservePath(), O_WRONLY | O_CREAT); file.ok()) {
    posix_fallocate(file->descriptor(), 0, kReserveBytes);
  }
}

void Catalog::ReleaseReserve() const { unlink(ReservePath().c_str()); }

absl::Status Catalog::Migrate(std::span<const char* const> migrations) {
  FITD_ASSIGN_OR_RETURN(const SqlRows found, Query("PRAGMA user_version"));
  const auto present = static_cast<size_t>(found[0][0].integer);
  if (present > migrations.size()) {
    return Error(reason::kNewerFormat,
                 "the catalog has schema {}, but this fitd reads up to {}; upgrade fitd", present,
                 migrations.size());
  }
  for (size_t schema = present; schema < migrations.size(); ++schema) {
    FITD_RETURN_IF_ERROR(Commit([&](Transaction& transaction) {
      FITD_RETURN_IF_ERROR(RunScript(database_.get(), migrations[schema]));
      return transaction.Run(fmt::format("PRAGMA user_version = {}", schema + 1));
    }));
  }
  return absl::OkStatus();
}

absl::Status Catalog::Commit(absl::FunctionRef<absl::Status(Transaction&)> work) {
  const std::lock_guard lock(mutex_);
  sqlite3* database = database_.get();
  FITD_RETURN_IF_ERROR(RunScript(database, "BEGIN"));
  const absl::Cleanup roll_back = [database] {
    if (sqlite3_get_autocommit(database) == 0) RunScript(database, "ROLLBACK").IgnoreError();
  };
  Transaction transaction(database);
  FITD_RETURN_IF_ERROR(work(transaction));
  return RunScript(database, "COMMIT");
}

std::vector<std::string> FirstCells(const SqlRows& rows) {
  std::vector<std::string> cells;
  for (const SqlRow& row : rows) cells.push_back(row[0].text);
  return cells;
}

}  // namespace fitd
