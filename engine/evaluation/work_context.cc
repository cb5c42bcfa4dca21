#include "engine/evaluation/work_context.h"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <mutex>

#include "engine/base/cancellation.h"
#include "engine/base/parallel.h"
#include "engine/evaluation/splits/folds.h"
#include "engine/evaluation/splits/splits.h"

namespace fitd {

WorkContext WorkContext::Part(double from, double to, std::string stage) const {
  return {[this, from, to, stage = std::move(stage)](double done, std::string_view own) {
            progress(from + done * (to - from), stage.empty() ? own : stage);
          },
          memory_bytes, distributor, show_trials, machines};
}

FitOptions WorkContext::ForFit(const TrainingPlan& plan) const {
  return {InnerSplitter(plan), InnerFolder(plan), std::cref(progress), memory_bytes, machines};
}

absl::Status ForEachFit(size_t count, std::string_view noun, FitOrder order,
                        const WorkContext& context,
                        absl::FunctionRef<absl::Status(size_t, const WorkContext&)> fit) {
  std::mutex mutex;
  std::vector<double> fractions(count);
  double total = 0;
  size_t finished = 0;
  const size_t lanes = order == FitOrder::kOneByOne ? 1 : std::min<size_t>(count, ThreadCount());
  const auto run = [&](size_t i, double memory_bytes) {
    const auto report = [&](double done, std::string_view inner) {
      const std::scoped_lock lock(mutex);
      total += std::max(done, fractions[i]) - fractions[i];
      fractions[i] = std::max(done, fractions[i]);
      std::string stage = fmt::format("{} {} of {}", noun, std::min(finished + 1, count), count);
      if (order == FitOrder::kOneByOne && !inner.empty()) stage += fmt::format(": {}", inner);
      context.progress(total / static_cast<double>(count), count == 1 ? inner : stage);
    };
    ThrowIfCancelled();
    report(0, "training");
    absl::Status status = fit(i, {.progress = report,
                                  .memory_bytes = memory_bytes,
                                  .machines = count == 1 ? context.machines : nullptr});
    if (!status.ok()) return status;
    report(1, "training");
    const std::scoped_lock lock(mutex);
    ++finished;
    return status;
  };

  std::vector<std::optional<absl::Status>> results(count);
  if (lanes > 1) {
    std::atomic<bool> failed = false;
    // The estimates that fits are held to are lower bounds, so half is kept back.
    const double share = context.memory_bytes / static_cast<double>(2 * lanes);
    ParallelFor(count, [&](size_t i) {
      if (failed) return;
      const absl::Status status = run(i, share);
      if (!status.ok()) failed = true;
      if (ReasonOf(status) != reason::kOutOfMemory.name) results[i] = status;
    });
  }
  // Going through them in order makes the failure the same at any thread count.
  for (size_t i = 0; i < count; ++i) {
    FITD_RETURN_IF_ERROR(results[i] ? *results[i] : run(i, context.memory_bytes));
  }
  return absl::OkStatus();
}

std::optional<absl::Status> RunWithin(double seconds, const WorkContext& context,
                                      absl::FunctionRef<absl::Status(const WorkContext&)> work) {
  Deadline deadline;
  if (std::isfinite(seconds)) {
    deadline.time = Deadline::Clock::now() + std::chrono::duration_cast<Deadline::Clock::duration>(
                                                 std::chrono::duration<double>(seconds));
  }
  std::optional<absl::Status> result;
  RunCancellable(deadline, [&] {
    result = work({std::cref(context.progress), context.memory_bytes});
    return absl::OkStatus();
  }).IgnoreError();
  return result;
}

}  // namespace fitd
