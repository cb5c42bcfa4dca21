#pragma once

#include "engine/base/sum_accumulator.h"
#include "engine/pipeline/column_bins.h"
#include "engine/pipeline/pipeline.h"
#include "fitd/v1/drift.pb.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd {

// How a pipeline's training rows and held-out answers fall into bins. Later rows are counted in the
// same bins, so what is kept of them is small, bounded, and no row.
class DriftBaseline {
 public:
  // `sample` is of the training rows, and `record` has their profiles.
  DriftBaseline(const Pipeline& pipeline, const v1::ModelVersion& record, const Table& table,
                Rows sample, std::span<const double> held_out_scores);
  static absl::StatusOr<std::shared_ptr<const DriftBaseline>> Load(const ArchiveReader& in,
                                                                   const Pipeline& pipeline);
  void Save(ArchiveWriter out) const;

  // Counts rows that the pipeline has answered. The more there are, the fewer it looks at.
  void Observe(const OutputSpec& output_spec, const Table& table, Rows rows,
               std::span<const double> scores, std::span<const CellCounts> cells,
               SumAccumulator& accumulator) const;

  // `sums` are from such tallies.
  v1::Drift Detect(std::span<const Field> inputs, std::vector<double> sums) const;

 private:
  struct Watched {
    ColumnBins bins;
    std::vector<double> counts;
    size_t first_sum = 0;  // A sum for each bin follows, and then one for unseen levels.
  };

  DriftBaseline() = default;
  void Add(ColumnBins bins, std::vector<double> counts);
  size_t sum_count() const;

  std::vector<Watched> watched_;  // Each input, and then the answer, if any rows were held out.
};

}  // namespace fitd
