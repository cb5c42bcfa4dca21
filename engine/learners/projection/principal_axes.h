// The leading eigenvectors of the features' covariance.
#pragma once

#include <limits>
#include "engine/learners/learner.h"
#include "engine/math/symmetric_eigen.h"

namespace fitd {

struct PrincipalAxes {
  std::vector<double> means;
  double total_variance = 0;  // Variances divide by one less than the rows.
  EigenPairs axes;
  // The fraction of the total variance that rounding may have put into any one axis, for one
  // feature.
  double rounding = 8 * std::numeric_limits<double>::epsilon();
};

// All of them, from the SVD of the centered rows, which are at least two and have no sparse
// feature.
absl::StatusOr<PrincipalAxes> FindAxesBySvd(const FeatureSource& rows);

// The same from the covariance matrix, which is quicker and takes sparse features, but keeps half
// as many digits of a small variance.
absl::StatusOr<PrincipalAxes> FindAxesByCovariance(const FeatureSource& rows);

// About the first `count`, by subspace iteration from a random start (Halko, Martinsson and Tropp,
// 2011). It never forms the covariance, nor centers a sparse feature.
absl::StatusOr<PrincipalAxes> FindLeadingAxes(const FeatureSource& rows, size_t count,
                                              const FitContext& context);

}  // namespace fitd
