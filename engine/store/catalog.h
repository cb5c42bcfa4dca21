// The database of records. Users' text reaches it only as bound parameters.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "engine/base/status.h"

namespace fitd {

struct SqlBytes {
  std::string_view bytes;
};
// NULL, an integer, text or bytes.
using SqlParameter = std::variant<std::monostate, int64_t, std::string_view, SqlBytes>;

// NULL reads as 0 or "".
struct SqlCell {
  enum class Type { kNull, kInteger, kText, kBytes };

  // It views the cell.
  SqlParameter AsParameter() const;

  Type type = Type::kNull;
  int64_t integer = 0;
  std::string text;  // Or bytes.
};
using SqlRow = std::vector<SqlCell>;
using SqlRows = std::vector<SqlRow>;

// Its SQL is what SQLite and PostgreSQL read alike.
class Transaction {
 public:
  virtual ~Transaction() = default;

  // One statement, whose parameters are ?1, ?2 and so on.
  virtual absl::StatusOr<SqlRows> Execute(std::string_view sql,
                                          std::span<const SqlParameter> parameters) = 0;
  // Statements that define tables, whose types are INTEGER, TEXT and BLOB.
  virtual absl::Status Define(std::string_view script) = 0;

  absl::StatusOr<SqlRows> Query(std::string_view sql,
                                std::initializer_list<SqlParameter> parameters = {}) {
    return Execute(sql, parameters);
  }
  absl::Status Run(std::string_view sql, std::initializer_list<SqlParameter> parameters = {}) {
    return Execute(sql, parameters).status();
  }
};

// Thread-safe. Transactions that write run one at a time, among all processes. So they must be
// short, and none may start another.
class Catalog {
 public:
  virtual ~Catalog() = default;

  // Whether other processes use it too.
  virtual bool is_shared() const = 0;
  // Where it is, without any secret.
  virtual std::string location() const = 0;

  // Brings the schema up to date. `migrations[i]` is the script from schema i to schema i + 1; each
  // is applied whole or not at all.
  absl::Status Migrate(std::span<const char* const> migrations);

  // Returns what `work` does: a Status or StatusOr. If it is OK, the changes are on disk. If not,
  // there are none; except that after UNAVAILABLE they may all be there.
  template <typename Work>
  auto Transact(Work work) {
    return RunAs(Access::kWrite, work);
  }

  // For work that changes nothing. It sees one moment.
  template <typename Work>
  auto Read(Work work) {
    return RunAs(Access::kRead, work);
  }
  // Read() that may take long without holding anyone up.
  template <typename Work>
  auto ReadAtLength(Work work) {
    return RunAs(Access::kLongRead, work);
  }

  // Transact() for work that deletes, or that ends a job. On a full disk it runs again in the room
  // that the catalog keeps in reserve, since even a deletion must first be written. Within seconds,
  // the files of an embedded catalog no longer hold what it deleted or overwrote.
  template <typename Work>
  auto TransactToFree(Work work) {
    return RunAs(Access::kFree, work);
  }

  // Read() and Transact() of one statement.
  absl::StatusOr<SqlRows> Query(std::string_view sql,
                                std::initializer_list<SqlParameter> parameters = {}) {
    return Read([&](Transaction& transaction) { return transaction.Query(sql, parameters); });
  }
  absl::StatusOr<SqlRows> Change(std::string_view sql,
                                 std::initializer_list<SqlParameter> parameters = {}) {
    return Transact([&](Transaction& transaction) { return transaction.Query(sql, parameters); });
  }

 protected:
  enum class Access { kRead, kLongRead, kWrite, kFree };

  virtual absl::Status Commit(Access access,
                              absl::FunctionRef<absl::Status(Transaction&)> work) = 0;

 private:
  static absl::Status StatusPart(const absl::Status& status) { return status; }
  template <typename T>
  static absl::Status StatusPart(const absl::StatusOr<T>& result) {
    return result.status();
  }

  template <typename Work>
  std::invoke_result_t<Work&, Transaction&> RunAs(Access access, Work& work) {
    std::invoke_result_t<Work&, Transaction&> result;
    FITD_RETURN_IF_ERROR(Commit(access, [&](Transaction& transaction) {
      result = work(transaction);
      return StatusPart(result);
    }));
    return result;
  }
};

// Creates the file if need be. `reserve_path` is for a file that holds room for a full disk; a
// catalog that nothing is deleted from needs none.
absl::StatusOr<std::unique_ptr<Catalog>> OpenSqlite(const std::string& path,
                                                    const std::string& reserve_path = "");

// `url` is libpq's, as in postgresql://user@host/database. No message repeats it.
absl::StatusOr<std::unique_ptr<Catalog>> OpenPostgres(const std::string& url);

// The first cell of each row.
std::vector<std::string> FirstCells(const SqlRows& rows);

}  // namespace fitd
