#pragma once

#include <vector>

#include "engine/math/matrix.h"

namespace fitd {

struct EigenPairs {
  std::vector<double> values;  // Descending.
  Matrix vectors;              // A column of length 1 for each value.
};

// From the upper triangle of a symmetric, finite matrix.
EigenPairs SymmetricEigen(const Matrix& a);

}  // namespace fitd
