#include "engine/math/tile_kernels.h"

#include <algorithm>

// The kernels keep arrays of vectors, which vectors of no fixed size cannot form.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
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

// A block's sums and operands fill the registers: AVX-512 has 32, and most others 16.
constexpr size_t kLeft = HWY_MAX_BYTES >= 64 && HWY_ARCH_X86 ? 5 : 4;
constexpr size_t kRight = HWY_MAX_BYTES >= 64 && HWY_ARCH_X86 ? 5 : 3;

// The products of kLeft columns from `i` with kRight from `j`. Past the last column it repeats that
// column and discards the result.
template <typename T>
HWY_INLINE void AddGramBlock(Tile<T> a, size_t i, size_t j, double* HWY_RESTRICT gram) {
  const Tag<T> d;
  using Vector = hn::Vec<Tag<T>>;
  const auto column = [&](size_t k) { return a.values + std::min(k, a.columns - 1) * a.height; };
  Vector sums[kLeft * kRight];
#pragma GCC unroll 32
  for (Vector& sum : sums) sum = hn::Zero(d);
  for (size_t row = 0; row < a.height; row += hn::Lanes(d)) {
    Vector right[kRight];
#pragma GCC unroll 8
    for (size_t v = 0; v < kRight; ++v) right[v] = hn::LoadU(d, column(j + v) + row);
#pragma GCC unroll 8
    for (size_t u = 0; u < kLeft; ++u) {
      const Vector left = hn::LoadU(d, column(i + u) + row);
#pragma GCC unroll 8
      for (size_t v = 0; v < kRight; ++v)
        sums[u * kRight + v] = hn::MulAdd(left, right[v], sums[u * kRight + v]);
    }
  }
#pragma GCC unroll 32
  for (size_t k = 0; k < kLeft * kRight; ++k) {
    const size_t u = i + k / kRight;
    const size_t v = j + k % kRight;
    if (u <= v && v < a.columns) gram[v * a.columns + u] += hn::GetLane(hn::SumOfLanes(d, sums[k]));
  }
}

template <typename T>
HWY_INLINE void AddTileGram(Tile<T> a, double* gram) {
  // A panel of columns stays in the first-level cache while all later columns pass by.
  constexpr size_t kPanelBytes = kLeft == 5 ? 12 << 10 : 24 << 10;
  const size_t width = kLeft * std::max<size_t>(1, kPanelBytes / (kLeft * a.height * sizeof(T)));
  for (size_t panel = 0; panel < a.columns; panel += width) {
    for (size_t j = panel; j < a.columns; j += kRight) {
      const size_t end = std::min({panel + width, j + kRight, a.columns});
      for (size_t i = panel; i < end; i += kLeft) AddGramBlock(a, i, j, gram);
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
