// Training and prediction speed of gradient_boosting, on 28 numbers and two noisy classes.
#include <benchmark/benchmark.h>

#include <cmath>

#include "engine/base/parallel.h"
#include "tests/support/problem.h"

namespace fitd {
namespace {

constexpr size_t kFeatures = 28;

// The class depends on products and bends of the first twelve features.
Problem Nonlinear(size_t rows, uint64_t seed) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = 2;
  Random random(seed);
  for (size_t feature = 0; feature < kFeatures; ++feature) {
    std::vector<double> values(rows);
    for (double& value : values) value = random.Normal();
    problem.Add({.name = fmt::format("x{}", feature)}, std::move(values));
  }
  const auto& x = problem.columns;
  for (size_t row = 0; row < rows; ++row) {
    double signal = x[0][row] * x[1][row] + std::sin(2 * x[2][row]) + std::abs(x[3][row]) - 0.8;
    for (int i = 0; i < 8; ++i) signal += (0.8 - 0.1 * i) * x[4 + i][row];
    problem.classes.push_back(signal + 0.7 * random.Normal() > 0 ? 1 : 0);
  }
  return problem;
}

FitResult FitTrees(const Problem& problem, double trees) {
  return FitLearner("gradient_boosting", problem,
                    {{"n_estimators", trees},
                     {"learning_rate", 0.1},
                     {"num_leaves", 31.0},
                     {"max_bin", 255.0},
                     {"subsample", 1.0},
                     {"colsample_bytree", 1.0}})
      .value();
}

void Train100Trees(benchmark::State& state) {
  static const Problem problem = Nonlinear(500'000, 0);
  SetThreadCount(static_cast<int>(state.range(0)));
  for (auto _ : state) benchmark::DoNotOptimize(FitTrees(problem, 100));
  SetThreadCount(0);
}
BENCHMARK(Train100Trees)
    ->ArgName("threads")
    ->Arg(1)
    ->Arg(2)
    ->Unit(benchmark::kSecond)
    ->UseRealTime();

void TrainWithDefaults(benchmark::State& state) {
  const Problem problem = Nonlinear(state.range(0), 0);
  for (auto _ : state) benchmark::DoNotOptimize(FitLearner("gradient_boosting", problem).value());
}
BENCHMARK(TrainWithDefaults)
    ->ArgName("rows")
    ->Arg(1000)
    ->Unit(benchmark::kMillisecond)
    ->UseRealTime();

// Cycles through many rows, so that neither the branch predictor nor a cache can learn their paths.
void Predict500Trees(benchmark::State& state) {
  static const FitResult fit = FitTrees(Nonlinear(50'000, 0), 500);
  static const Problem unseen = Nonlinear(16'384, 1);
  const size_t rows = state.range(0);
  const size_t blocks = unseen.rows() / rows;
  std::vector<double> values(blocks * kFeatures * rows);
  for (size_t block = 0; block < blocks; ++block) {
    for (size_t feature = 0; feature < kFeatures; ++feature) {
      unseen.Read(feature, Rows::Range(block * rows, (block + 1) * rows),
                  &values[(block * kFeatures + feature) * rows]);
    }
  }
  std::vector<double> out(2 * rows);
  size_t block = 0;
  for (auto _ : state) {
    fit.model->Predict({&values[block * kFeatures * rows], rows}, out);
    benchmark::DoNotOptimize(out.data());
    block = (block + 1) % blocks;
  }
  state.counters["per_row"] =
      benchmark::Counter(static_cast<double>(rows), benchmark::Counter::kIsIterationInvariantRate |
                                                        benchmark::Counter::kInvert);
}
BENCHMARK(Predict500Trees)->ArgName("rows")->RangeMultiplier(4)->Range(1, 256);

}  // namespace
}  // namespace fitd
