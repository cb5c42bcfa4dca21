#include <absl/cleanup/cleanup.h>

#include <condition_variable>
#include <mutex>

#include "engine/store/postgres_connection.h"

namespace fitd {
namespace {

constexpr int kMaxConnections = 8;

// Each setting ends with its transaction, so a pooler may stand in between. The timeout ends the
// turn of a writer that has been paused. A writer's statements must see what was committed while it
// waited for the lock, whose number spells "fitd".
constexpr char kBeginToWrite[] = R"(
    BEGIN ISOLATION LEVEL READ COMMITTED;
    SET LOCAL idle_in_transaction_session_timeout = '5s';
    SELECT pg_advisory_xact_lock(1718187108))";
constexpr char kBeginToRead[] = R"(
    BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY;
    SET LOCAL idle_in_transaction_session_timeout = '1min')";

class PostgresCatalog final : public Catalog {
 public:
  using Connection = std::unique_ptr<PostgresConnection>;

  PostgresCatalog(std::string url, Connection first)
      : url_(std::move(url)), location_(first->location()) {
    idle_.push_back(std::move(first));
  }

  bool is_shared() const override { return true; }
  std::string location() const override { return location_; }

 private:
  absl::Status Commit(Access access, absl::FunctionRef<absl::Status(Transaction&)> work) override {
    FITD_ASSIGN_OR_RETURN(Connection connection, Take());
    const absl::Cleanup give_back = [&] { GiveBack(std::move(connection)); };
    FITD_RETURN_IF_ERROR(
        Begin(access >= Access::kWrite ? kBeginToWrite : kBeginToRead, connection));
    const absl::Status status = work(*connection);
    const absl::Status ended = connection->RunScript(status.ok() ? "COMMIT" : "ROLLBACK");
    return status.ok() ? ended : status;
  }

  // Null if the caller is to connect. While the server is away one caller at a time tries it, and
  // the others are told at once, so that no threads pile up here.
  absl::StatusOr<Connection> Take() {
    std::unique_lock lock(mutex_);
    freed_.wait(lock, [&] { return taken_ < kMaxConnections || !outage_.ok(); });
    if (!outage_.ok() && taken_ > 0) return outage_;
    ++taken_;
    if (idle_.empty()) return nullptr;
    Connection connection = std::move(idle_.back());
    idle_.pop_back();
    return connection;
  }

  void GiveBack(Connection connection) {
    const std::lock_guard lock(mutex_);
    --taken_;
    if (connection && connection->is_idle()) idle_.push_back(std::move(connection));
    freed_.notify_all();
  }

  // A kept connection may have been cut long ago. No work has run yet, so a new one may try.
  absl::Status Begin(const char* script, Connection& connection) {
    absl::Status status;
    if (!connection || !connection->RunScript(script).ok()) {
      absl::StatusOr<Connection> fresh = PostgresConnection::Open(url_);
      status = fresh.ok() ? (*fresh)->RunScript(script) : fresh.status();
      connection = fresh.ok() ? *std::move(fresh) : nullptr;
    }
    const std::lock_guard lock(mutex_);
    outage_ = status;
    if (!outage_.ok()) idle_.clear();
    return status;
  }

  const std::string url_;
  const std::string location_;
  std::mutex mutex_;
  std::condition_variable freed_;
  std::vector<Connection> idle_;
  int taken_ = 0;
  absl::Status outage_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Catalog>> OpenPostgres(const std::string& url) {
  FITD_RETURN_IF_ERROR(PostgresConnection::CheckUrl(url));
  FITD_ASSIGN_OR_RETURN(auto connection, PostgresConnection::Open(url));
  return std::make_unique<PostgresCatalog>(url, std::move(connection));
}

}  // namespace fitd
