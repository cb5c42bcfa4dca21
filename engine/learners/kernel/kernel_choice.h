// The parameters `kernel`, `gamma`, `degree` and `coef0`.
#pragma once

#include <string>
#include <vector>

#include "engine/learners/learner.h"
#include "engine/learners/neighbors/points.h"
#include "engine/math/kernel_function.h"

namespace fitd {

struct KernelDefaults {
  const char* kernel;
  const char* gamma;
  double coef0;
};

// Those four, followed by `others`.
std::vector<ParamSpec> WithKernelParams(const KernelDefaults& defaults,
                                        const std::vector<ParamSpec>& others);

class KernelChoice {
 public:
  // Refuses a parameter that the chosen kernel does not have.
  static absl::StatusOr<KernelChoice> Parse(const Params& params);

  bool is_linear() const { return kernel_.kind == Kernel::Kind::kLinear; }

  // Settles gamma and reports it. Refuses points on which the kernel would overflow. The
  // points' `weights`, which may be empty, count in gamma=scale.
  absl::StatusOr<Kernel> Resolve(const Points& points, std::span<const double> weights,
                                 size_t features, FitReport& report) const;

 private:
  Kernel kernel_;
  std::string gamma_rule_;  // Empty if gamma was given as a number.
};

// No two of the points have a kernel value of a larger size.
double KernelBound(const Kernel& kernel, const Points& points);

}  // namespace fitd
