#include <spdlog/spdlog.h>

#include <csignal>
#include <future>

#include <absl/cleanup/cleanup.h>
#include <filesystem>
#include "engine/base/ticker.h"
#include "engine/base/wording.h"
#include "engine/jobs/job_main.h"
#include "engine/store/backup.h"
#include "server/backend.h"
#include "server/grpc/grpc_server.h"
#include "server/http/http_server.h"
#include "server/listener.h"
#include "server/logging.h"
#include "server/resource_limits.h"

namespace fitd {
namespace {

// Past the bound on connections, for health checks and metrics.
constexpr size_t kSpareHttpConnections = 8;

std::string SpillFolderOf(const ServerOptions& options) { return options.store.folder + "/drafts"; }

JobLimits JobLimitsOf(const ServerOptions& options) {
  const StoreOptions& store = options.store;
  std::string objects = store.blobs.empty() ? store.folder : store.blobs;
  if (!objects.starts_with("s3://")) objects = std::filesystem::absolute(objects);
  return {options.threads,
          options.job_memory_mb << 20,
          std::chrono::seconds(options.job_seconds),
          SpillFolderOf(options),
          options.mpi,
          {objects, store.s3}};
}

// Call before any thread starts. Jobs inherit the mask, so a signal to the whole process group
// leaves it to the server to stop and requeue them.
sigset_t BlockSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int signal : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, signal);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The write that raises one of these returns an error too.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

absl::StatusOr<Address> Bind(Listener& listener, std::string_view flag, const std::string& text,
                             const ServerOptions& options) {
  absl::StatusOr<Address> address = Address::Parse(text);
  if (address.ok())
    address = listener.Bind(*address, options.tokens_file.empty() && !options.insecure);
  return address.ok() ? address : InContext(flag, address.status());
}

void AwaitStopSignal(const sigset_t& signals, Tokens& tokens) {
  for (int signal = 0; sigwait(&signals, &signal) == 0 && signal == SIGHUP;) {
    if (!tokens.enabled()) continue;
    if (const absl::StatusOr<size_t> count = tokens.Load(); count.ok()) {
      spdlog::info("read {} again", Count(*count, "token"));
    } else {
      spdlog::error("keeping the earlier tokens: {}", MessageOf(count.status()));
    }
  }
}

// Whatever renews a certificate, such as Kubernetes, seldom can send a signal.
std::jthread WatchCertificate(Tls& tls) {
  if (!tls.current()) return {};
  return Every(std::chrono::seconds(1), [&tls, last = absl::Status()]() mutable {
    const absl::StatusOr<bool> changed = tls.Load();
    if (changed.value_or(false)) spdlog::info("read the TLS files again");
    if (std::exchange(last, changed.status()) != changed.status() && !changed.ok())
      spdlog::error("keeping the earlier certificate: {}", MessageOf(changed.status()));
  });
}

// Returns when every call has had its response, or else ends the process once their time is up.
void Drain(Backend& backend, GrpcServer& grpc, const std::vector<Listener*>& listeners) {
  using namespace std::chrono_literals;
  const auto deadline =
      std::chrono::steady_clock::now() + std::chrono::seconds(backend.options.drain_seconds);
  backend.ready = false;
  for (Listener* listener : listeners) listener->Stop();
  // Under the deadline too, since the catalog may be away.
  const auto stopped = std::async(std::launch::async, [&] {
    backend.jobs.Stop();
    grpc.Stop();
  });
  for (;;) {
    // An idle client does not read, so it would never answer gRPC's goodbye.
    size_t open = backend.calls_in_flight + backend.shadows.waiting();
    if (open == 0) {
      for (Listener* listener : listeners) open += listener->CloseQuiet(250ms);
    }
    if (open == 0 && stopped.wait_for(0s) == std::future_status::ready) return;
    if (std::chrono::steady_clock::now() > deadline) {
      spdlog::warn("cutting off {}", Count(backend.calls_in_flight, "call"));
      const auto flushed =
          std::async(std::launch::async, [&] { backend.logs.writer().Flush().IgnoreError(); });
      flushed.wait_for(2s);
      std::_Exit(0);
    }
    std::this_thread::sleep_for(5ms);
  }
}

absl::Status RunServer(ServerOptions options) {
  const sigset_t signals = BlockSignals();
  FitToMachine(options);
  for (const std::string& warning : options.warnings) spdlog::warn("{}", warning);
  SetThreadCount(options.threads);
  Tls tls(options);
  FITD_RETURN_IF_ERROR(tls.Load().status());
  const std::jthread certificate_watcher = WatchCertificate(tls);
  FITD_ASSIGN_OR_RETURN(Store store, Store::Open(options.store));
  SpillToDisk(SpillFolderOf(options), ServerOptions::kTableBytes);
  Backend backend(options, tls, std::move(store));
  if (backend.tokens.enabled()) FITD_RETURN_IF_ERROR(backend.tokens.Load().status());

  Listener grpc_port(options.max_connections);
  Listener http_port(options.max_connections, kSpareHttpConnections);
  FITD_ASSIGN_OR_RETURN(const Address grpc_address,
                        Bind(grpc_port, "--listen", options.listen, options));
  Address http_address;
  if (!options.http_listen.empty()) {
    FITD_ASSIGN_OR_RETURN(http_address,
                          Bind(http_port, "--http-listen", options.http_listen, options));
  }
  FITD_ASSIGN_OR_RETURN(const auto grpc, GrpcServer::Start(backend, tls));
  backend.jobs.Start(options.role == "serve" ? 0 : options.concurrent_jobs, JobLimitsOf(options),
                     std::chrono::seconds(options.job_retention_seconds));

  backend.ready = true;
  spdlog::info("fitd {} keeps its records in {}, and its blobs in {}", FITD_VERSION,
               backend.registry.store.catalog->location(),
               options.store.blobs.empty() ? options.store.folder : options.store.blobs);
  std::optional<HttpServer> http;
  if (!options.http_listen.empty()) {
    http.emplace(backend, tls);
    http_port.Start([&](int socket, bool is_spare) { http->Adopt(socket, is_spare); });
    spdlog::info("serving HTTP on {}", http_address.ToString());
    spdlog::info("the console is at {}://{}/", options.tls_cert.empty() ? "http" : "https",
                 http_address.ToString());
  }
  grpc_port.Start([&](int socket, bool /*is_spare*/) { grpc->Adopt(socket); });
  spdlog::info("serving gRPC on {}", grpc_address.ToString());

  AwaitStopSignal(signals, backend.tokens);
  spdlog::info("stopping");
  Drain(backend, *grpc, {&grpc_port, &http_port});
  return absl::OkStatus();
}

absl::Status RunCopy(const StoreOptions& options) {
  if (!std::filesystem::exists(options.folder + "/catalog.sqlite")) {
    return Error(reason::kInvalidRequest, "{} is not a data folder; name one with --data-dir",
                 options.folder);
  }
  std::signal(SIGPIPE, SIG_IGN);
  FITD_ASSIGN_OR_RETURN(Store from, Store::Open({options.folder}));
  StoreOptions target = options;
  target.folder += "/copying";
  target.cache_mb = 0;
  const absl::Cleanup clean_up = [&] {
    std::error_code ignored;
    std::filesystem::remove_all(target.folder, ignored);
  };
  FITD_ASSIGN_OR_RETURN(Store to, Store::Open(target));
  FITD_RETURN_IF_ERROR(CopyStore(from, to, [](size_t done, size_t count) {
    if (done * 20 / count != (done - 1) * 20 / count)
      spdlog::info("copied {} of {}", done, Count(count, "blob"));
  }));
  spdlog::info("copied {} to {} and {}", options.folder, to.catalog->location(), options.blobs);
  return absl::OkStatus();
}

}  // namespace
}  // namespace fitd

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == fitd::kRunJobFlag) fitd::RunJobProcess();
  const fitd::ServerOptions options = fitd::ParseOptions(argc, argv);
  fitd::StartLogging(options.log_level, options.log_format);
  const absl::Status status =
      options.copies ? fitd::RunCopy(options.store) : fitd::RunServer(options);
  if (!status.ok()) spdlog::error("{}", fitd::MessageOf(status));
  return status.ok() ? 0 : 1;
}
