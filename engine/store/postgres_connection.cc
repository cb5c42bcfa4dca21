#include "engine/store/postgres_connection.h"

#include <absl/strings/str_replace.h>
#include <endian.h>
#include <libpq-fe.h>
#include <poll.h>

#include <algorithm>
#include <array>

#include "engine/store/reasons.h"

namespace fitd {
namespace {

// Longer than a stalled writer can hold the others up.
constexpr int kSilenceMilliseconds = 10'000;
constexpr int kBinary = 1;
enum TypeId : Oid { kBytea = 17, kInt8 = 20, kInt4 = 23, kText = 25 };

// libpq's messages go on with hints and further attempts.
std::string_view FirstLine(std::string_view text) { return text.substr(0, text.find('\n')); }

// By the classes of PostgreSQL's "Error Codes".
absl::Status ErrorOf(const PGresult* result) {
  const auto field = [&](int code) -> std::string_view {
    const char* text = PQresultErrorField(result, code);
    return text == nullptr ? "" : text;
  };
  const std::string_view state = field(PG_DIAG_SQLSTATE);
  const std::string_view message =
      state.empty() ? FirstLine(PQresultErrorMessage(result)) : field(PG_DIAG_MESSAGE_PRIMARY);
  if (state == "53100") return Error(reason::kDiskFull, "the catalog failed: {}", message);
  if (state == "22021") return Error(reason::kInvalidRequest, "the catalog takes no NUL in a name");
  if (state == "42501") return Error(reason::kMisconfigured, "the catalog refuses: {}", message);
  // The connection, a read-only standby, a conflict, resources, and shutdowns or timeouts.
  constexpr std::string_view kPassing[] = {"08", "25", "40", "53", "57"};
  if (state.empty() || std::ranges::count(kPassing, state.substr(0, 2)) > 0) {
    return Error(reason::kCatalogAway, "the catalog is unavailable: {}", message);
  }
  return Error(reason::kStorageFailure, "the catalog failed: {}", message);
}

SqlCell ReadCell(const PGresult* result, int row, int column) {
  if (PQgetisnull(result, row, column) != 0) return {};
  const std::string_view bytes(PQgetvalue(result, row, column), PQgetlength(result, row, column));
  const Oid type = PQftype(result, column);
  if (type != kInt8 && type != kInt4) {
    return {type == kBytea ? SqlCell::Type::kBytes : SqlCell::Type::kText, 0, std::string(bytes)};
  }
  uint64_t bits = 0;
  for (const unsigned char byte : bytes) bits = bits << 8 | byte;
  return {SqlCell::Type::kInteger,
          type == kInt4 ? static_cast<int32_t>(bits) : static_cast<int64_t>(bits)};
}

}  // namespace

absl::Status PostgresConnection::CheckUrl(const std::string& url) {
  const size_t at = url.find('@');
  const bool has_scheme = url.starts_with("postgresql://") || url.starts_with("postgres://");
  const bool is_plain =
      at == std::string::npos || (at == url.rfind('@') && at < url.find('/', url.find("//") + 2));
  const std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)> parsed(
      PQconninfoParse(url.c_str(), nullptr), PQconninfoFree);
  if (has_scheme && is_plain && parsed) return absl::OkStatus();
  return Error(reason::kMisconfigured,
               "--catalog is not of the form postgresql://USER:PASSWORD@HOST:PORT/DATABASE, with "
               "libpq's options; in a password, write @ as %40, / as %2F and % as %25");
}

absl::StatusOr<std::unique_ptr<PostgresConnection>> PostgresConnection::Open(
    const std::string& url) {
  // The URL comes after the defaults, so that it may override them. Of several hosts, libpq would
  // otherwise take the first that answers, even a standby.
  const std::array<const char*, 7> keys = {"connect_timeout",
                                           "keepalives_idle",
                                           "target_session_attrs",
                                           "fallback_application_name",
                                           "dbname",
                                           "client_encoding",
                                           nullptr};
  const std::array<const char*, 7> values = {"5",         "30",   "read-write", "fitd",
                                             url.c_str(), "UTF8", nullptr};
  PGconn* raw = PQconnectdbParams(keys.data(), values.data(), /*expand_dbname=*/1);
  auto connection = std::make_unique<PostgresConnection>(raw);
  if (PQstatus(raw) != CONNECTION_OK || PQsetnonblocking(raw, 1) != 0) {
    return connection->Lose(PQerrorMessage(raw));
  }
  PQsetNoticeProcessor(raw, [](void*, const char*) {}, nullptr);
  return connection;
}

