// Mixtures of Gaussians, and their fit by expectation-maximization (Dempster, Laird and Rubin,
// 1977).
#pragma once

#include "engine/learners/neighbors/points.h"
#include "engine/math/matrix.h"

namespace fitd {

struct Mixture {
  std::vector<double> weights;
  Matrix means;  // A column for each component.
  // For each component, the upper triangular W for which (x - mean)'W is standard normal. For
  // independent features it is one column: the diagonal.
  std::vector<Matrix> whiteners;

  size_t size() const { return weights.size(); }

  // Returns the log density of each of the points from `begin` to `end`, and sets `memberships` to
  // the components' probabilities, with a column for each.
  std::vector<double> Weigh(const Points& points, size_t begin, size_t end,
                            Matrix& memberships) const;
};

enum class CovarianceType { kFull, kTied, kDiagonal, kSpherical };

struct MixtureOptions {
  CovarianceType covariance;
  double floor;  // Added to every variance.
  int64_t max_rounds;
  double tolerance;
};

struct MixtureFit {
  Mixture mixture;  // The heaviest component first. One with no rows is dropped.
  std::vector<double> log_likelihoods;  // The mean, after each round.
  bool converged = false;
  size_t collapsed = 0;  // Components that are hardly wider than the floor in some direction.
};

// Starts from clusters, given by their centers and each point's label.
MixtureFit FitMixture(const Points& points, const Matrix& centers, std::span<const int32_t> labels,
                      const MixtureOptions& options, absl::FunctionRef<void(double)> progress);

}  // namespace fitd
