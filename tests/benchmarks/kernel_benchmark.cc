// The first arguments are the rows, the dense features and the sparse ones.
#include <benchmark/benchmark.h>

#include "tests/support/clouds.h"

namespace fitd {
namespace {

Problem Sample(const benchmark::State& state, Task task, size_t rows, uint64_t seed) {
  return Cloud(rows, state.range(1), state.range(2), seed, task, task == Task::kRegression ? 1 : 2);
}

void Fit(benchmark::State& state, const char* learner, Task task, const ParamMap& params) {
  const Problem problem = Sample(state, task, state.range(0), 1);
  for ([[maybe_unused]] auto _ : state) {
    const FitReport report = FitLearner(learner, problem, params).value().report;
    state.counters["steps"] = static_cast<double>(report.iterations);
    state.counters["warnings"] = static_cast<double>(report.warnings.size());
  }
}

// 1,024 rows on one thread, in blocks as large as the last argument.
void Predict(benchmark::State& state, const char* learner, Task task) {
  const FitResult fit = FitLearner(learner, Sample(state, task, state.range(0), 1)).value();
  const Problem asked = Sample(state, task, 1024, 2);
  for ([[maybe_unused]] auto _ : state) {
    benchmark::DoNotOptimize(PredictAll(*fit.model, asked, state.range(3)));
  }
}

using enum Task;
const ParamMap kLinear = {{"kernel", "linear"}};
const ParamMap kRbf = {{"kernel", "rbf"}};

#define FITD_TIME(...) BENCHMARK_CAPTURE(__VA_ARGS__)->Unit(benchmark::kMillisecond)->UseRealTime()

FITD_TIME(Predict, knn, "knn", kClassification)
    ->Args({100'000, 28, 0, 256})
    ->Args({100'000, 28, 0, 1})
    ->Args({100'000, 0, 100, 256})
    ->Args({1'000'000, 3, 0, 256});
FITD_TIME(Predict, kernel_regression, "kernel_regression", kRegression)->Args({100'000, 8, 0, 256});
FITD_TIME(Fit, kernel_ridge, "kernel_ridge", kRegression, kRbf)
    ->Args({10'000, 28, 0})
    ->Args({100'000, 28, 0});
FITD_TIME(Fit, svm_rbf, "svm", kClassification, kRbf)->Args({20'000, 28, 0})->Args({8000, 300, 0});
FITD_TIME(Fit, svr_rbf, "svm", kRegression, kRbf)->Args({20'000, 8, 0});
FITD_TIME(Fit, svm_linear, "svm", kClassification, kLinear)
    ->Args({1'000'000, 28, 0})
    ->Args({100'000, 0, 100});

}  // namespace
}  // namespace fitd
