#pragma once

#include "engine/store/catalog.h"

struct pg_conn;
struct pg_result;

namespace fitd {

// One connection through libpq. A server that is gone, or silent for too long, gives UNAVAILABLE.
class PostgresConnection final : public Transaction {
 public:
  // Refuses a URL of which libpq could take a part of the password for something that it prints.
  static absl::Status CheckUrl(const std::string& url);
  static absl::StatusOr<std::unique_ptr<PostgresConnection>> Open(const std::string& url);

  explicit PostgresConnection(pg_conn* connection);

  absl::StatusOr<SqlRows> Execute(std::string_view sql,
                                  std::span<const SqlParameter> parameters) override;
  absl::Status Define(std::string_view script) override;
  absl::Status RunScript(const std::string& script);

  // Whether it is sound, and outside any transaction.
  bool is_idle() const;
  std::string location() const;

 private:
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  // The last result of what has just been sent.
  absl::StatusOr<Result> Await(bool sent);
  absl::Status AwaitReadiness();
  absl::Status Lose(std::string_view cause);

  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  absl::Status loss_;
};

}  // namespace fitd
