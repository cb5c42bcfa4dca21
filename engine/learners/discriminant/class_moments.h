// The classes as Gaussians: what linear and quadratic discriminant analysis share. All of it is in
// the units of a Design, without its intercept.
#pragma once

#include <optional>

#include "engine/learners/learner.h"
#include "engine/learners/linear/design.h"
#include "engine/learners/row_weights.h"
#include "engine/math/matrix.h"

namespace fitd {

class ClassMoments {
 public:
  // Leaves out the features that never vary.
  explicit ClassMoments(const TrainingData& data);

  const Design& design() const { return design_; }
  size_t width() const { return design_.terms() - 1; }
  size_t classes() const { return priors_.size(); }
  double prior(size_t k) const { return priors_[k]; }  // 0 for a class without rows.
  std::span<const double> mean(size_t k) const { return means_.column(k); }

  struct Covariance {
    Matrix upper;
    double freedom;  // The rows behind it, less one for each mean.
  };
  Covariance OfClass(size_t k) const;
  Covariance Pooled() const;

  struct Factored {
    Matrix r;          // R'R is the covariance.
    double shrinkage;  // What was needed to make it regular; 0 if nothing.
  };
  // A covariance that is singular is shrunk towards the pooled variances, as by a prior that is
  // worth as many rows as there are features.
  absl::StatusOr<Factored> Factor(Covariance covariance) const;

  // (1 - fraction) covariance + fraction * level * I, where I is in the features' units and the
  // level is by default their mean variance.
  void Shrink(double fraction, std::optional<double> level, Covariance& covariance) const;

  // Each class's mean of each feature, in the columns' own units.
  LearnedTable MeansTable() const;

 private:
  // The upper triangle of the weighted sum of squares and products about the class's mean.
  Matrix Scatter(size_t k) const;
  Covariance Unbias(Matrix scatter, double fraction, size_t rows, size_t means) const;

  const TrainingData& data_;
  const RowWeights weights_;
  Design design_;
  std::vector<std::vector<RowIndex>> rows_;  // Of each class.
  std::vector<double> priors_;
  Matrix means_;
  std::vector<double> variances_;  // Within classes, pooled; never 0.
};

ParamSpec ShrinkageParam();

Warning SingularCovarianceWarning(std::string_view whose, double shrinkage);

// Roughly what `count` covariances and their factors take.
double BytesOfCovariances(size_t count, size_t features);

}  // namespace fitd
