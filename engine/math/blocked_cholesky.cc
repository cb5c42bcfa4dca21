#include "engine/math/blocked_cholesky.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "engine/base/parallel.h"
#include "engine/math/decompositions.h"
#include "engine/math/pairwise.h"

namespace fitd {

void AddScaledGram(const Matrix& b, double factor, Matrix& sum) {
  constexpr size_t kColumns = 8 * kQueryStep;
  constexpr size_t kHeight = 4 * kPointStep;
  const size_t size = b.columns();
  const size_t offset = sum.rows() - size;
  Panels<double> panels(size, b.rows());
  ParallelBlocks(size, kPointStep, [&](size_t begin, size_t end) {
    for (size_t j = begin; j < end; ++j) {
      for (size_t k = 0; k < b.rows(); ++k) panels.at(j, k) = factor * b(k, j);
    }
  });
  ParallelBlocks(size, kColumns, [&](size_t begin, size_t end) {
    std::vector<double> products(kColumns * kHeight);
    for (size_t top = 0; top < end; top += kHeight) {
      const size_t height = std::min(kHeight, PadPoints(end - top));
      PairSums(Pairing::kProduct, panels, {b.column(begin).data(), end - begin, top, height},
               products.data());
      for (size_t j = std::max(begin, top); j < end; ++j) {
        const double* from = &products[(j - begin) * height];
        double* to = &sum(offset + top, offset + j);
        for (size_t i = 0; i < std::min(height, j + 1 - top); ++i) to[i] += from[i];
      }
    }
  });
}

// With A = [A11 A12; . A22]: R11 is the factor of A11, R12 = R11'^-1 A12, and the rest is the
// factor of A22 - R12'R12. Nearly all of the work lies in that product.
bool FactorInPlace(Matrix& a) {
  constexpr size_t kBlock = 128;
  for (size_t top = 0; top < a.rows(); top += kBlock) {
    const size_t height = std::min(kBlock, a.rows() - top);
    const size_t next = top + height;
    Matrix corner(height, height);
    for (size_t j = 0; j < height; ++j) std::copy_n(&a(top, top + j), j + 1, &corner(0, j));
    const std::optional<Matrix> r = CholeskyFactor(std::move(corner));
    if (!r) return false;
    for (size_t j = 0; j < height; ++j) std::copy_n(r->column(j).data(), j + 1, &a(top, top + j));

    Matrix strip(height, a.rows() - next);
    ParallelFor(strip.columns(), [&](size_t j) {
      const std::span<double> column = a.column(next + j).subspan(top, height);
      SolveUpperTransposed(*r, column);
      std::ranges::copy(column, strip.column(j).begin());
    });
    AddScaledGram(strip, -1, a);
  }
  return true;
}

}  // namespace fitd
