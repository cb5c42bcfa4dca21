// How large a regression's error is likely to be in each row.
#pragma once

#include <cmath>

#include "engine/runtime/model_graph.h"

namespace fitd {

// For each target, a power of the prediction times a small model of what that leaves. The model
// reads some inputs and the prediction, with encoders of its own, so it still serves after a refit.
struct ErrorScale {
  static constexpr size_t kMaxTargets = 8;

  // Errors in prices and counts grow with the prediction, also beyond the rows that trees have
  // seen.
  struct Trend {
    double power = 0;
    double least = 1;  // A lower prediction counts as this.

    double operator()(double prediction) const {
      return std::pow(std::max(prediction / least, 1.0), power);
    }
  };
  struct Target {
    Trend trend;
    ModelGraph graph;
  };

  std::vector<uint32_t> inputs;
  std::vector<Target> targets;  // Empty if all rows have the same scale.

  // What each graph reads. `scores` are the pipeline's for `rows` of `table`.
  std::vector<Field> FieldsFrom(std::span<const Field> all_inputs) const;
  Table TableFrom(const Table& table, Rows rows, std::span<const double> scores,
                  size_t target) const;

  // A finite scale above 0 for each of `scores`.
  absl::StatusOr<std::vector<double>> Of(std::span<const Field> all_inputs, const Table& table,
                                         Rows rows, std::span<const double> scores,
                                         Deadline deadline = {}) const;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<ErrorScale> Load(const ArchiveReader& in, std::span<const Field> all_inputs,
                                         size_t count);
};

}  // namespace fitd
