// What counting rows for drift adds to a prediction, before the network is counted at all.
#include <benchmark/benchmark.h>

#include "engine/base/parallel.h"
#include "tests/support/models.h"

namespace fitd {
namespace {

constexpr size_t kColumns = 28;

std::string Csv(size_t rows) {
  Random random(0);
  std::string csv;
  for (size_t column = 0; column < kColumns; ++column) csv += fmt::format("x{},", column);
  csv += "y\n";
  for (size_t cell = 1; cell <= rows * (kColumns + 1); ++cell) {
    csv += fmt::format("{:.3f}{}", random.Normal(), cell % (kColumns + 1) == 0 ? '\n' : ',');
  }
  return csv;
}

// The argument is the rows in a call. Timing both parts in one loop cancels the machine's moods.
void Predict(benchmark::State& state, const char* learner) {
  SetThreadCount(1);
  const TrainedModel model = TrainOn(Csv(2000), MakeSpec("y", learner), 0.2).value();
  const Predictor predictor = Predictor::Create(model.pipeline, {}).value();
  std::vector<double> values(state.range(0) * kColumns);
  Random random(1);
  for (double& value : values) value = random.Normal();
  v1::Data data;
  data.mutable_matrix()->set_float64(values.data(), values.size() * sizeof(double));
  SumAccumulator accumulator;
  std::vector<Warning> warnings;
  using Clock = std::chrono::steady_clock;
  Clock::duration predicting{};
  Clock::duration counting{};
  for (auto _ : state) {
    const auto start = Clock::now();
    const Table table = DecodeData(data, model.pipeline.inputs, warnings).value();
    const PredictResult result = predictor.Predict(table, Rows::All(table.rows)).value();
    const auto middle = Clock::now();
    CountForDrift(model.pipeline, table, Rows::All(table.rows), result, accumulator);
    counting += Clock::now() - middle;
    predicting += middle - start;
  }
  state.counters["percent_added"] = 100 * std::chrono::duration<double>(counting) / predicting;
}

// A linear model is the quickest, so the counting weighs most. A server's tally lasts 5 seconds.
BENCHMARK_CAPTURE(Predict, ridge, "ridge")->Arg(1)->Arg(256)->MinTime(3.5);

}  // namespace
}  // namespace fitd
