#include "server/routed_request.h"

#include <random>

#include "engine/base/random.h"
#include "engine/monitoring/drift.h"
#include "engine/monitoring/shadow.h"

namespace fitd {
namespace {

// From 0 to below 1. A key's place is the same on every replica and at any fraction, so raising the
// fraction only adds callers; and it differs between candidates, so that not always the same ones
// go first.
double PlaceOf(std::string_view key, std::string_view candidate) {
  thread_local Random random(std::random_device{}());
  if (key.empty()) return random.Uniform();
  uint64_t hash = 0;
  for (const std::string_view text : {candidate, key}) {
    for (const unsigned char byte : text) hash = Random(hash, byte).Next();
  }
  return Random(hash).Uniform();
}

}  // namespace

absl::StatusOr<RoutedRequest> RoutedRequest::Start(Call& call, const std::string& reference,
                                                   std::string_view routing_key, bool skips_drift) {
  FITD_RETURN_IF_ERROR(call.Authorize(reference));
  FITD_ASSIGN_OR_RETURN(Route route, call.registry().models.ResolveRoute(reference));
  const bool is_picked =
      route.candidate && PlaceOf(routing_key, route.candidate->name) < route.fraction;
  if (reference.find(':') != std::string::npos)
    route.model->usage.last_pinned_call.store(SteadySeconds(), std::memory_order_relaxed);
  RoutedRequest routed(call.backend(), std::move(route), is_picked, skips_drift);
  call.set_model_id(routed.model().id);
  return routed;
}

absl::Status RoutedRequest::Metered(size_t request_bytes,
                                    absl::FunctionRef<absl::StatusOr<size_t>()> predict) const {
  const auto start = Deadline::Clock::now();
  const absl::StatusOr<size_t> rows = predict();
  const std::chrono::nanoseconds time = Deadline::Clock::now() - start;
  if (route_.candidate && !route_.is_shadow)
    CountCall(*route_.accumulator, is_picked_, rows.ok(), time);
  Usage& usage = model().usage;
  usage.calls.Add(time);
  if (!rows.ok()) {
    ++usage.errors;
    return rows.status();
  }
  usage.rows += *rows;
  if (*rows > 0 && request_bytes > 0) {
    usage.nanoseconds_per_byte.store(
        static_cast<float>(time.count()) / static_cast<float>(request_bytes),
        std::memory_order_relaxed);
  }
  return absl::OkStatus();
}

absl::StatusOr<PredictResult> RoutedRequest::Predict(const Predictor& predictor, const Table& table,
                                                     Rows rows, const TableSource* source,
                                                     Deadline deadline) const {
  absl::StatusOr<PredictResult> result = predictor.Predict(table, rows, deadline);
  if (result.ok()) Monitor(predictor, table, rows, *result, source);
  return result;
}

void RoutedRequest::Monitor(const Predictor& predictor, const Table& table, Rows rows,
                            const PredictResult& result, const TableSource* source) const {
  if (counts_drift_) CountForDrift(model().pipeline, table, rows, result, model().traffic.drift());
  LogWriter& writer = backend_->logs.writer();
  if (route_.log)
    writer.Add(route_, is_picked_ && !route_.is_shadow, predictor.fields(), table, rows, result);
  if (!is_shadowed() || source == nullptr) return;
  const size_t bytes = source->bytes();
  if (bytes > kMaxShadowedBytes ||
      !backend_->shadows
           .Submit({.bytes = bytes,
                    .run = [route = route_, copy = source->Copy(), counts = counts_drift_, &writer](
                               const absl::Status&) { RunShadow(route, *copy, counts, writer); }})
           .ok()) {
    route_.accumulator->Update(kExperimentSums,
                               [](std::span<double> sums) { ++sums[kSkippedCalls]; });
  }
}

}  // namespace fitd
