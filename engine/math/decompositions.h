// Triangular factors and what can be solved with them. All run on the calling thread.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "engine/math/matrix.h"

namespace fitd {

// The R of A = QR, by Householder reflections: min(rows, columns) rows, zero below the diagonal.
// R'R = A'A, but R keeps the digits that forming A'A would lose.
Matrix QrFactor(Matrix a);

// The upper triangular R with R'R = A, from the upper triangle of a symmetric A. Empty if A is not
// positive definite, or if, scaled to a unit diagonal, its condition number is estimated above
// `max_condition`.
std::optional<Matrix> CholeskyFactor(Matrix a, std::optional<double> max_condition = std::nullopt);

// The factor of A + ridge diag(A), for about the least ridge from 1e-13 up that makes it positive
// definite. If none does, the identity: so the result can always precondition.
Matrix DampedCholeskyFactor(const Matrix& a);

// Replace b by the x of R x = b, or of R'x = b. R is the leading b.size() square of `r`.
void SolveUpper(const Matrix& r, std::span<double> b);
void SolveUpperTransposed(const Matrix& r, std::span<double> b);
// Replaces b by the x of R'R x = b.
void SolveFactored(const Matrix& r, std::span<double> b);

// Goes through the first noise.size() columns of the upper triangular `r` in order, and keeps each
// that is not a combination of those kept before it. Returns the kept columns' numbers.
//
// noise[j] bounds the length of the error in column j. Where b are the weights of the nearest
// combination, a column is dropped if it lies within noise[j] + sum_k |b_k| noise[k] of it, since
// errors alone could then account for the difference.
//
// Afterwards the kept columns stand first in `r`, triangular again. Columns past noise.size() stay
// in place and are rotated along, as the right-hand sides of least squares need.
std::vector<size_t> KeepIndependentColumns(Matrix& r, std::span<const double> noise);

}  // namespace fitd
