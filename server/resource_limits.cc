#include "server/resource_limits.h"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include "engine/jobs/memory_limit.h"

namespace fitd {
namespace {

// The program itself, its threads, and the blocks of tables that are being parsed.
constexpr size_t kBaseMegabytes = 160;

size_t ServerMegabytes(const ServerOptions& options) {
  if (options.role == "work") return kBaseMegabytes;
  return kBaseMegabytes + options.model_cache_mb + options.request_memory_mb +
         ((options.buffered_bytes() + ServerOptions::kTableBytes) >> 20);
}

// On a bare machine the kernel ends only the job that takes too much. Kubernetes has it end every
// process of the container, so there the jobs' limits together must stay below the container's.
void FitJobsToContainer(size_t memory_mb, ServerOptions& options) {
  // The server seldom meets all its limits at once, and a job passes its own between two checks.
  const size_t room = (memory_mb - std::min(ServerMegabytes(options), memory_mb / 2)) / 10 * 9;
  const auto jobs = static_cast<size_t>(options.concurrent_jobs);
  if (options.job_memory_mb == 0)
    options.job_memory_mb = std::max<size_t>(std::min(memory_mb / 2, room / jobs), 1);
  if (options.role == "serve" || options.job_memory_mb * jobs <= room) return;
  options.job_memory_mb = std::max<size_t>(std::min(options.job_memory_mb, room), 1);
  options.concurrent_jobs = static_cast<int>(std::max<size_t>(room / options.job_memory_mb, 1));
  options.warnings.push_back(fmt::format(
      "the memory limit of {} MB leaves {} MB for jobs, so they run {} at a time, with {} MB each",
      memory_mb, room, options.concurrent_jobs, options.job_memory_mb));
}

void FitToMemory(ServerOptions& options) {
  const size_t machine = static_cast<size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  const size_t bytes = std::min(CgroupMemoryLimit().value_or(machine), machine);
  const size_t memory_mb = bytes >> 20;
  if (options.request_memory_mb == 0) options.request_memory_mb = memory_mb / 8;
  // A model file is parsed in memory.
  options.max_model_file_mb = options.max_upload_mb > 0 ? options.max_upload_mb : memory_mb / 4;
  if (bytes < machine) FitJobsToContainer(memory_mb, options);
  if (options.job_memory_mb == 0) options.job_memory_mb = memory_mb / 2;
}

// Callers must not be able to take the descriptors that files, jobs and the database need.
void FitToDescriptors(ServerOptions& options) {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  if (setrlimit(RLIMIT_NOFILE, &limit) != 0) getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t others = std::min<rlim_t>(
      limit.rlim_cur / 2, 128 + 2 * options.max_streams + 8 * options.concurrent_jobs);
  const rlim_t per_port = (limit.rlim_cur - others) / (options.http_listen.empty() ? 1 : 2);
  if (per_port >= static_cast<rlim_t>(options.max_connections)) return;
  options.max_connections = static_cast<int>(per_port);
  options.warnings.push_back(
      fmt::format("the limit of {} open files allows only {} connections on each port",
                  limit.rlim_cur, per_port));
}

}  // namespace

void FitToMachine(ServerOptions& options) {
  FitToMemory(options);
  FitToDescriptors(options);
}

}  // namespace fitd
