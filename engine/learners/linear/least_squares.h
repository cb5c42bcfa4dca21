// Reduces any number of rows to a small triangular system, and finds the terms that it determines.
#pragma once

#include <span>
#include <vector>

#include "engine/base/warning.h"
#include "engine/learners/linear/design.h"
#include "engine/learners/row_weights.h"
#include "engine/math/matrix.h"

namespace fitd {

// The rows of [design, framed targets], each multiplied by the root of its relative weight.
class WeightedRows {
 public:
  // `targets` has all rows of one target, then of the next, and may be empty. The arguments must
  // outlive this.
  WeightedRows(const Design& design, std::span<const double> targets, const RowWeights& weights);

  const Design& design() const { return design_; }
  size_t columns() const { return design_.terms() + target_frames_.size(); }
  const Frame& target_frame(size_t target) const { return target_frames_[target]; }

  // Writes some rows, with `stride` values from the start of one column to the next.
  void Read(Rows rows, double* out, size_t stride) const;

 private:
  const Design& design_;
  std::span<const double> targets_;
  const RowWeights& weights_;
  std::vector<Frame> target_frames_;
};

// The upper triangle of A'A, in one pass over the rows A.
Matrix GramMatrix(const WeightedRows& rows);

// An upper triangular R with R'R = A'A.
Matrix Triangle(const WeightedRows& rows);

// The rows with the aliased terms left out, as a triangle.
struct ReducedSystem {
  Design design;  // The terms that are not a combination of earlier ones.
  // The first design.terms() columns are the R of that design's QR. The last are Q' times each
  // target: R b = their top solves least squares, and the rest has the length of the residuals.
  Matrix r;
  std::vector<Warning> warnings;  // Names the aliased terms, if there are any.
};

// A term is aliased if it differs from a combination of earlier terms by no more than rounding
// could explain, or than `resolution` times the terms' spread. Memory does not grow with the rows.
ReducedSystem Reduce(const WeightedRows& rows, double resolution = 0);

// Roughly what Reduce() allocates.
double BytesToReduce(size_t rows, size_t columns);

}  // namespace fitd
