// Split conformal prediction (Papadopoulos and others, 2002). A new row's error is as likely to
// take any rank among the held-out rows' errors as any other, so their quantile bounds it, whatever
// the model.
#pragma once

#include "engine/pipeline/output_spec.h"

namespace fitd {
namespace v1 {
class Table;
}

struct HeldOutErrors {
  // Keeps those of up to 20,000 rows.
  static HeldOutErrors Of(const OutputSpec& output_spec, const Labels& ground_truth,
                          std::span<const double> scores);
  static absl::StatusOr<HeldOutErrors> Load(const ArchiveReader& in, const OutputSpec& output_spec);
  void Save(ArchiveWriter out) const { out.Put("held_out_errors", sorted); }

  // For each target, the error that at least the share `level` of rows stay within.
  absl::StatusOr<std::vector<double>> Bounds(const OutputSpec& output_spec, double level) const;

  // Each target's absolute errors in turn; or, of classes, 1 less the true one's probability.
  std::vector<double> sorted;
};

// Adds the columns `lower` and `upper`, or those that say which labels are in a row's set.
void AddIntervals(const OutputSpec& output_spec, std::span<const double> bounds,
                  std::span<const double> scores, v1::Table& table);

}  // namespace fitd
