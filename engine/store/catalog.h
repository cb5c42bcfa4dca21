// The database of records. Users' text reaches it only as bound parameters.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "engine/base/status.h"

struct sqlite3;

namespace fitd {

struct SqlBytes {
  std::string_view bytes;
};
// NULL, an integer, text or bytes.
using SqlParameter = std::variant<std::monostate, int64_t, std::string_view, SqlBytes>;

// NULL reads as 0 or "".
struct SqlCell {
  int64_t integer = 0;
  std::string text;  // Or bytes.
};
using SqlRow = std::vector<SqlCell>;
using SqlRows = std::vector<SqlRow>;

class Transaction {
 public:
  explicit Transaction(sqlite3* database) : database_(database) {}

  // One statement, whose parameters are ?1, ?2 and so on.
  absl::StatusOr<SqlRows> Query(std::string_view sql,
                                std::initializer_list<SqlParameter> parameters = {});
  absl::Status Run(std::string_view sql, std::initializer_list<SqlParameter> parameters = {}) {
    return Query(sql, parameters).status();
  }

 private:
  sqlite3* database_;
};

// Thread-safe. Transactions run one at a time, so they must be short and must not nest.
class Catalog {
 public:
  // Creates the database or brings it up to date. `migrations[i]` is the script from schema i to
  // schema i + 1; each is applied whole or not at all.
  static absl::StatusOr<std::unique_ptr<Catalog>> Open(const std::string& path,
                                                       std::span<const char* const> migrations);

  static absl::StatusOr<std::unique_ptr<Catalog>> OpenToRead(const std::string& path);

  explicit Catalog(sqlite3* database);

  // Writes the database as it stands into the empty file at `path`. Transactions go on meanwhile.
  absl::Status CopyTo(const std::string& path) const;

  // Returns what `work` does: a Status or StatusOr. If it is OK, the changes are on disk; if not,
  // there are none.
  template <typename Work>
  std::invoke_result_t<Work, Transaction&> Transact(Work work) {
    std::invoke_result_t<Work, Transaction&> result;
    FITD_RETURN_IF_ERROR(Commit([&](Transaction& transaction) {
      result = work(transaction);
      return StatusPart(result);
    }));
    return result;
  }

  // Transact() for work that deletes. On a full disk it tries again in the room that the catalog
  // keeps in reserve, since even a deletion must first be written.
  template <typename Work>
  std::invoke_result_t<Work, Transaction&> TransactToFree(Work work) {
    auto result = Transact(work);
    if (ReasonOf(StatusPart(result)) != reason::kDiskFull.name) return result;
    ReleaseReserve();
    return Transact(work);
  }
  // Call once room has been made.
  void RefillReserve() const;

  // A transaction of one statement.
  absl::StatusOr<SqlRows> Query(std::string_view sql,
                                std::initializer_list<SqlParameter> parameters = {}) {
    return Transact([&](Transaction& transaction) { return transaction.Query(sql, parameters); });
  }

 private:
  static absl::Status StatusPart(const absl::Status& status) { return status; }
  template <typename T>
  static absl::Status StatusPart(const absl::StatusOr<T>& result) {
    return result.status();
  }

  absl::Status Commit(absl::FunctionRef<absl::Status(Transaction&)> work);
  std::string ReservePath() const;
  void ReleaseReserve() const;
  absl::Status Migrate(std::span<const char* const> migrations);

  std::mutex mutex_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> database_;
};

// The first cell of each row.
std::vector<std::string> FirstCells(const SqlRows& rows);

}  // namespace fitd
