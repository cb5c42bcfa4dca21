#include "engine/features/fill_and_scale.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fitd {
namespace {

// The commonest value; of several, the smallest.
double Mode(std::span<const double> sorted) {
  double mode = 0;
  ptrdiff_t longest = 0;
  for (auto run = sorted.begin(); run != sorted.end();) {
    const auto next = std::find_if(run, sorted.end(), [&](double value) { return value != *run; });
    if (next - run > longest) {
      longest = next - run;
      mode = *run;
    }
    run = next;
  }
  return mode;
}

}  // namespace

double ChooseFill(const EncoderInput& input, std::string_view method) {
  const NumberSummary& summary = input.summary.numbers;
  if (method.empty()) return input.spec.options.Number("impute");
  if (method == "mean" || summary.values == 0) return summary.mean;
  if (method == "midrange") return std::midpoint(summary.min, summary.max);
  if (method == "out_of_range") {
    return summary.min - (summary.max > summary.min ? summary.max - summary.min
                                                    : std::max(1.0, std::abs(summary.min)));
  }
  const std::vector<double> sorted = SortedValues(input.column.numbers, input.rows);
  return method == "median" ? Quantile(sorted, 0.5) : Mode(sorted);
}

std::string DescribeFill(double fill, std::string_view method) {
  return fmt::format(", missing values become {:.6g}{}", fill,
                     method.empty() ? "" : fmt::format(" ({})", method));
}

std::string_view FillMethod(const EncoderInput& input) {
  const std::string_view method = input.spec.options.Choice("impute");
  return method == "drop" || method == "regression" ? "auto" : method;
}

NumberSummary AfterFilling(NumberSummary summary, double fill) {
  if (summary.missing == 0 || std::isnan(fill)) return summary;
  if (summary.values == 0) return {.min = fill, .max = fill, .mean = fill};
  // The variance of a mixture: (1 - g) s^2 + g (1 - g) (fill - mean)^2 for a fraction g of missing
  // values.
  const double fraction = static_cast<double>(summary.missing) / (summary.missing + summary.values);
  const double shift = fill - summary.mean;
  summary.std_deviation =
      std::sqrt(1 - fraction) * std::hypot(summary.std_deviation, std::sqrt(fraction) * shift);
  summary.mean += fraction * shift;
  summary.min = std::min(summary.min, fill);
  summary.max = std::max(summary.max, fill);
  return summary;
}

std::string_view ScaleMethod(const EncoderInput& input) {
  const std::string_view method = input.spec.options.Choice("scale");
  if (method != "auto") return method;
  return input.needs.standardized ? "standard" : "none";
}

Scaling ChooseScaling(std::string_view method, const NumberSummary& summary) {
  Scaling scaling;
  if (method == "standard") scaling = {summary.mean, summary.std_deviation};
  if (method == "minmax") scaling = {summary.min, summary.max - summary.min};
  if (method == "symmetric") {
    scaling = {std::midpoint(summary.min, summary.max), (summary.max - summary.min) / 2};
  }
  if (scaling.scale == 0) scaling.scale = 1;  // A constant column.
  return scaling;
}

std::string_view DescribeScaling(std::string_view method) {
  if (method == "standard") return ", standardized";
  if (method == "minmax") return ", scaled to [0, 1]";
  return method == "symmetric" ? ", scaled to [-1, 1]" : "";
}

void SaveScalings(std::span<const Scaling> scalings, ArchiveWriter out) {
  std::vector<double> centers;
  std::vector<double> scales;
  for (const auto [center, scale] : scalings) {
    centers.push_back(center);
    scales.push_back(scale);
  }
  out.Put("centers", centers);
  out.Put("scales", scales);
}

absl::StatusOr<std::vector<Scaling>> LoadScalings(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(const auto scales, in.Get<double>("scales"));
  FITD_ASSIGN_OR_RETURN(const std::vector<double> centers, in.GetFinite("centers", scales.size()));
  if (scales.empty()) return in.Damaged("scales", "is empty");
  std::vector<Scaling> scalings;
  for (size_t i = 0; i < scales.size(); ++i) {
    if (!(scales[i] > 0) || std::isinf(scales[i])) return in.Damaged("scales", "is out of range");
    scalings.push_back({centers[i], scales[i]});
  }
  return scalings;
}

}  // namespace fitd
