#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <atomic>
#include <csignal>

#include "engine/base/parallel.h"
#include "engine/jobs/job_main.h"
#include "engine/jobs/job_queue.h"
#include "server/grpc_server.h"
#include "server/http_server.h"
#include "server/options.h"

namespace fitd {
namespace {

// Call before any thread starts. Jobs inherit the mask, so a signal to the whole process group
// leaves it to the server to stop and requeue them.
sigset_t BlockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  // The write that raises one of these returns an error too.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  return signals;
}

HttpResponse AnswerProbe(const HttpRequest& request, bool ready) {
  if (request.path != "/v2/health/live" && request.path != "/v2/health/ready") {
    return {404, R"({"error":"there is no such route"})"};
  }
  if (request.method != "GET") return {405, R"({"error":"use GET"})"};
  if (request.path == "/v2/health/live") return {200, R"({"live":true})"};
  return ready ? HttpResponse{200, R"({"ready":true})"} : HttpResponse{503, R"({"ready":false})"};
}

absl::Status RunServer(const ServerOptions& options) {
  const sigset_t stop_signals = BlockStopSignals();
  SetThreadCount(options.threads);
  FITD_ASSIGN_OR_RETURN(Address grpc_address, Address::Parse(options.listen));
  FITD_ASSIGN_OR_RETURN(Store store, Store::Open(options.data_dir));
  Registry registry(std::move(store), options.model_cache_mb << 20);
  JobQueue jobs(registry);

  std::atomic<bool> ready = false;
  HttpServer http([&](const HttpRequest& request) { return AnswerProbe(request, ready); });
  Address http_address;
  if (!options.http_listen.empty()) {
    FITD_ASSIGN_OR_RETURN(http_address, Address::Parse(options.http_listen));
    FITD_ASSIGN_OR_RETURN(http_address, http.Start(http_address));
  }
  GrpcServer grpc(registry, jobs);
  FITD_ASSIGN_OR_RETURN(grpc_address, grpc.Start(grpc_address));
  FITD_RETURN_IF_ERROR(
      jobs.Start(options.concurrent_jobs, {options.threads, options.job_memory_mb << 20}));
  ready = true;
  spdlog::info("fitd {} keeps its data in {}", FITD_VERSION, options.data_dir);
  if (!options.http_listen.empty()) spdlog::info("serving HTTP on {}", http_address.ToString());
  spdlog::info("serving gRPC on {}", grpc_address.ToString());

  int signal = 0;
  sigwait(&stop_signals, &signal);
  spdlog::info("stopping");
  ready = false;
  grpc.ReportNotServing();
  jobs.Stop();
  return absl::OkStatus();
}

}  // namespace
}  // namespace fitd

int main(int argc, char** argv) {
  if (argc == 2 && std::string_view(argv[1]) == fitd::kRunJobFlag) fitd::RunJobProcess();
  const fitd::ServerOptions options = fitd::ParseOptions(argc, argv);
  spdlog::set_default_logger(spdlog::stderr_color_mt("fitd"));
  spdlog::set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %^%l%$ %v", spdlog::pattern_time_type::utc);
  spdlog::set_level(spdlog::level::from_str(options.log_level));
  const absl::Status status = fitd::RunServer(options);
  if (!status.ok()) spdlog::error("{}", fitd::MessageOf(status));
  return status.ok() ? 0 : 1;
}
