// Split conformal prediction (Papadopoulos and others, 2002). A new row's error is as likely to
// take any rank among the held-out rows' errors as any other, so their quantile bounds it, whatever
// the model. That gives a regressor's prediction intervals and a classifier's prediction sets.
#pragma once

#include "engine/runtime/output_spec.h"

namespace fitd {

struct HeldOutErrors {
  // Keeps those of up to 20,000 rows. Only a supervised task has any.
  static HeldOutErrors Of(const OutputSpec& spec, const Labels& ground_truth,
                          std::span<const double> scores);
  static absl::StatusOr<HeldOutErrors> Load(const ArchiveReader& in, const OutputSpec& spec);
  void Save(ArchiveWriter out) const { out.Put("held_out_errors", sorted); }

  // For each target, the error that at least the fraction `level` of rows stay within.
  absl::StatusOr<std::vector<double>> Bounds(const OutputSpec& spec, double level) const;

  // Each target's values of SupervisedTask::Nonconformity() in turn.
  std::vector<double> sorted;
};

}  // namespace fitd
