// Products with a tile: a few rows of a tall matrix, stored column after column, that fit in cache.
// Each uses the widest SIMD that the processor has.
#pragma once

#include <cstddef>

namespace fitd {

// A tile's height is a multiple of this, so that no kernel has rows left over.
inline constexpr size_t kTileHeightStep = 64;

template <typename T>
struct Tile {
  const T* values;
  size_t height;
  size_t columns;
};

// out = A weights, which has `height` values.
void Multiply(Tile<float> a, const float* weights, float* out);
void Multiply(Tile<double> a, const double* weights, double* out);

// out = A' weights, which has `columns` values. Meanwhile it fetches the tile at `next`, of the
// same shape, so that memory is not idle while this one is read from cache.
void MultiplyTransposed(Tile<float> a, const float* weights, float* out, const float* next);
void MultiplyTransposed(Tile<double> a, const double* weights, double* out, const double* next);

// Adds A'A to the upper triangle of the column-major square `gram`.
void AddGram(Tile<float> a, double* gram);
void AddGram(Tile<double> a, double* gram);

}  // namespace fitd
