#pragma once

#include "engine/base/parallel.h"
#include "engine/jobs/job_queue.h"
#include "engine/monitoring/logs/prediction_logs.h"
#include "engine/monitoring/traffic.h"
#include "server/concurrency_limiter.h"
#include "server/memory_budget.h"
#include "server/options.h"
#include "server/tls.h"
#include "server/tokens.h"
#include "server/work_pool.h"

namespace fitd {

struct OperationCounters {
  Latencies latencies;
  std::array<std::atomic<uint64_t>, static_cast<size_t>(absl::StatusCode::kUnauthenticated) + 1>
      by_code{};
};

// What the front ends share.
struct Backend {
  Backend(const ServerOptions& chosen, const Tls& certificates, Store store)
      : options(chosen),
        tls(certificates),
        registry(std::move(store), options.model_cache_mb << 20),
        jobs(registry, {options.max_queued_jobs, options.max_queued_jobs_per_token,
                        options.max_running_jobs_per_token}),
        tokens(options.tokens_file),
        limiter(options.max_streams),
        memory(options.request_memory_mb << 20),
        pool(PoolLimits(options)) {}

  static WorkPool::Limits PoolLimits(const ServerOptions& options) {
    // More threads than cores, since some wait for a model to load.
    const size_t threads = 2 * ThreadCount() + 2;
    return {threads, 8 * threads, static_cast<size_t>(options.max_queued_requests),
            options.buffered_bytes()};
  }

  const ServerOptions options;
  const Tls& tls;
  const bool is_worker = options.role == "work";
  Registry registry;
  Traffic traffic{*registry.store.catalog, registry.models};
  PredictionLogs logs{registry, options.log_buffer_mb << 20, /*does_upkeep=*/!is_worker};
  JobQueue jobs;
  Tokens tokens;
  std::array<OperationCounters, std::size(kOperationRules)> counters;
  std::atomic<int64_t> calls_in_flight = 0;
  std::atomic<bool> ready = false;
  ConcurrencyLimiter limiter;
  MemoryBudget memory;
  WorkPool pool;
  WorkPool shadows{{1, 1, 256, size_t{16} << 20}};
  // For the metrics, which must get through an overload. The bound on connections bounds its queue.
  WorkPool monitoring{{2, 2, SIZE_MAX, SIZE_MAX}};
};

}  // namespace fitd
