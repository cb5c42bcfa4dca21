#include "server/options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <iostream>

namespace fitd {
namespace {

constexpr int64_t kVeryMany = 1'000'000'000;

std::string VariableFor(const std::string& name) {
  return "FITD_" + absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
}

// `kind` is what help calls the value. It takes the place of CLI11's list of the flag's checks.
template <typename Value>
CLI::Option* Add(CLI::App& group, const std::string& name, Value& value, const std::string& kind,
                 std::string help) {
  if constexpr (fmt::is_formattable<Value>::value) {
    if (value != Value()) help += " (default: " + fmt::to_string(value) + ")";
  }
  return group.add_option("--" + name, value, help)->envname(VariableFor(name))->option_text(kind);
}

void AddBasics(CLI::App& app, ServerOptions& options) {
  Add(app, "data-dir", options.store.folder, "DIR", "The folder for datasets, models and jobs");
  Add(app, "listen", options.listen, "HOST:PORT", "Where to serve gRPC; port 0 takes a free one");
  Add(app, "http-listen", options.http_listen, "HOST:PORT",
      "Where to serve HTTP (default: nowhere)");
  Add(app, "threads", options.threads, "N",
      "Threads for each job and for requests (default: one for each core)")
      ->check(CLI::Range(0, 4096));
  Add(app, "log-level", options.log_level, "debug|info|warning|error",
      "The least important messages to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  Add(app, "log-format", options.log_format, "auto|json|text",
      "auto is text on a terminal, and else JSON")
      ->check(CLI::IsMember({"auto", "json", "text"}));
}

void AddAccess(CLI::App& app, ServerOptions& options) {
  const auto add_file = [&](const std::string& name, std::string& path, const std::string& help) {
    // An empty path, as from an unset shell variable, must not turn the protection off.
    const auto is_named = [](const std::string& text) { return text.empty() ? "name a file" : ""; };
    return Add(app, name, path, "FILE", help)->check(is_named)->group("Access");
  };
  add_file("tokens-file", options.tokens_file,
           "Lines of NAME ROLE TOKEN [PREFIX]; SIGHUP rereads it");
  app.add_flag("--insecure", options.insecure, "Serve other machines although there are no tokens")
      ->envname(VariableFor("insecure"))
      ->option_text(" ")
      ->group("Access");
  CLI::Option* certificate =
      add_file("tls-cert", options.tls_cert, "Serve TLS on both ports with this certificate");
  certificate->needs(
      add_file("tls-key", options.tls_key, "The certificate's key")->needs(certificate));
  add_file("tls-client-ca", options.tls_client_ca,
           "Require client certificates from this certificate authority")
      ->needs(certificate);
}

void AddCluster(CLI::App& app, ServerOptions& options) {
  const auto add = [&](const std::string& name, auto& value, const std::string& type,
                       const std::string& help) {
    return Add(app, name, value, type, help)->group("Several machines");
  };
  StoreOptions& store = options.store;
  add("catalog", store.catalog, "URL",
      "Keep the records in PostgreSQL: postgresql://USER@HOST/DATABASE");
  add("blobs", store.blobs, "DIR|URL",
      "Keep datasets and models in a shared folder, or s3://BUCKET/PREFIX");
  add("role", options.role, "all|serve|work",
      "serve runs no jobs; work handles only health and metrics")
      ->check(CLI::IsMember({"all", "serve", "work"}));
  add("s3-endpoint", store.s3.endpoint, "URL",
      "The S3 endpoint, if not Amazon's; or set AWS_ENDPOINT_URL");
  add("s3-region", store.s3.region, "NAME", "The bucket's region; or set AWS_REGION");
  add("s3-addressing", store.s3.addressing, "auto|path|virtual",
      "Whether the bucket's name goes in the path or the host; auto is virtual only at Amazon")
      ->check(CLI::IsMember({"auto", "path", "virtual"}));
  add("sts-endpoint", store.s3.credentials.sts_endpoint, "URL",
      "Where to exchange AWS_WEB_IDENTITY_TOKEN_FILE for keys; or set AWS_ENDPOINT_URL_STS");
  add("blob-cache-mb", store.cache_mb, "N",
      "The disk space for cached copies of those datasets and models")
      ->check(CLI::Range(int64_t{0}, kVeryMany));
  add("max-connection-seconds", options.max_connection_seconds, "N",
      "Have gRPC clients reconnect this often, and so find new replicas (default: never)")
      ->check(CLI::Range(0, 1'000'000));

  add("mpi-hosts", options.mpi.hosts, "HOST,...",
      "The hosts among which one fit may divide its rows")
      ->delimiter(',');
  add("mpi-launcher", options.mpi.launcher, "COMMAND",
      "What starts a program on {count} of them, the {hosts}");

  // After the flags, so that --help shows none of them.
  store.s3 = S3OptionsFromEnvironment();
}

void CheckCombination(const CLI::App& app, const ServerOptions& options) {
  for (const char* flag : {"--s3-endpoint", "--s3-region", "--s3-addressing", "--sts-endpoint"}) {
    if (app.count(flag) > 0 && !options.store.blobs.starts_with("s3://"))
      throw CLI::RequiresError(flag, "--blobs s3://BUCKET/PREFIX");
  }
  if (app.count("--blob-cache-mb") > 0 && options.store.blobs.empty())
    throw CLI::RequiresError("--blob-cache-mb", "--blobs");
  if (!options.store.catalog.empty()) return;
  if (options.copies) throw CLI::RequiresError("copy", "--catalog");
  if (options.role != "all") throw CLI::RequiresError("--role " + options.role, "--catalog");
}

void AddLimits(CLI::App& app, ServerOptions& options) {
  const auto add = [&](const std::string& name, auto& value, int64_t most,
                       const std::string& help) {
    Add(app, name, value, "N", help)->check(CLI::Range(int64_t{1}, most))->group("Limits");
  };
  add("concurrent-jobs", options.concurrent_jobs, 256, "How many jobs run at a time");
  add("job-memory-mb", options.job_memory_mb, kVeryMany,
      "The memory limit of one job (default: half of all, or a share of a container's)");
  add("job-seconds", options.job_seconds, kVeryMany, "The time limit of one job");
  add("max-queued-jobs", options.max_queued_jobs, kVeryMany, "How many jobs may wait");
  add("max-queued-jobs-per-token", options.max_queued_jobs_per_token, kVeryMany,
      "How many waiting jobs one token name may have (default: fewer than the places left)");
  add("max-running-jobs-per-token", options.max_running_jobs_per_token, kVeryMany,
      "How many jobs of one token name run at a time, on all workers (default: any number)");
  add("job-retention-seconds", options.job_retention_seconds, kVeryMany,
      "How long a job's record is kept after it ends");
  add("model-cache-mb", options.model_cache_mb, kVeryMany, "The memory for loaded models");
  add("request-memory-mb", options.request_memory_mb, kVeryMany,
      "The memory that gates, imports and evaluations share (default: an eighth of all)");
  add("log-buffer-mb", options.log_buffer_mb, kVeryMany,
      "The memory for logged predictions that are not stored yet");
  add("max-request-mb", options.max_request_mb, 1024, "The largest message or HTTP body");
  add("max-upload-mb", options.max_upload_mb, kVeryMany,
      "The largest file (default: any dataset, and a model file of a quarter of the memory)");
  add("max-connections", options.max_connections, kVeryMany,
      "The maximum number of connections on each port");
  add("max-streams", options.max_streams, 10'000,
      "The maximum number of streams and long calls in progress");
  add("max-queued-requests", options.max_queued_requests, kVeryMany,
      "The maximum number of large predictions that wait for a thread");
  add("http-idle-seconds", options.http_idle_seconds, kVeryMany,
      "How long an HTTP connection may wait for its next request");
  add("drain-seconds", options.drain_seconds, 3600, "How long calls may continue after SIGTERM");
}

}  // namespace

ServerOptions ParseOptions(int argc, char** argv) {
  ServerOptions options;
  CLI::App app("Trains, evaluates, versions and serves tabular models. Talk to it with fitctl.",
               "fitd");
  app.set_version_flag("--version", "fitd " FITD_VERSION);
  app.get_formatter()->column_width(32);
  app.footer("Every flag is also an environment variable: --data-dir is FITD_DATA_DIR.");
  AddBasics(app, options);
  AddAccess(app, options);
  AddCluster(app, options);
  AddLimits(app, options);
  app.add_subcommand("copy", "Copy everything in --data-dir to --catalog and --blobs, and exit")
      ->fallthrough()
      ->callback([&] { options.copies = true; });
  try {
    app.parse(argc, argv);
    CheckCombination(app, options);
  } catch (const CLI::ExtrasError&) {
    // One of them may be a URL with its password.
    for (const std::string& word : app.remaining(/*recurse=*/true)) {
      if (word.starts_with('-'))
        std::cerr << "There is no flag " << word.substr(0, word.find('=')) << ". ";
    }
    std::cerr << "Some arguments were not expected; run with --help for more information.\n";
    std::exit(2);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return options;
}

}  // namespace fitd
