// Large symmetric systems, on all threads. Results do not depend on the thread count.
#pragma once

#include <cstddef>

#include "engine/math/matrix.h"

namespace fitd {

// Adds factor B'B to the upper triangle of the last b.columns() rows and columns of `sum`.
void AddScaledGram(const Matrix& b, double factor, Matrix& sum);

// Replaces the upper triangle of the symmetric A by the R with R'R = A, for SolveFactored(). False,
// with `a` overwritten, if A is not positive definite.
bool FactorInPlace(Matrix& a);

}  // namespace fitd
