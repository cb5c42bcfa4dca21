#include "engine/learners/kernel/kernel_choice.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/row_weights.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fitd {
namespace {

using enum Kernel::Kind;

// Of all values of all features, taken as one sample.
double PooledVariance(const Points& points, const RowWeights& weights, size_t features) {
  const double count = static_cast<double>(points.size()) * static_cast<double>(features);
  const auto for_each_stored = [&](auto use) {
    for (size_t row = 0; row < points.size(); ++row) {
      const double weight = weights.relative(row);
      for (const double value : points[row].dense) use(weight, value);
      for (const double value : points[row].values) use(weight, value);
    }
  };
  double sum = 0;
  double zeros = count;
  for_each_stored([&](double weight, double value) {
    sum += weight * value;
    zeros -= weight;
  });
  const double mean = sum / count;
  double squares = std::max(zeros, 0.0) * mean * mean;
  for_each_stored(
      [&](double weight, double value) { squares += weight * (value - mean) * (value - mean); });
  return squares / count;
}

}  // namespace

std::vector<ParamSpec> WithKernelParams(const KernelDefaults& defaults,
                                        const std::vector<ParamSpec>& others) {
  std::vector<ParamSpec> params = {
      {.name = "kernel",
       .type = ParamType::kChoice,
       .default_value = defaults.kernel,
       .choices = {"linear", "poly", "rbf"},
       .help = "The kernel function: a.b, (gamma a.b + coef0)^degree, or exp(-gamma distance^2)."},
      {.name = "gamma",
       .type = ParamType::kNumber,
       .default_value = defaults.gamma,
       .range = kPositive,
       .choices = {"scale", "auto"},
       .log_scale = true,
       .help = "The coefficient of the poly and rbf kernels; auto is 1 / features, and scale "
               "divides that by their variance."},
      {.name = "degree",
       .type = ParamType::kInteger,
       .default_value = 3.0,
       .range = {.low = 1, .high = 100},
       .help = "The degree of the poly kernel."},
      {.name = "coef0",
       .type = ParamType::kNumber,
       .default_value = defaults.coef0,
       .help = "The constant term of the poly kernel."},
  };
  params.insert(params.end(), others.begin(), others.end());
  return params;
}

absl::StatusOr<KernelChoice> KernelChoice::Parse(const Params& params) {
  const std::string_view name = params.Choice("kernel");
  KernelChoice choice;
  Kernel& kernel = choice.kernel_;
  choice.gamma_rule_ = params.Choice("gamma");
  kernel.kind = name == "linear" ? kLinear : name == "poly" ? kPoly : kRbf;
  kernel.gamma = choice.gamma_rule_.empty() ? params.Number("gamma") : 1;
  kernel.coef0 = params.Number("coef0");
  kernel.degree = static_cast<uint32_t>(params.Integer("degree"));

  const std::string condition = fmt::format("with kernel={}", name);
  FITD_RETURN_IF_ERROR(RefuseInactive(
      params, {{kernel.kind == kLinear, {"gamma"}, condition, "use kernel=rbf"},
               {kernel.kind != kPoly, {"degree", "coef0"}, condition, "use kernel=poly"}}));
  return choice;
}

absl::StatusOr<Kernel> KernelChoice::Resolve(const Points& points, std::span<const double> weights,
                                             size_t features, FitReport& report) const {
  Kernel kernel = kernel_;
  if (!is_linear() && !gamma_rule_.empty()) {
    const double variance =
        gamma_rule_ == "scale"
            ? PooledVariance(points, RowWeights(weights, points.size()), features)
            : 1;
    kernel.gamma = variance > 1e-300 ? 1 / (static_cast<double>(features) * variance) : 1;
    report.chosen["gamma"] = kernel.gamma;
  }
  if (KernelBound(kernel, points) <= Points::kLargest) return kernel;
  return Error(reason::kUnsuitableData,
               "the kernel's values on these rows would exceed {:g}; scale the columns{}",
               Points::kLargest, is_linear() ? "" : ", or lower gamma or degree");
}

double KernelBound(const Kernel& kernel, const Points& points) {
  if (kernel.kind == kRbf) return 1;
  double largest = 0;
  for (size_t row = 0; row < points.size(); ++row) {
    largest = std::max(largest, PairSum(Pairing::kProduct, points[row], points[row]));
  }
  if (kernel.kind == kLinear) return largest;
  return std::pow(kernel.gamma * largest + std::abs(kernel.coef0), kernel.degree);
}

}  // namespace fitd
