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

constexpr size_t kMaxMegabytes = size_t{1} << 30;

// That of the machine, or of the container if it has less.
size_t MemoryMegabytes() {
  size_t bytes = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  if (size_t limit = 0; std::ifstream("/sys/fs/cgroup/memory.max") >> limit) {
    bytes = std::min(bytes, limit);
  }
  return bytes >> 20;
}

}  // namespace

ServerOptions ParseOptions(int argc, char** argv) {
  ServerOptions options;
  options.job_memory_mb = MemoryMegabytes() / 2;

  CLI::App app("Trains, evaluates, versions and serves models of tables. Talk to it with fitctl.",
               "fitd");
  app.set_version_flag("--version", "fitd " FITD_VERSION);
  const auto add = [&](const std::string& name, auto& value, const std::string& help) {
    const std::string variable = absl::AsciiStrToUpper(absl::StrReplaceAll(name, {{"-", "_"}}));
    return app.add_option("--" + name, value, help)
        ->envname("FITD_" + variable)
        ->capture_default_str();
  };
  add("data-dir", options.data_dir, "The folder for datasets, models and jobs")->type_name("DIR");
  add("listen", options.listen, "Where to serve gRPC; port 0 takes a free one")
      ->type_name("HOST:PORT");
  add("http-listen", options.http_listen, "Where to serve HTTP health checks; nowhere by default")
      ->type_name("HOST:PORT");
  add("threads", options.threads, "Threads for each job and for large requests; 0 is one per core")
      ->check(CLI::Range(0, 4096));
  add("concurrent-jobs", options.concurrent_jobs, "How many jobs run at a time")
      ->check(CLI::Range(1, 256));
  add("job-memory-mb", options.job_memory_mb, "The most memory for one job; by default half of all")
      ->check(CLI::Range(size_t{1}, kMaxMegabytes));
  add("model-cache-mb", options.model_cache_mb, "The memory for loaded models")
      ->check(CLI::Range(size_t{1}, kMaxMegabytes));
  add("log-level", options.log_level, "The least important messages to log")
      ->check(CLI::IsMember({"debug", "info", "warning", "error"}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return options;
}

}  // namespace fitd
