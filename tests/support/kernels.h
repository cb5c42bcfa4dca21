// The kernels by their formulas, for testing the learners that use them.
#pragma once

#include <cmath>

#include "engine/math/kernel_function.h"
#include "tests/support/clouds.h"

namespace fitd {

inline const Kernel kKernels[] = {
    {Kernel::Kind::kLinear}, {Kernel::Kind::kPoly, 0.2, 0.5, 3}, {Kernel::Kind::kRbf, 0.3}};

inline double PlainKernel(const Kernel& kernel, const Problem& a, size_t i, const Problem& b,
                          size_t j) {
  if (kernel.kind == Kernel::Kind::kRbf) {
    return std::exp(-kernel.gamma * SumOverFeatures(a, i, b, j, SquaredDifference));
  }
  return std::pow(kernel.gamma * SumOverFeatures(a, i, b, j, std::multiplies()) + kernel.coef0,
                  kernel.degree);
}

inline ParamMap ParamsOf(const Kernel& kernel, ParamMap params = {}) {
  params["kernel"] = kernel.kind == Kernel::Kind::kLinear ? "linear"
                     : kernel.kind == Kernel::Kind::kPoly ? "poly"
                                                          : "rbf";
  if (kernel.kind != Kernel::Kind::kLinear) params["gamma"] = kernel.gamma;
  if (kernel.kind == Kernel::Kind::kPoly) params["coef0"] = kernel.coef0;
  return params;
}

inline std::vector<double> Predictions(std::string_view learner, const Problem& train,
                                       const Problem& asked, const ParamMap& params) {
  return PredictAll(*FitLearner(learner, train, params).value().model, asked);
}

}  // namespace fitd
