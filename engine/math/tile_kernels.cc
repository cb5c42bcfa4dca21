#include "engine/math/tile_kernels.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/tile_kernels.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Four of these vectors divide kTileHeightStep.
template <typename T>
using Tag = hn::CappedTag<T, kTileHeightStep / 4>;

template <typename T>
HWY_INLINE void MultiplyTile(Tile<T> a, const T* HWY_RESTRICT weights, T* HWY_RESTRICT out) {
  const Tag<T> d;
  std::fill_n(out, a.height, T{0});
  // Two columns at a time halve the loads and stores of `out`, and still read memory nearly in
  // order.
  for (size_t j = 0; j < a.columns; j += 2) {
    const bool pair = j + 1 < a.columns;
    const T* first = a.values + j * a.height;
    const T* second = pair ? first + a.height : first;
    const auto first_weight = hn::Set(d, weights[j]);
    const auto second_weight = hn::Set(d, pair ? weights[j + 1] : T{0});
    for (size_t i = 0; i < a.height; i += hn::Lanes(d)) {
      const auto sum = hn::MulAdd(hn::LoadU(d, first + i), first_weight, hn::LoadU(d, out + i));
      hn::StoreU(hn::MulAdd(hn::LoadU(d, second + i), second_weight, sum), d, out + i);
    }
  }
}

template <typename T>
HWY_INLINE void MultiplyTileTransposed(Tile<T> a, const T* HWY_RESTRICT weights,
                                       T* HWY_RESTRICT out, const T* next) {
  constexpr size_t kCacheLine = 64 / sizeof(T);
  const Tag<T> d;
  const size_t lanes = hn::Lanes(d);
  for (size_t j = 0; j < a.columns; ++j) {
    const T* column = a.values + j * a.height;
    for (size_t i = 0; i < a.height; i += kCacheLine) {
      __builtin_prefetch(next + j * a.height + i, /*rw=*/0, /*locality=*/2);
    }
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    for (size_t i = 0; i < a.height; i += 2 * lanes) {
      even = hn::MulAdd(hn::LoadU(d, column + i), hn::LoadU(d, weights + i), even);
      odd = hn::MulAdd(hn::LoadU(d, column + i + lanes), hn::LoadU(d, weights + i + lanes), odd);
    }
    out[j] = hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd)));
  }
}

// Adds x times each of three vectors to its own sum.
template <typename V>
HWY_INLINE void AddProducts(V x, V y0, V y1, V y2, V& sum0, V& sum1, V& sum2) {
  sum0 = hn::MulAdd(x, y0, sum0);
  sum1 = hn::MulAdd(x, y1, sum1);
  sum2 = hn::MulAdd(x, y2, sum2);
}

// The products of four columns from `i` with three from `j`. Their 12 sums and 4 operands fill
// AVX2's 16 registers. Past the last column it repeats that column and discards the result.
template <typename T>
HWY_INLINE void AddGramBlock(Tile<T> a, size_t i, size_t j, double* HWY_RESTRICT gram) {
  const Tag<T> d;
  const auto column = [&](size_t k) { return a.values + std::min(k, a.columns - 1) * a.height; };
  const T* left[] = {column(i), column(i + 1), column(i + 2), column(i + 3)};
  const T* right[] = {column(j), column(j + 1), column(j + 2)};
  auto s00 = hn::Zero(d), s01 = s00, s02 = s00, s10 = s00, s11 = s00, s12 = s00;
  auto s20 = s00, s21 = s00, s22 = s00, s30 = s00, s31 = s00, s32 = s00;
  for (size_t row = 0; row < a.height; row += hn::Lanes(d)) {
    const auto y0 = hn::LoadU(d, right[0] + row);
    const auto y1 = hn::LoadU(d, right[1] + row);
    const auto y2 = hn::LoadU(d, right[2] + row);
    AddProducts(hn::LoadU(d, left[0] + row), y0, y1, y2, s00, s01, s02);
    AddProducts(hn::LoadU(d, left[1] + row), y0, y1, y2, s10, s11, s12);
    AddProducts(hn::LoadU(d, left[2] + row), y0, y1, y2, s20, s21, s22);
    AddProducts(hn::LoadU(d, left[3] + row), y0, y1, y2, s30, s31, s32);
  }
  const auto add = [&](size_t u, size_t v, decltype(s00) sum) HWY_ATTR {
    if (u <= v && v < a.columns) gram[v * a.columns + u] += hn::GetLane(hn::SumOfLanes(d, sum));
  };
  const auto add_row = [&](size_t u, auto sum0, auto sum1, auto sum2) HWY_ATTR {
    add(u, j, sum0);
    add(u, j + 1, sum1);
    add(u, j + 2, sum2);
  };
  add_row(i, s00, s01, s02);
  add_row(i + 1, s10, s11, s12);
  add_row(i + 2, s20, s21, s22);
  add_row(i + 3, s30, s31, s32);
}

