#include "engine/runtime/outputs/conformal.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

namespace fitd {
namespace {

constexpr size_t kMaxKeptRows = 20'000;

}  // namespace

HeldOutErrors HeldOutErrors::Of(const OutputSpec& spec, const Labels& ground_truth,
                                std::span<const double> scores, std::span<const double> scales) {
  HeldOutErrors errors;
  const SupervisedTask* task = AsSupervised(spec.definition());
  if (task == nullptr) return errors;
  const size_t width = spec.outputs();
  const size_t rows = ground_truth.rows();
  const size_t kept = std::min(rows, kMaxKeptRows);
  for (size_t k = 0; k < spec.predictions_per_row(); ++k) {
    std::vector<double> all(rows);
    for (size_t row = 0; row < rows; ++row) {
      const double error =
          task->Nonconformity(spec, scores.subspan(row * width, width), ground_truth, row, k);
      all[row] = std::min(scales.empty() ? error : error / scales[row * width + k], DBL_MAX);
    }
    std::ranges::sort(all);
    // The last of each run, which can only widen a bound.
    for (size_t i = 1; i <= kept; ++i)
      errors.sorted.push_back(all[(i * rows + kept - 1) / kept - 1]);
  }
  return errors;
}

absl::StatusOr<HeldOutErrors> HeldOutErrors::Load(const ArchiveReader& in, const OutputSpec& spec,
                                                  std::span<const Field> inputs) {
  FITD_ASSIGN_OR_RETURN(const auto stored, in.Get<double>("held_out_errors"));
  const size_t lists = spec.predictions_per_row();
  FITD_ASSIGN_OR_RETURN(std::vector<double> sorted,
                        in.GetFinite("held_out_errors", stored.size() / lists * lists));
  if (!spec.traits().has_numeric_targets) return HeldOutErrors{std::move(sorted)};
  FITD_ASSIGN_OR_RETURN(ErrorScale scale,
                        ErrorScale::Load(in.Section("error_scale"), inputs, lists));
  return HeldOutErrors{std::move(sorted), std::move(scale)};
}

absl::StatusOr<std::vector<double>> HeldOutErrors::Bounds(const OutputSpec& spec,
                                                          double level) const {
  if (!(level > 0 && level < 1)) {
    return Error(reason::kInvalidRequest,
                 "the interval's level must lie between 0 and 1, as 0.9 does, not at {}", level);
  }
  if (!spec.is_supervised()) {
    return Error(reason::kInvalidRequest,
                 "prediction intervals are for classification and regression, not for {}",
                 NameOf(spec.task));
  }
  const size_t rows = sorted.size() / spec.predictions_per_row();
  // Without the allowance, rounding would make 0.7 * 10 more than 7.
  const auto rank =
      static_cast<size_t>(std::max(std::ceil(level * static_cast<double>(rows + 1) - 1e-9), 1.0));
  if (rank > rows) {
    return Error(reason::kUnsuitableData,
                 "an interval of {} needs the errors of at least {:.0f} held-out rows, and this "
                 "version has {}; train it "
                 "with a larger `holdout_fraction`, or ask for a lower level",
                 level, std::max(std::ceil(level / (1 - level) - 1e-6), 1.0), rows);
  }
  std::vector<double> bounds;
  for (size_t first = 0; first < sorted.size(); first += rows)
    bounds.push_back(sorted[first + rank - 1]);
  return bounds;
}

}  // namespace fitd
