// Split conformal prediction (Papadopoulos and others, 2002). A new row's error is as likely to
// take any rank among the held-out rows' errors as any other, so their quantile bounds it, whatever
// the model. That gives a regressor's prediction intervals and a classifier's prediction sets.
//
// Each error is divided by a scale that was fitted on other rows. That keeps the guarantee, and
// makes an interval as wide as its row is uncertain.
#pragma once

#include "engine/runtime/output_spec.h"
#include "engine/runtime/outputs/error_scale.h"

namespace fitd {

struct HeldOutErrors {
  // Keeps those of up to 20,000 rows. Only a supervised task has any. `scales` are those of the
  // `scores`, or empty if all are 1.
  static HeldOutErrors Of(const OutputSpec& spec, const Labels& ground_truth,
                          std::span<const double> scores, std::span<const double> scales = {});
  static absl::StatusOr<HeldOutErrors> Load(const ArchiveReader& in, const OutputSpec& spec,
                                            std::span<const Field> inputs);
  void Save(ArchiveWriter out) const {
    out.Put("held_out_errors", sorted);
    scale.Save(out.Section("error_scale"));
  }

  // For each target, the scaled error that at least the fraction `level` of rows stay within.
  absl::StatusOr<std::vector<double>> Bounds(const OutputSpec& spec, double level) const;

  // Each target's values of SupervisedTask::Nonconformity() over their scales, in turn.
  std::vector<double> sorted;
  ErrorScale scale;
};

}  // namespace fitd
