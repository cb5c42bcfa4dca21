#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <vector>

namespace fitd {

inline constexpr size_t kSelectionRounds = 32;

struct EnsembleProblem {
  std::vector<std::span<const double>> scores;  // Of each model, for the same rows.
  // Both are called from several threads. Some single model must be allowed.
  absl::FunctionRef<double(std::span<const double> scores)> loss;
  absl::FunctionRef<bool(std::span<const double> weights)> allows;
};

// Weights for the models, by forward selection with replacement (Caruana and others, 2004). They
// sum to 1, and many are 0. A further model must earn its place by a margin.
std::vector<double> SelectEnsemble(const EnsembleProblem& problem);

}  // namespace fitd
