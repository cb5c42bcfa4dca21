#include "server/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <unistd.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <fstream>

namespace fitd {
namespace {

constexpr int64_t kVeryMany = 1'000'000'000;

// That of the machine, or of the container if it has less.
size_t MemoryMegabytes() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes >> 20;
}

std::string VariableFor(const std::string& name) {
  return "FITD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
}

template <typename Value>
CLI::Option* Add(CLI::App& group, const std::string& name, Value& value, const std::string& help) {
  return group.add_option("--" + name, value, help)
      ->envname(VariableFor(name))
      ->capture_default_str();
}

void AddBasics(CLI::App& app, ServerOptions& options) {
  Add(app, "data-dir", options.data_dir, "The folder for datasets, models and jobs")
      ->type_name("DIR");
  Add(app, "listen", options.listen, "Where to serve gRPC; port 0 takes a free one")
      ->type_name("HOST:PORT");
  Add(app, "http-listen", options.http_listen, "Where to serve HTTP; nowhere by default")
      ->type_name("HOST:PORT");
  Add(app, "threads", options.threads, "Threads for each job and for requests; 0 is one per core")
      ->check(CLI::Range(0, 4096));
  Add(app, "log-level", options.log_level, "The least important messages to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  Add(app, "log-format", options.log_format, "auto is text on a terminal, and else JSON")
      ->check(CLI::IsMember({"auto", "json", "text"}));
}

void AddAccess(CLI::App& app, ServerOptions& options) {
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& help) {
    // An empty path, as from an unset shell variable, must not turn the protection off.
    const auto is_named = [](const std::string& text) { return text.empty() ? "name a file" : ""; };
    return Add(app, name, path, help)->type_name("FILE")->check(is_named)->group("Access");
  };
  add_file("tokens-file", options.tokens_file,
           "Lines of NAME ROLE TOKEN [PREFIX]; SIGHUP rereads it");
  app.add_flag("--insecure", options.insecure, "Serve other machines although there are no tokens")
      ->envname(VariableFor("insecure"))
      ->group("Access");
  CLI::Option* certificate =
      add_file("tls-cert", options.tls_cert, "Serve TLS on both ports with this certificate");
  certificate->needs(
      add_file("tls-key", options.tls_key, "The certificate's key")->needs(certificate));
  add_file("tls-client-ca", options.tls_client_ca, "Demand client certificates from this authority")
      ->needs(certificate);
}

void AddLimits(CLI::App& app, ServerOptions& options) {
  const auto add = [&](const std::string& name, auto& value, int64_t most,
                       const std::string& help) {
    Add(app, name, value, help)
        ->check(CLI::Range(int64_t{1}, most))
        ->type_name("N")
        ->group("Limits");
  };
  options.job_memory_mb = MemoryMegabytes() / 2;
  options.max_upload_mb = MemoryMegabytes() / 4;
  add("concurrent-jobs", options.concurrent_jobs, 256, "How many jobs run at a time");
  add("job-memory-mb", options.job_memory_mb, kVeryMany,
      "The most memory for one job; by default half of all");
  add("job-seconds", options.job_seconds, kVeryMany, "The longest that one job may run");
  add("max-queued-jobs", options.max_queued_jobs, kVeryMany, "How many jobs may wait");
  add("model-cache-mb", options.model_cache_mb, kVeryMany, "The memory for loaded models");
  add("max-request-mb", options.max_request_mb, 1024, "The largest message or HTTP body");
  add("max-upload-mb", options.max_upload_mb, kVeryMany,
      "The largest dataset or model file; by default a quarter of all memory");
  add("max-connections", options.max_connections, kVeryMany, "Connections on each port");
  add("max-streams", options.max_streams, 10'000, "Streams and long calls in progress");
  add("max-queued-requests", options.max_queued_requests, kVeryMany,
      "Large predictions that may wait for a thread");
  add("drain-seconds", options.drain_seconds, 3600, "How long calls may go on after SIGTERM");
}

}  // namespace

ServerOptions ParseOptions(int argc, char** argv) {
  ServerOptions options;
  CLI::App app("Trains, evaluates, versions and serves models of tables. Talk to it with fitctl.",
               "fitd");
  app.set_version_flag("--version", "fitd " FITD_VERSION);
  AddBasics(app, options);
  AddAccess(app, options);
  AddLimits(app, options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return options;
}

}  // namespace fitd
