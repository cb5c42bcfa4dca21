#pragma once

#include "engine/runtime/output_spec.h"
#include "engine/runtime/training_summary/column_bins.h"

namespace fitd {

// How a pipeline's training rows and held-out predictions fall into bins. Later rows are counted in
// the same bins, so what is kept of them is small, bounded, and no row.
struct DriftBaseline {
  struct Histogram {
    ColumnBins bins;
    std::vector<double> counts;
  };

  // Empty if the file has none.
  static absl::StatusOr<std::optional<DriftBaseline>> Load(const ArchiveReader& in,
                                                           std::span<const Field> inputs,
                                                           const OutputSpec& spec);
  void Save(ArchiveWriter out) const;

  // Of each input, and then of the prediction, if any rows were held out.
  std::vector<Histogram> histograms;
};

// `scores` are one row's, and `bins` those of the prediction.
size_t BinOfPrediction(const ColumnBins& bins, const OutputSpec& spec,
                       std::span<const double> scores);

}  // namespace fitd
