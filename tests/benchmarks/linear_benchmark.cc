#include <benchmark/benchmark.h>

#include "tests/support/problem.h"

namespace fitd {
namespace {

// Adds `outputs` noisy linear scores of the first `informative` features: as targets, or as the
// class whose score is largest.
void AddOutputs(Problem& problem, Task task, size_t outputs, size_t informative) {
  Random random(1);
  const size_t rows = problem.rows();
  std::vector<double> scores(outputs * rows);
  for (double& score : scores) score = 2 * random.Normal();
  for (size_t k = 0; k < outputs; ++k) {
    for (size_t j = 0; j < std::min(informative, problem.columns.size()); ++j) {
      const double slope = random.Normal();
      for (size_t i = 0; i < rows; ++i) scores[k * rows + i] += slope * problem.columns[j][i];
    }
  }
  problem.task = task;
  problem.outputs = outputs;
  if (task == Task::kRegression) {
    problem.targets = std::move(scores);
    return;
  }
  problem.classes.assign(rows, 0);
  for (size_t i = rows; i < scores.size(); ++i) {
    int32_t& best = problem.classes[i % rows];
    if (scores[i] > scores[best * rows + i % rows]) best = static_cast<int32_t>(i / rows);
  }
}

// Rows and features as the first two arguments say; the features share one common factor.
Problem Correlated(const benchmark::State& state, Task task, size_t outputs) {
  Random random(0);
  std::vector<double> common(state.range(0));
  for (double& value : common) value = 0.6 * random.Normal();
  Problem problem;
  for (int64_t j = 0; j < state.range(1); ++j) {
    problem.Add({fmt::format("x{}", j)}, common);
    for (double& value : problem.columns.back()) value += 0.8 * random.Normal();
  }
  AddOutputs(problem, task, outputs, 20);
  return problem;
}

void TimeFit(benchmark::State& state, std::string_view learner, const Problem& problem,
             const ParamMap& params = {}) {
  for ([[maybe_unused]] auto _ : state) {
    const absl::StatusOr<FitResult> fit = FitLearner(learner, problem, params);
    if (!fit.ok()) return state.SkipWithError(fit.status().ToString().c_str());
    state.counters["steps"] = static_cast<double>(fit->report.iterations);
  }
}

void LeastSquares(benchmark::State& state) {
  TimeFit(state, "linear_regression", Correlated(state, Task::kRegression, 1));
}

void LeastSquaresCollinear(benchmark::State& state) {
  Problem problem = Correlated(state, Task::kRegression, 1);
  problem.columns.back() = problem.columns.front();
  TimeFit(state, "linear_regression", problem);
}

void Logistic(benchmark::State& state) {
  TimeFit(state, "logistic_regression", Correlated(state, Task::kClassification, state.range(2)));
}

void LogisticUnpenalized(benchmark::State& state) {
  TimeFit(state, "logistic_regression", Correlated(state, Task::kClassification, 2),
          {{"penalty", "none"}});
}

// Six categories, as indicators.
void LogisticIndicators(benchmark::State& state) {
  constexpr size_t kCategories = 6;
  const size_t rows = state.range(0);
  const size_t categories = state.range(1) / kCategories;
  Problem problem;
  for (size_t j = 0; j < kCategories * categories; ++j) {
    problem.Add({fmt::format("x{}", j), FeatureKind::kIndicator}, std::vector<double>(rows));
  }
  Random random(0);
  for (size_t i = 0; i < kCategories * rows; ++i) {
    problem.columns[i / rows * categories + random.Below(1 + random.Below(categories))][i % rows] =
        1;
  }
  AddOutputs(problem, Task::kClassification, 2, problem.columns.size());
  TimeFit(state, "logistic_regression", problem);
}

void LogisticPredict(benchmark::State& state) {
  const Problem problem = Correlated(state, Task::kClassification, 2);
  const absl::StatusOr<FitResult> fit = FitLearner("logistic_regression", problem);
  const size_t rows = state.range(2);
  const std::vector<double> values(rows * problem.columns.size(), 0.1);
  std::vector<double> out(rows * problem.outputs);
  for ([[maybe_unused]] auto _ : state) {
    fit->model->Predict({values.data(), rows}, out);
    benchmark::DoNotOptimize(out.data());
  }
  state.SetItemsProcessed(state.iterations() * state.range(2));
}

void InMilliseconds(benchmark::internal::Benchmark* fit) {
  fit->Unit(benchmark::kMillisecond)->UseRealTime()->Iterations(5);
}

BENCHMARK(LeastSquares)->Args({5'000'000, 20})->Args({500'000, 100})->Apply(InMilliseconds);
BENCHMARK(LeastSquaresCollinear)
    ->Args({5'000'000, 20})
    ->Args({500'000, 100})
    ->Apply(InMilliseconds);
BENCHMARK(Logistic)
    ->Args({500'000, 100, 2})
    ->Args({5'000'000, 20, 2})
    ->Args({100'000, 100, 10})
    ->Apply(InMilliseconds);
BENCHMARK(LogisticUnpenalized)->Args({500'000, 100})->Apply(InMilliseconds);
BENCHMARK(LogisticIndicators)->Args({30'000, 3000})->Apply(InMilliseconds);
BENCHMARK(LogisticPredict)->Args({1000, 100, 1})->Args({1000, 100, 256});

}  // namespace
}  // namespace fitd
