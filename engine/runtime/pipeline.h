// All that a model version needs to turn raw rows into predictions.
#pragma once

#include "engine/runtime/model_graph.h"
#include "engine/runtime/output_spec.h"
#include "engine/runtime/outputs/conformal.h"
#include "engine/runtime/training_summary/drift_baseline.h"
#include "engine/runtime/training_summary/seen_rows.h"

namespace fitd {

// Immutable once built, so any number of threads may share it.
struct Pipeline {
  std::vector<Field> inputs;
  OutputSpec output_spec;
  ModelGraph graph;
  std::vector<double> baseline;  // The scores that ignore the inputs.
  HeldOutErrors held_out_errors;
  std::optional<DriftBaseline> drift;  // Empty if the training rows are not known.
  std::vector<SeenRows> seen_rows;     // Of this fit, and then of those that it warm-started from.
  std::optional<size_t> time_input;    // The time column, if it is an input.

  // output_spec.outputs() finite scores for each of `rows`, row after row. The first columns of
  // `table` are the `inputs`. A few rows stay on the calling thread. `counts`, if given, gets one
  // entry for each input.
  absl::StatusOr<std::vector<double>> Score(const Table& table, Rows rows,
                                            std::vector<CellCounts>* counts = nullptr,
                                            Deadline deadline = {}) const;
  // The same into `scores`. For one row of numbers and categories, a thread allocates only at
  // first.
  absl::Status ScoreInto(std::span<double> scores, const Table& table, Rows rows,
                         std::vector<CellCounts>* counts = nullptr, Deadline deadline = {}) const;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<Pipeline> Load(const ArchiveReader& in);
};

}  // namespace fitd
