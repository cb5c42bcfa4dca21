#pragma once

#include "server/call.h"

namespace fitd {

// One prediction's way through a reference: which version answers it, and what is recorded of it.
class RoutedRequest {
 public:
  // A shadow gets no larger request.
  static constexpr size_t kMaxShadowedBytes = size_t{1} << 20;

  static absl::StatusOr<RoutedRequest> Start(Call& call, const std::string& reference,
                                             std::string_view routing_key);

  const LoadedModel& model() const {
    return is_picked_ && !route_.is_shadow ? *route_.candidate : *route_.model;
  }
  bool is_shadowed() const { return is_picked_ && route_.is_shadow; }

  // Runs `predict`, which returns how many rows it answered, and adds that to the version's usage.
  // `request_bytes` is 0 for a request whose size says nothing of the next one's cost.
  absl::Status Metered(size_t request_bytes,
                       absl::FunctionRef<absl::StatusOr<size_t>()> predict) const;

  // Hands rows that were answered to the shadow, if this call has one. It never waits.
  void Shadow(const v1::Data& data) const;

 private:
  RoutedRequest(Backend& backend, Route route, bool is_picked)
      : backend_(&backend), route_(std::move(route)), is_picked_(is_picked) {}

  Backend* backend_;
  Route route_;
  bool is_picked_;  // For the experiment's candidate.
};

}  // namespace fitd
