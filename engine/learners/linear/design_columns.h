// A design held column by column, for coordinate descent on problems too wide for a Hessian.
#pragma once

#include <vector>

#include "engine/base/spill.h"
#include "engine/learners/linear/design.h"
#include "engine/learners/row_weights.h"
#include "engine/math/coordinate_descent.h"

namespace fitd {

class DesignColumns {
 public:
  explicit DesignColumns(const Design& design);

  size_t rows() const { return rows_; }
  size_t terms() const { return starts_.size() - 1; }

  // Calls visit(row, value) for the values of a term: all, or only those that are not 0.
  template <typename Visit>
  void ForEach(size_t term, Visit visit) const {
    if (term < dense_.size() && !dense_[term].empty()) {
      const double* values = dense_[term].data();
      for (size_t row = 0; row < rows_; ++row) visit(row, values[row]);
    } else {
      for (size_t i = starts_[term]; i < starts_[term + 1]; ++i)
        visit(size_t{rows_of_[i]}, values_[i]);
    }
  }

  double Dot(size_t term, const double* by_row) const;
  void AddTo(size_t term, double factor, double* by_row) const;

 private:
  size_t rows_;
  std::vector<SpillVector<double>> dense_;  // Empty for a term that is mostly 0.
  std::vector<size_t> starts_;
  SpillVector<RowIndex> rows_of_;
  SpillVector<double> values_;
};

// A second-order model of a loss that is a weighted mean over the rows of linear scores. The
// variables are all coefficients of one score, then of the next. It views its arguments.
//
// With `probabilities` (a column for each score), a row's Hessian in the scores is diag(p) - p p',
// as under a softmax. With none, there is one score and that Hessian is 1, as in least squares.
class ColumnQuadratic : public Quadratic {
 public:
  ColumnQuadratic(const DesignColumns& columns, const RowWeights& weights, Matrix probabilities,
                  std::vector<double> gradient);

  double Slope(size_t variable) const override;
  double Curvature(size_t variable) const override { return curvatures_[variable]; }
  void Move(size_t variable, double step) override;
  void Multiply(std::span<const size_t> variables, std::span<const double> v,
                std::span<double> out) const override;

 private:
  // How far each row's scores have moved, and their mean under its probabilities.
  struct Shift {
    Matrix scores;
    std::vector<double> means;
  };
  Shift NoShift() const;
  void Add(size_t variable, double step, Shift& shift) const;
  double Response(size_t variable, const Shift& shift) const;

  const DesignColumns& columns_;
  Matrix probabilities_;  // Kept only if there are several scores.
  Matrix factors_;        // Each row's weight times p; for a lone score, times its whole Hessian.
  std::vector<double> gradient_;  // At the start.
  std::vector<double> curvatures_;
  Shift shift_;
};

}  // namespace fitd
