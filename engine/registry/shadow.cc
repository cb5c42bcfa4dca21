#include "engine/registry/shadow.h"

#include <sys/resource.h>
#include <unistd.h>

#include "engine/pipeline/inline_data.h"
#include "engine/pipeline/predict.h"

namespace fitd {
namespace {

absl::StatusOr<v1::Table> PredictionOf(const Pipeline& pipeline, const v1::Data& data,
                                       SumAccumulator* drift_sums) {
  std::vector<int> outputs = {v1::OUTPUT_PREDICTION};
  if (pipeline.output_spec.classifies() && pipeline.output_spec.has_probabilities)
    outputs.push_back(v1::OUTPUT_PROBABILITIES);
  std::vector<Warning> ignored;
  return UnlessOutOfRoom([&]() -> absl::StatusOr<v1::Table> {
    FITD_ASSIGN_OR_RETURN(const Predictor predictor, Predictor::Create(pipeline, {outputs}));
    FITD_ASSIGN_OR_RETURN(const Table table,
                          DecodeData(data, pipeline.inputs, ignored, EmptyRows::kKeep));
    v1::PredictResponse response;
    FITD_RETURN_IF_ERROR(predictor.Predict(table, Rows::All(table.rows), response, {}, drift_sums));
    return std::move(*response.mutable_table());
  });
}

std::vector<double> Differences(const v1::Table& present, const v1::Table& candidate) {
  std::vector<double> sums(kExperimentSums);
  sums[kComparedRows] = present.columns(0).numbers_size() + present.columns(0).strings_size();
  std::map<std::string_view, const v1::Column*> by_name;
  for (const v1::Column& column : candidate.columns()) by_name[column.name()] = &column;
  for (const v1::Column& own : present.columns()) {
    if (!by_name.contains(own.name())) continue;
    const v1::Column& other = *by_name[own.name()];
    for (int row = 0; row < std::min(own.strings_size(), other.strings_size()); ++row) {
      ++sums[kLabels];
      sums[kOtherLabels] += own.strings(row) == other.strings(row) ? 0 : 1;
    }
    for (int row = 0; row < std::min(own.numbers_size(), other.numbers_size()); ++row) {
      ++sums[kNumbers];
      // One absurd row must not leave the sum infinite for good.
      sums[kDifferences] += std::min(std::abs(own.numbers(row) - other.numbers(row)), 1e290);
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

void RunShadow(const Route& route, const v1::Data& data) {
  setpriority(PRIO_PROCESS, gettid(), PRIO_MAX / 2);
  const auto answer = [&](bool of_candidate) {
    const auto start = std::chrono::steady_clock::now();
    absl::StatusOr<v1::Table> table =
        of_candidate
            ? PredictionOf(route.candidate->pipeline, data, &route.candidate->traffic.drift())
            : PredictionOf(route.model->pipeline, data, nullptr);
    CountCall(*route.accumulator, of_candidate, table.ok(),
              std::chrono::steady_clock::now() - start);
    return table;
  };
  const absl::StatusOr<v1::Table> present = answer(false);
  const absl::StatusOr<v1::Table> candidate = answer(true);
  if (present.ok() && candidate.ok()) route.accumulator->Add(Differences(*present, *candidate));
}

}  // namespace fitd
