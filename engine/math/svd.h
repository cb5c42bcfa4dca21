#pragma once

#include "engine/math/matrix.h"
#include "engine/math/symmetric_eigen.h"

namespace fitd {

// The leading min(rows, columns) eigenpairs of A'A: the squared singular values of the finite A,
// and its right singular vectors. It never forms A'A, so small values keep twice as many digits.
EigenPairs EigenOfGram(const Matrix& a);

}  // namespace fitd
