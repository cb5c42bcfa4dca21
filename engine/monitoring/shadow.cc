#include "engine/monitoring/shadow.h"

#include <sys/resource.h>
#include <unistd.h>

#include "engine/monitoring/drift.h"

namespace fitd {
namespace {

// The serving version has counted and logged these rows already.
absl::StatusOr<OutputTable> PredictionOf(const Route& route, bool of_candidate,
                                         const TableSource& source, bool counts_drift,
                                         LogWriter& log) {
  const LoadedModel& model = of_candidate ? *route.candidate : *route.model;
  const Pipeline& pipeline = model.pipeline;
  PredictOptions options{{Output::kPrediction}};
  if (pipeline.output_spec.predicts_probabilities())
    options.outputs.push_back(Output::kProbabilities);
  std::vector<Warning> ignored;
  return UnlessOutOfRoom([&]() -> absl::StatusOr<OutputTable> {
    FITD_ASSIGN_OR_RETURN(const Predictor predictor, Predictor::Create(pipeline, options));
    const std::vector<Field> fields = route.log && source.has_column_names()
                                          ? WithKey(pipeline.inputs, *route.log)
                                          : pipeline.inputs;
    FITD_ASSIGN_OR_RETURN(const Table table, source.Read(fields, RowPolicy::kKeepEmpty, ignored));
    const Rows rows = Rows::All(table.rows);
    FITD_ASSIGN_OR_RETURN(PredictResult result, predictor.Predict(table, rows));
    if (of_candidate && counts_drift)
      CountForDrift(pipeline, table, rows, result, model.traffic.drift());
    if (of_candidate && route.log)
      log.Add(route, of_candidate, pipeline.inputs, table, rows, result);
    return std::move(result.table);
  });
}

std::vector<double> Differences(const OutputTable& present, const OutputTable& candidate) {
  std::vector<double> sums(kExperimentSums);
  sums[kComparedRows] = static_cast<double>(present.rows);
  std::map<std::string_view, const OutputColumn*> by_name;
  for (const OutputColumn& column : candidate.columns) by_name[column.name] = &column;
  for (const OutputColumn& own : present.columns) {
    if (!by_name.contains(own.name)) continue;
    const OutputColumn& other = *by_name[own.name];
    for (size_t row = 0; row < std::min(own.texts.size(), other.texts.size()); ++row) {
      ++sums[kLabels];
      sums[kOtherLabels] += own.texts[row] == other.texts[row] ? 0 : 1;
    }
    for (size_t row = 0; row < std::min(own.numbers.size(), other.numbers.size()); ++row) {
      ++sums[kNumbers];
      // One extreme row must not leave the sum infinite for good.
      sums[kDifferences] += std::min(std::abs(own.numbers[row] - other.numbers[row]), 1e290);
    }
  }
  return sums;
}

}  // namespace

void CountCall(SumAccumulator& accumulator, bool of_candidate, bool succeeded,
               std::chrono::nanoseconds time) {
  accumulator.Update(kExperimentSums, [&](std::span<double> sums) {
    ++sums[of_candidate ? kCandidateCalls : kPresentCalls];
    sums[of_candidate ? kCandidateErrors : kPresentErrors] += succeeded ? 0 : 1;
    sums[of_candidate ? kCandidateSeconds : kPresentSeconds] +=
        std::chrono::duration<double>(time).count();
  });
}

void RunShadow(const Route& route, const TableSource& source, bool counts_drift, LogWriter& log) {
  setpriority(PRIO_PROCESS, gettid(), PRIO_MAX / 2);
  const auto predict = [&](bool of_candidate) {
    const auto start = std::chrono::steady_clock::now();
    absl::StatusOr<OutputTable> table =
        PredictionOf(route, of_candidate, source, counts_drift, log);
    CountCall(*route.accumulator, of_candidate, table.ok(),
              std::chrono::steady_clock::now() - start);
    return table;
  };
  const absl::StatusOr<OutputTable> present = predict(false);
  const absl::StatusOr<OutputTable> candidate = predict(true);
  if (present.ok() && candidate.ok()) route.accumulator->Add(Differences(*present, *candidate));
}

}  // namespace fitd
