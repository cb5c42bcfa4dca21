// Raw rows in, scores out: fitted preprocessing together with the model that it feeds.
#pragma once

#include <memory>
#include <vector>

#include "engine/features/table_encoder.h"
#include "engine/pipeline/outcome.h"

namespace fitd {

// Immutable once built, so any number of threads may share it.
struct Pipeline {
  struct Member {
    double weight = 1;
    std::string learner;
    TableEncoder encoder;
    std::unique_ptr<const Model> model;
  };

  std::vector<Field> inputs;
  Outcome outcome;
  std::vector<double> baseline;  // The answer that ignores the inputs.
  std::vector<Member> members;   // Usually one. Their weights sum to 1.

  // outcome.outputs() finite scores for each of `rows`, row after row. The first columns of `table`
  // are the `inputs`. A few rows stay on the calling thread. `counts`, if given, gets one entry for
  // each input.
  absl::StatusOr<std::vector<double>> Score(const Table& table, Rows rows,
                                            std::vector<CellCounts>* counts = nullptr) const;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<Pipeline> Load(const ArchiveReader& in);
};

}  // namespace fitd
