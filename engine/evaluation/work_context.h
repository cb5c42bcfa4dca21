// What a part of a job may use, and how it reports.
#pragma once

#include <chrono>
#include <functional>
#include <limits>

#include "engine/training/fit.h"
#include "fitd/v1/search.pb.h"

namespace fitd {

class TaskDistributor;

struct WorkContext {
  // Takes the fraction that is done, and what is being done. Called from one thread at a time.
  std::function<void(double, std::string_view)> progress = [](double, std::string_view) {};
  double memory_bytes = std::numeric_limits<double>::infinity();
  TaskDistributor* distributor =
      nullptr;  // If other machines may help. A distributed task has none.
  // If set, a search gives it the trials so far, after each one.
  std::function<void(std::vector<v1::Trial>, const v1::SearchSummary&)> show_trials;
  Machines* machines = nullptr;  // For a fit that runs by itself, if the job has asked for them.

  // For the work between two fractions of this, which it views. A `stage` replaces that work's own.
  WorkContext Part(double from, double to, std::string stage = "") const;

  // For a fit on a sample, which is not worth other machines' reading their rows.
  WorkContext Here() const { return {std::cref(progress), memory_bytes}; }

  // For one fit on rows of `plan`. It views both.
  FitOptions ForFit(const TrainingPlan& plan) const;
};

enum class FitOrder { kSideBySide, kOneByOne };

// Calls fit(i, context) for each i below `count`, and returns the first failure. Fits side by side
// share the memory, and one that finds its share too small runs again alone. The stages are named
// as in "`noun` 2 of 5".
absl::Status ForEachFit(size_t count, std::string_view noun, FitOrder order,
                        const WorkContext& context,
                        absl::FunctionRef<absl::Status(size_t, const WorkContext&)> fit);

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

// Runs `work`, but cancels it after `seconds`. Empty if so.
std::optional<absl::Status> RunWithin(double seconds, const WorkContext& context,
                                      absl::FunctionRef<absl::Status(const WorkContext&)> work);

}  // namespace fitd