PostgresConnection::PostgresConnection(pg_conn* connection) : connection_(connection, PQfinish) {}

absl::StatusOr<SqlRows> PostgresConnection::Execute(std::string_view sql,
                                                    std::span<const SqlParameter> parameters) {
  FITD_RETURN_IF_ERROR(loss_);
  const size_t count = parameters.size();
  std::vector<Oid> types(count);
  std::vector<const char*> values(count);
  std::vector<int> lengths(count);
  std::vector<uint64_t> integers(count);
  const auto bind = [&](size_t i, Oid type, std::string_view bytes) {
    types[i] = type;
    values[i] = bytes.empty() ? "" : bytes.begin();  // A null pointer would mean NULL.
    lengths[i] = static_cast<int>(bytes.size());
  };
  for (size_t i = 0; i < count; ++i) {
    if (const auto* integer = std::get_if<int64_t>(&parameters[i])) {
      integers[i] = htobe64(*integer);
      bind(i, kInt8, {reinterpret_cast<const char*>(&integers[i]), sizeof(uint64_t)});
    } else if (const auto* text = std::get_if<std::string_view>(&parameters[i])) {
      bind(i, kText, *text);
    } else if (const auto* blob = std::get_if<SqlBytes>(&parameters[i])) {
      bind(i, kBytea, blob->bytes);
    }
  }
  std::string statement(sql);
  std::ranges::replace(statement, '?', '$');
  const std::vector<int> formats(count, kBinary);
  FITD_ASSIGN_OR_RETURN(
      const Result result,
      Await(PQsendQueryParams(connection_.get(), statement.c_str(), static_cast<int>(count),
                              types.data(), values.data(), lengths.data(), formats.data(),
                              kBinary) != 0));
  SqlRows rows(PQntuples(result.get()));
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      rows[row].push_back(ReadCell(result.get(), row, column));
    }
  }
  return rows;
}

// Pages of a list need names in the order of their bytes, whatever the database's locale.
absl::Status PostgresConnection::Define(std::string_view script) {
  return RunScript(absl::StrReplaceAll(
      std::string(script),
      {{" INTEGER", " BIGINT"}, {" BLOB", " BYTEA"}, {" TEXT", R"( TEXT COLLATE "C")"}}));
}

absl::Status PostgresConnection::RunScript(const std::string& script) {
  FITD_RETURN_IF_ERROR(loss_);
  return Await(PQsendQuery(connection_.get(), script.c_str()) != 0).status();
}

bool PostgresConnection::is_idle() const {
  return loss_.ok() && PQtransactionStatus(connection_.get()) == PQTRANS_IDLE;
}

std::string PostgresConnection::location() const {
  const PGconn* raw = connection_.get();
  return fmt::format("postgresql://{}:{}/{}", PQhost(raw), PQport(raw), PQdb(raw));
}

absl::StatusOr<PostgresConnection::Result> PostgresConnection::Await(bool sent) {
  if (!sent) return Lose(PQerrorMessage(connection_.get()));
  Result last(nullptr, PQclear);
  absl::Status failure;
  for (;;) {
    FITD_RETURN_IF_ERROR(AwaitReadiness());
    Result next(PQgetResult(connection_.get()), PQclear);
    if (!next) break;
    if (PQresultStatus(next.get()) == PGRES_FATAL_ERROR) failure.Update(ErrorOf(next.get()));
    last = std::move(next);
  }
  // A new connection may find the primary, where this one has a standby.
  if (absl::IsUnavailable(failure)) loss_ = failure;
  if (!failure.ok()) return failure;
  return last;
}

// libpq's blocking calls would wait for ever on a server that hangs.
absl::Status PostgresConnection::AwaitReadiness() {
  PGconn* raw = connection_.get();
  for (;;) {
    const int unsent = PQflush(raw);
    if (unsent < 0) return Lose(PQerrorMessage(raw));
    if (unsent == 0 && PQisBusy(raw) == 0) return absl::OkStatus();
    pollfd watched{PQsocket(raw), static_cast<int16_t>(unsent == 0 ? POLLIN : POLLIN | POLLOUT)};
    if (poll(&watched, 1, kSilenceMilliseconds) == 0) return Lose("it does not respond");
    if (PQconsumeInput(raw) == 0) return Lose(PQerrorMessage(raw));
  }
}

absl::Status PostgresConnection::Lose(std::string_view cause) {
  return loss_ = Error(reason::kCatalogAway, "the catalog is unavailable: {}", FirstLine(cause));
}

}  // namespace fitd
