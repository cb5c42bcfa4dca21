// The speed of InferFile(), from bytes in memory to typed columns.
#include <benchmark/benchmark.h>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/table/readers/file_reader.h"

namespace fitd {
namespace {

constexpr size_t kRows = 500'000;

std::string MakeCsv(size_t columns, std::string_view separator,
                    absl::FunctionRef<std::string(size_t column)> cell) {
  std::string csv;
  for (size_t row = 0; row <= kRows; ++row) {
    for (size_t column = 0; column < columns; ++column) {
      csv += row == 0 ? fmt::format("c{}", column) : cell(column);
      csv += column + 1 < columns ? separator : "\n";
    }
  }
  return csv;
}

// 28 numbers with four decimals.
const std::string& Numbers() {
  Random random(0);
  static const std::string csv =
      MakeCsv(28, ",", [&](size_t) { return fmt::format("{:.4f}", random.Normal()); });
  return csv;
}

// Like the Adult census: six integers and nine categories, with a space after each comma.
const std::string& Mixed() {
  // The number of levels; or, if negative, the bound of an integer.
  static constexpr int kColumns[] = {-90, 9, -900'000, 16, -16, 7,  15, 6,
                                     5,   2, -9999,    -9, -99, 42, 2};
  Random random(0);
  static const std::string csv = MakeCsv(std::size(kColumns), ", ", [&](size_t column) {
    if (kColumns[column] < 0) return std::to_string(random.Below(-kColumns[column]));
    const size_t category = random.Below(1 + random.Below(kColumns[column]));
    return fmt::format("{:x<{}}", fmt::format("L{}", category), 4 + (5 * category + column) % 14);
  });
  return csv;
}

void Infer(benchmark::State& state, const std::string& (*make)()) {
  const std::string& csv = make();
  SetThreadCount(static_cast<int>(state.range(0)));
  for (auto _ : state) {
    ReadOptions options;
    benchmark::DoNotOptimize(InferFile(csv, options).value());
  }
  SetThreadCount(0);
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(csv.size()));
}

void OnOneAndTwoThreads(benchmark::internal::Benchmark* run) {
  run->ArgName("threads")->Arg(1)->Arg(2)->Unit(benchmark::kMillisecond)->UseRealTime();
}
BENCHMARK_CAPTURE(Infer, numbers, Numbers)->Apply(OnOneAndTwoThreads);
BENCHMARK_CAPTURE(Infer, mixed, Mixed)->Apply(OnOneAndTwoThreads);

}  // namespace
}  // namespace fitd
