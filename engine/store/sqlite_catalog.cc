#include <absl/cleanup/cleanup.h>
#include <sqlite3.h>

#include <map>
#include <mutex>

#include "engine/base/file.h"
#include "engine/base/ticker.h"
#include "engine/store/catalog.h"
#include "engine/store/disk_reserve.h"

namespace fitd {
namespace {

constexpr int kBusyMilliseconds = 10'000;
constexpr size_t kMaxPreparedStatements = 256;
constexpr auto kUpkeepInterval = std::chrono::seconds(1);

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
  using enum SqlCell::Type;
  const int type = sqlite3_column_type(statement, index);
  if (type == SQLITE_NULL) return {};
  if (type == SQLITE_INTEGER) return {kInteger, sqlite3_column_int64(statement, index)};
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement, index));
  return {type == SQLITE_BLOB ? kBytes : kText,
          0,
          {bytes, bytes + sqlite3_column_bytes(statement, index)}};
}

class SqliteConnection final : public Transaction {
 public:
  absl::Status Open(const std::string& path, int flags) {
    sqlite3* database = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &database, flags, nullptr);
    database_.reset(database);
    FITD_RETURN_IF_ERROR(Check(code));
    return Check(sqlite3_busy_timeout(database, kBusyMilliseconds));
  }

  // Moves the write-ahead log into the database and empties it, unless a reader still needs it.
  absl::Status EmptyLog() {
    sqlite3_busy_timeout(database_.get(), 0);
    const absl::Cleanup restore = [this] {
      sqlite3_busy_timeout(database_.get(), kBusyMilliseconds);
    };
    return Check(sqlite3_wal_checkpoint_v2(database_.get(), nullptr, SQLITE_CHECKPOINT_TRUNCATE,
                                           nullptr, nullptr));
  }

  absl::StatusOr<SqlRows> Execute(std::string_view sql,
                                  std::span<const SqlParameter> parameters) override {
    FITD_ASSIGN_OR_RETURN(sqlite3_stmt* const statement, Prepared(sql));
    const absl::Cleanup reset = [&] {
      sqlite3_reset(statement);
      sqlite3_clear_bindings(statement);
    };
    int index = 0;
    for (const SqlParameter& parameter : parameters) {
      FITD_RETURN_IF_ERROR(Check(Bind(statement, ++index, parameter)));
    }
    SqlRows rows;
    int code = 0;
    while ((code = sqlite3_step(statement)) == SQLITE_ROW) {
      SqlRow& row = rows.emplace_back();
      for (int i = 0; i < sqlite3_column_count(statement); ++i)
        row.push_back(ReadCell(statement, i));
    }
    FITD_RETURN_IF_ERROR(Check(code));
    return rows;
  }

  absl::Status Define(std::string_view script) override {
    return Check(
        sqlite3_exec(database_.get(), std::string(script).c_str(), nullptr, nullptr, nullptr));
  }

  absl::Status Commit(absl::FunctionRef<absl::Status(Transaction&)> work) {
    FITD_RETURN_IF_ERROR(Run("BEGIN"));
    const absl::Cleanup roll_back = [this] {
      if (sqlite3_get_autocommit(database_.get()) == 0) Run("ROLLBACK").IgnoreError();
    };
    FITD_RETURN_IF_ERROR(work(*this));
    return Run("COMMIT");
  }

 private:
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  // Most statements take longer to compile than to run.
  absl::StatusOr<sqlite3_stmt*> Prepared(std::string_view sql) {
    if (const auto known = statements_.find(sql); known != statements_.end())
      return known->second.get();
    if (statements_.size() == kMaxPreparedStatements) statements_.clear();
    sqlite3_stmt* statement = nullptr;
    FITD_RETURN_IF_ERROR(Check(sqlite3_prepare_v2(
        database_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr)));
    statements_.emplace(sql, Statement(statement, sqlite3_finalize));
    return statement;
  }

  absl::Status Check(int code) const {
    if (code == SQLITE_OK || code == SQLITE_DONE) return absl::OkStatus();
    const bool is_of_system = code == SQLITE_IOERR || code == SQLITE_CANTOPEN;
    const Reason& cause = code == SQLITE_FULL                               ? reason::kDiskFull
                          : code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? reason::kDamagedFile
                          : is_of_system ? ReasonForErrno(SystemErrno())
                                         : reason::kStorageFailure;
    return Error(cause, "the catalog failed: {}", sqlite3_errmsg(database_.get()));
  }

  // SQLite does not record it for a failed commit, and then the last call's is the best there is.
  int SystemErrno() const {
    const int recorded = sqlite3_system_errno(database_.get());
    return recorded != 0 ? recorded : errno;
  }

  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_{nullptr, sqlite3_close};
  std::map<std::string, Statement, std::less<>> statements_;
};

class SqliteCatalog final : public Catalog {
 public:
  SqliteCatalog(std::string path, const std::string& reserve_path)
      : path_(std::move(path)), reserve_(reserve_path) {}

  absl::Status Open() {
    FITD_RETURN_IF_ERROR(WithReserve([this] {
      FITD_RETURN_IF_ERROR(connection_.Open(path_, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE));
      // In write-ahead mode only FULL syncs at every commit, which "nothing acknowledged is lost"
      // needs.
      return connection_.Define(R"(
          PRAGMA auto_vacuum = FULL;
          PRAGMA journal_mode = WAL;
          PRAGMA synchronous = FULL;
          PRAGMA secure_delete = ON;
          PRAGMA foreign_keys = ON;)");
    }));
    reserve_.Refill();
    upkeep_ = Every(kUpkeepInterval, [this] { KeepUp(); });
    return absl::OkStatus();
  }

  bool is_shared() const override { return false; }
  std::string location() const override { return path_; }

 private:
  absl::Status Commit(Access access, absl::FunctionRef<absl::Status(Transaction&)> work) override {
    if (access == Access::kLongRead) {
      // In write-ahead mode, a second connection blocks no writer.
      SqliteConnection reader;
      FITD_RETURN_IF_ERROR(reader.Open(path_, SQLITE_OPEN_READONLY));
      return reader.Commit(work);
    }
    const std::lock_guard lock(mutex_);
    if (access != Access::kFree) return connection_.Commit(work);
    log_holds_deleted_data_ = true;
    return WithReserve([&] { return connection_.Commit(work); });
  }

  absl::Status WithReserve(absl::FunctionRef<absl::Status()> write) {
    absl::Status status = write();
    while (ReasonOf(status) == reason::kDiskFull.name && reserve_.Release()) status = write();
    return status;
  }

  // Deleting zeroes the bytes in a page, but the log has the page's earlier versions too.
  void KeepUp() {
    const std::lock_guard lock(mutex_);
    if (log_holds_deleted_data_)
      log_holds_deleted_data_ = !WithReserve([this] { return connection_.EmptyLog(); }).ok();
    reserve_.Refill();
  }

  const std::string path_;
  const DiskReserve reserve_;
  std::mutex mutex_;
  SqliteConnection connection_;
  bool log_holds_deleted_data_ = true;  // A crash may have come between.
  std::jthread upkeep_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> OpenSqlite(const std::string& path,
                                                    const std::string& reserve_path) {
  auto catalog = std::make_unique<SqliteCatalog>(path, reserve_path);
  FITD_RETURN_IF_ERROR(InContext(path, catalog->Open()));
  return catalog;
}

}  // namespace fitd
