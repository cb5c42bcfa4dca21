#include "engine/pipeline/conformal.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "engine/pipeline/messages.h"

namespace fitd {
namespace {

constexpr size_t kMaxKeptRows = 20'000;

size_t ListCount(const OutputSpec& output_spec) {
  return output_spec.task == Task::kRegression ? output_spec.outputs() : 1;
}

}  // namespace

HeldOutErrors HeldOutErrors::Of(const OutputSpec& output_spec, const Labels& ground_truth,
                                std::span<const double> scores) {
  HeldOutErrors errors;
  const size_t rows = ground_truth.rows();
  const size_t kept = std::min(rows, kMaxKeptRows);
  for (size_t k = 0; k < ListCount(output_spec); ++k) {
    std::vector<double> all(rows);
    for (size_t row = 0; row < rows; ++row) {
      const double* own = &scores[row * output_spec.outputs()];
      all[row] =
          std::min(output_spec.classifies() ? 1 - own[ground_truth.classes[row]]
                                            : std::abs(own[k] - ground_truth.targets[k][row]),
                   DBL_MAX);
    }
    std::ranges::sort(all);
    // The last of each run, which can only widen a bound.
    for (size_t i = 1; i <= kept; ++i)
      errors.sorted.push_back(all[(i * rows + kept - 1) / kept - 1]);
  }
  return errors;
}

absl::StatusOr<HeldOutErrors> HeldOutErrors::Load(const ArchiveReader& in,
                                                  const OutputSpec& output_spec) {
  FITD_ASSIGN_OR_RETURN(const auto stored, in.Get<double>("held_out_errors"));
  const size_t lists = ListCount(output_spec);
  FITD_ASSIGN_OR_RETURN(std::vector<double> sorted,
                        in.GetFinite("held_out_errors", stored.size() / lists * lists));
  return HeldOutErrors{std::move(sorted)};
}

absl::StatusOr<std::vector<double>> HeldOutErrors::Bounds(const OutputSpec& output_spec,
                                                          double level) const {
  if (!(level > 0 && level < 1)) {
    return Error(reason::kInvalidRequest,
                 "the interval's level must lie between 0 and 1, as 0.9 does, not at {}", level);
  }
  if (!IsSupervised(output_spec.task)) {
    return Error(reason::kInvalidRequest,
                 "intervals are for classification and regression, not for {}",
                 NameOf(output_spec.task));
  }
  const size_t rows = sorted.size() / ListCount(output_spec);
  // Without the allowance, rounding would make 0.7 * 10 more than 7.
  const auto rank =
      static_cast<size_t>(std::max(std::ceil(level * static_cast<double>(rows + 1) - 1e-9), 1.0));
  if (rank > rows) {
    return Error(
        reason::kUnsuitableData,
        "an interval of {} needs at least {:.0f} held-out rows, and this version has {}; train it "
        "with a larger `holdout_fraction`, or ask for a lower level",
        level, std::max(std::ceil(level / (1 - level) - 1e-6), 1.0), rows);
  }
  std::vector<double> bounds;
  for (size_t first = 0; first < sorted.size(); first += rows)
    bounds.push_back(sorted[first + rank - 1]);
  return bounds;
}

void AddIntervals(const OutputSpec& output_spec, std::span<const double> bounds,
                  std::span<const double> scores, v1::Table& table) {
  const size_t width = output_spec.outputs();
  const size_t rows = scores.size() / width;
  if (output_spec.classifies()) {
    std::vector<std::span<double>> columns;
    for (const std::string& label : output_spec.labels)
      columns.push_back(AddNumbers("in_set_" + label, rows, table));
    for (size_t row = 0; row < rows; ++row) {
      const std::span<const double> own = scores.subspan(row * width, width);
      for (size_t k = 0; k < width; ++k) columns[k][row] = 1 - own[k] <= bounds[0] ? 1 : 0;
      columns[output_spec.Decide(own)][row] = 1;
    }
    return;
  }
  for (size_t k = 0; k < width; ++k) {
    for (const auto& [name, sign] : {std::pair{"lower", -1.0}, {"upper", 1.0}}) {
      const std::span<double> column = AddNumbers(name + output_spec.SuffixOf(k), rows, table);
      for (size_t row = 0; row < rows; ++row)
        column[row] = std::clamp(scores[row * width + k] + sign * bounds[k], -DBL_MAX, DBL_MAX);
    }
  }
}

}  // namespace fitd