template <typename T>
HWY_INLINE void AddTileGram(Tile<T> a, double* gram) {
  // A panel of columns stays in the first-level cache while all later columns pass by.
  constexpr size_t kPanelBytes = 24 << 10;
  const size_t width = 4 * std::max<size_t>(1, kPanelBytes / (4 * a.height * sizeof(T)));
  for (size_t panel = 0; panel < a.columns; panel += width) {
    for (size_t j = panel; j < a.columns; j += 3) {
      const size_t end = std::min({panel + width, j + 3, a.columns});
      for (size_t i = panel; i < end; i += 4) AddGramBlock(a, i, j, gram);
    }
  }
}

// Highway dispatches on functions, not on templates.
void MultiplyFloats(Tile<float> a, const float* weights, float* out) {
  MultiplyTile(a, weights, out);
}
void MultiplyDoubles(Tile<double> a, const double* weights, double* out) {
  MultiplyTile(a, weights, out);
}
void MultiplyFloatsTransposed(Tile<float> a, const float* weights, float* out, const float* next) {
  MultiplyTileTransposed(a, weights, out, next);
}
void MultiplyDoublesTransposed(Tile<double> a, const double* weights, double* out,
                               const double* next) {
  MultiplyTileTransposed(a, weights, out, next);
}
void AddGramOfFloats(Tile<float> a, double* gram) { AddTileGram(a, gram); }
void AddGramOfDoubles(Tile<double> a, double* gram) { AddTileGram(a, gram); }

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(MultiplyFloats);
HWY_EXPORT(MultiplyDoubles);
HWY_EXPORT(MultiplyFloatsTransposed);
HWY_EXPORT(MultiplyDoublesTransposed);
HWY_EXPORT(AddGramOfFloats);
HWY_EXPORT(AddGramOfDoubles);

void Multiply(Tile<float> a, const float* weights, float* out) {
  HWY_DYNAMIC_DISPATCH(MultiplyFloats)(a, weights, out);
}
void Multiply(Tile<double> a, const double* weights, double* out) {
  HWY_DYNAMIC_DISPATCH(MultiplyDoubles)(a, weights, out);
}
void MultiplyTransposed(Tile<float> a, const float* weights, float* out, const float* next) {
  HWY_DYNAMIC_DISPATCH(MultiplyFloatsTransposed)(a, weights, out, next);
}
void MultiplyTransposed(Tile<double> a, const double* weights, double* out, const double* next) {
  HWY_DYNAMIC_DISPATCH(MultiplyDoublesTransposed)(a, weights, out, next);
}
void AddGram(Tile<float> a, double* gram) { HWY_DYNAMIC_DISPATCH(AddGramOfFloats)(a, gram); }
void AddGram(Tile<double> a, double* gram) { HWY_DYNAMIC_DISPATCH(AddGramOfDoubles)(a, gram); }

}  // namespace fitd
#endif
