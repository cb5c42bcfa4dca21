// Maximum likelihood for a Tweedie distribution whose mean is the exponential of a linear score.
#pragma once

#include "engine/learners/learner.h"
#include "engine/learners/linear/design_columns.h"

namespace fitd {

// Minimizes the weighted mean of half the deviance, plus each term's penalty. Each step minimizes
// the penalties plus a quadratic model of the rest, which without an L1 penalty is Newton's method.
class GlmSolver {
 public:
  struct Problem {
    std::span<const double> targets;  // With a weighted mean of 1.
    const RowWeights& weights;
    double power;
    std::vector<Penalty> penalties;  // For each term.
  };

  // It views both, and starts from the best model without features.
  GlmSolver(const Design& design, const Problem& problem);

  // Whether a full step would have gained at most tolerance^2. Empty if no step gains anything.
  std::optional<bool> Step(double tolerance);

  const std::vector<double>& coefficients() const { return point_.coefficients; }
  std::span<const double> means() const { return point_.means; }
  double mean_deviance() const { return point_.mean_deviance; }
  // The upper triangle of the mean Fisher information at a dispersion of 1, for a dense design.
  Matrix Information() const;

 private:
  struct Point {
    std::vector<double> coefficients;
    SpillVector<double> means;  // For each row.
    double mean_deviance = 0;
    double penalty = 0;

    double value() const { return mean_deviance / 2 + penalty; }
  };

  Point Evaluate(std::vector<double> coefficients) const;
  std::vector<double> MinimizeModel(std::vector<double> gradient,
                                    std::span<const double> curvatures, double tolerance) const;
  Matrix MeanOuterProduct(std::span<const double> row_factors) const;

  const Design& design_;
  const Problem& problem_;
  const DesignColumns columns_;
  Point point_;
};

}  // namespace fitd
