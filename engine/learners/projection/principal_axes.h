// The leading eigenvectors of the features' covariance.
#pragma once

#include "engine/learners/learner.h"
#include "engine/math/symmetric_eigen.h"

namespace fitd {

struct PrincipalAxes {
  std::vector<double> means;
  double total_variance = 0;  // Variances divide by one less than the rows.
  EigenPairs axes;
};

// All of them, from the covariance matrix. There are at least two rows.
absl::StatusOr<PrincipalAxes> FindAllAxes(const FeatureSource& rows);

// About the first `count`, by subspace iteration from a random start (Halko, Martinsson and Tropp,
// 2011). It never forms the covariance, nor centers a sparse feature.
absl::StatusOr<PrincipalAxes> FindLeadingAxes(const FeatureSource& rows, size_t count,
                                              const FitContext& context);

}  // namespace fitd
