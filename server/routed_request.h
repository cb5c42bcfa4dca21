#pragma once

#include "engine/runtime/predictor.h"
#include "server/call.h"

namespace fitd {

// A prediction request with the version that serves it. It records the request's usage, drift and
// experiment.
class RoutedRequest {
 public:
  // A shadow gets no larger request.
  static constexpr size_t kMaxShadowedBytes = size_t{1} << 20;

  static absl::StatusOr<RoutedRequest> Start(Call& call, const std::string& reference,
                                             std::string_view routing_key,
                                             bool skips_drift = false);

  const LoadedModel& model() const {
    return is_picked_ && !route_.is_shadow ? *route_.candidate : *route_.model;
  }
  bool is_shadowed() const { return is_picked_ && route_.is_shadow; }

  // Null unless the predictions are logged. Then the rows are to be read WithKey().
  const StoredLog* log() const { return route_.log.get(); }

  // Runs `predict`, which returns how many rows it predicted, and adds that to the version's usage.
  // `request_bytes` is 0 for a request whose size says nothing of the next one's cost.
  absl::Status Metered(size_t request_bytes,
                       absl::FunctionRef<absl::StatusOr<size_t>()> predict) const;

  // Predicts `rows` of `table` with a predictor of model(), and reports them to monitoring.
  // `source` is what the whole request was read from; it is given with the last of its rows, and is
  // otherwise null.
  absl::StatusOr<PredictResult> Predict(const Predictor& predictor, const Table& table, Rows rows,
                                        const TableSource* source, Deadline deadline) const;

 private:
  RoutedRequest(Backend& backend, Route route, bool is_picked, bool skips_drift)
      : backend_(&backend),
        route_(std::move(route)),
        is_picked_(is_picked),
        counts_drift_(!skips_drift) {}

  // The one hook after prediction, which feeds drift, the log and the shadow. It never waits.
  void Monitor(const Predictor& predictor, const Table& table, Rows rows,
               const PredictResult& result, const TableSource* source) const;

  Backend* backend_;
  Route route_;
  bool is_picked_;  // For the experiment's candidate.
  bool counts_drift_;
};

}  // namespace fitd
