#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

namespace fitd {

// Weights for `count` models, by forward selection with replacement (Caruana and others, 2004).
// They sum to 1, and most are 0. A further model must earn its place by a margin.
//
// loss(weights) is called from several threads. It is infinite for an ensemble that is not allowed;
// some single model must be allowed.
std::vector<double> SelectEnsemble(size_t count,
                                   absl::FunctionRef<double(std::span<const double>)> loss);

}  // namespace fitd
