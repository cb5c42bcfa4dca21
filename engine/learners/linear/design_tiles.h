// A design matrix held in memory, or else in a mapped file, for solvers that pass over it many
// times.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/learners/linear/design.h"
#include "engine/math/tile_kernels.h"

namespace fitd {

// The rows are cut into tiles that fit in cache, so that a solver can multiply by a tile and then
// by its transpose for one trip to memory. Zeros pad the last tile. Terms with a sparse frame keep
// only their nonzero values. T is float or double.
template <typename T>
class DesignTiles {
 public:
  static constexpr size_t kMaxHeight = 256;

  explicit DesignTiles(const Design& design);

  size_t rows() const { return rows_; }
  size_t terms() const { return terms_; }
  size_t height() const { return height_; }
  size_t tiles() const { return sparse_.size(); }
  size_t stored_values() const;
  // The largest magnitude of any value; infinite if T could not hold it.
  T largest() const { return largest_; }

  // The products below take and give one value for each term, and need terms() values of `scratch`.

  // out = tile * coefficients, which has height() values.
  void Multiply(size_t tile, const T* coefficients, T* out, T* scratch) const;
  // sums += tile' * weights. `next` is the tile that the caller will ask for after this one.
  void AddTransposed(size_t tile, const T* weights, double* sums, size_t next, T* scratch) const;
  // The same, with each value of the tile squared.
  void AddSquaresTransposed(size_t tile, const T* weights, double* sums) const;
  // Writes the whole tile, term after term, with each row multiplied by its factor.
  void CopyScaled(size_t tile, const T* factors, T* out) const;

 private:
  struct Entry {
    uint32_t term;
    uint32_t row;  // Within the tile.
    T value;
  };

  Tile<T> dense(size_t tile) const;
  // Calls visit(term, row within the tile, value) for each value that is not in dense().
  template <typename Visit>
  void ForEachSparse(size_t tile, Visit visit) const;
  // Copies tiles [begin, end) from `design`, and returns their largest magnitude.
  T Fill(const Design& design, size_t begin, size_t end);

  size_t rows_;
  size_t terms_;
  size_t height_;
  std::vector<size_t> dense_terms_;
  Buffer<T> dense_;
  std::vector<std::vector<Entry>> sparse_;  // For each tile.
  T largest_;
  size_t first_word_;  // The term of the first sparse feature, whose values the source holds.
  SparseRows words_;
};

extern template class DesignTiles<float>;
extern template class DesignTiles<double>;

}  // namespace fitd
