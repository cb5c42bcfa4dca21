#include "engine/math/float_kernels.h"

#include <algorithm>
#ifdef __SSE__
#include <pmmintrin.h>
#endif

// The kernels keep arrays of vectors, which vectors of no fixed size cannot form.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/float_kernels.cc"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kLanes = hn::MaxLanes(hn::CappedTag<float, 16>());
// The sums that fit in registers beside their operands: AVX-512 has 32, and most others 16.
constexpr size_t kSums = kLanes == 16 ? 24 : 12;
// So many rows of B, as wide as a tile, stay in the first-level cache.
constexpr size_t kDepthStep = kLanes == 16 ? 96 : 256;

template <size_t kRows, size_t kVectors, size_t kWidth>
HWY_INLINE void MultiplyTile(const Product& p, size_t row, size_t column) {
  const hn::CappedTag<float, kWidth> d;
  using Vector = hn::Vec<decltype(d)>;
  Vector sums[kRows][kVectors];
#pragma GCC unroll 12
  for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      sums[r][v] = p.start == nullptr
                       ? hn::Zero(d)
                       : hn::LoadU(d, p.start + (row + r) * p.start_row_step + column + v * kWidth);
    }
  }
  const size_t row_step = p.a_row_step;
  const size_t depth_step = p.a_depth_step;
  const size_t columns = p.columns;
  const float* a = p.a + row * row_step;
  const float* b = p.b + column;
  for (size_t left = p.depth; left > 0; --left, a += depth_step, b += columns) {
    Vector right[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) right[v] = hn::LoadU(d, b + v * kWidth);
#pragma GCC unroll 12
    for (size_t r = 0; r < kRows; ++r) {
      const Vector factor = hn::Set(d, a[r * row_step]);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v) sums[r][v] = hn::MulAdd(factor, right[v], sums[r][v]);
    }
  }
  const bool rectify = p.rectify;
  float* c = p.c + row * columns + column;
#pragma GCC unroll 12
  for (size_t r = 0; r < kRows; ++r) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      hn::StoreU(rectify ? hn::ZeroIfNegative(sums[r][v]) : sums[r][v], d,
                 c + r * columns + v * kWidth);
    }
  }
}

// Takes as many strips of this width as there is room for, from `column` on.
template <size_t kVectors, size_t kWidth>
HWY_NOINLINE void MultiplyStrips(const Product& p, size_t& column) {
  constexpr size_t kRows = std::min<size_t>(kSums / kVectors, 8);
  for (; column + kVectors * kWidth <= p.columns; column += kVectors * kWidth) {
    size_t row = 0;
    for (; row + kRows <= p.rows; row += kRows)
      MultiplyTile<kRows, kVectors, kWidth>(p, row, column);
    for (; row + 2 <= p.rows; row += 2) MultiplyTile<2, kVectors, kWidth>(p, row, column);
    if (row < p.rows) MultiplyTile<1, kVectors, kWidth>(p, row, column);
  }
}

void MultiplyAll(const Product& whole) {
  const size_t stretches = std::max<size_t>((whole.depth + kDepthStep / 2) / kDepthStep, 1);
  for (size_t stretch = 0; stretch < stretches; ++stretch) {
    const size_t first = stretch * whole.depth / stretches;
    Product p = whole;
    p.a += first * p.a_depth_step;
    p.b += first * p.columns;
    p.depth = (stretch + 1) * whole.depth / stretches - first;
    if (p.depth == 0) {  // A and B are not read and may be null, which takes no offset.
      p.a = p.b = p.c;
      p.a_row_step = 0;
    }
    p.rectify &= stretch + 1 == stretches;
    if (stretch > 0) {
      p.start = p.c;
      p.start_row_step = p.columns;
    }
    size_t column = 0;
    if constexpr (kLanes == 16) MultiplyStrips<4, kLanes>(p, column);
    MultiplyStrips<2, kLanes>(p, column);
    MultiplyStrips<1, kLanes>(p, column);
    if constexpr (kLanes > 8) MultiplyStrips<1, 8>(p, column);
    if constexpr (kLanes > 4) MultiplyStrips<1, 4>(p, column);
    if constexpr (kLanes > 2) MultiplyStrips<1, 2>(p, column);
    if constexpr (kLanes > 1) MultiplyStrips<1, 1>(p, column);
  }
}

// Replaces x by height / (1 + exp(-slope x)) - drop.
void ApplySigmoid(float* values, size_t count, float slope, float height, float drop) {
  const hn::CappedTag<float, 16> d;
  const auto apply = [&](float* at) HWY_ATTR {
    const auto power = hn::Clamp(hn::Mul(hn::LoadU(d, at), hn::Set(d, -slope)), hn::Set(d, -30.0F),
                                 hn::Set(d, 30.0F));
    hn::StoreU(hn::Sub(hn::Div(hn::Set(d, height), hn::Add(hn::Exp(d, power), hn::Set(d, 1.0F))),
                       hn::Set(d, drop)),
               d, at);
  };
  size_t i = 0;
  for (; i + kLanes <= count; i += kLanes) apply(values + i);
  if (i == count) return;
  float rest[kLanes] = {};
  std::copy(values + i, values + count, rest);
  apply(rest);
  std::copy_n(rest, count - i, values + i);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(MultiplyAll);
HWY_EXPORT(ApplySigmoid);

void MultiplyMatrices(const Product& product) { HWY_DYNAMIC_DISPATCH(MultiplyAll)(product); }
void ApplyLogistic(std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(ApplySigmoid)(values.data(), values.size(), 1, 1, 0);
}
void ApplyTanh(std::span<float> values) {
  HWY_DYNAMIC_DISPATCH(ApplySigmoid)(values.data(), values.size(), 2, 2, 1);
}

#ifdef __SSE__
FlushSubnormals::FlushSubnormals() : before_(_mm_getcsr()) {
  _mm_setcsr(before_ | _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON);
}
FlushSubnormals::~FlushSubnormals() { _mm_setcsr(before_); }
#else
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

}  // namespace fitd
#endif
