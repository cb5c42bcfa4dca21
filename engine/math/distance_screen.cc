#include "engine/math/distance_screen.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/distance_screen.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kWidth = Panels<float>::kWidth;

// Two of these vectors divide a panel's width.
using Tag = hn::CappedTag<float, kWidth / 2>;
using Vector = hn::Vec<Tag>;

// Two vectors of points.
struct Strip {
  const float* coordinates;
  const float* halves;
  size_t dims;
  size_t first_bit;  // In its word of the result.
  size_t words;      // From one query's word to the next's.
};

HWY_INLINE void SubtractProducts(float query, Vector left, Vector right, Vector& left_sum,
                                 Vector& right_sum) {
  const Vector factor = hn::Set(Tag(), query);
  left_sum = hn::NegMulAdd(factor, left, left_sum);
  right_sum = hn::NegMulAdd(factor, right, right_sum);
}

HWY_INLINE uint64_t BitsNotAbove(Vector values, Vector cutoff) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(Tag(), hn::Le(values, cutoff), bytes);
  return bytes[0] | uint64_t{bytes[1]} << 8;
}

HWY_INLINE void MarkPassed(Vector left, Vector right, float cutoff, size_t first_bit,
                           uint64_t& word) {
  const Tag d;
  const Vector bar = hn::Set(d, cutoff);
  if (HWY_LIKELY(hn::AllFalse(d, hn::Le(hn::Min(left, right), bar)))) return;
  word |= (BitsNotAbove(left, bar) | BitsNotAbove(right, bar) << hn::Lanes(d)) << first_bit;
}

// One query, or kQueryStep of them. The sums never leave their registers.
template <bool kMany>
HWY_INLINE void PassStrip(Strip strip, const float* queries, const float* cutoffs, uint64_t* out) {
  const Tag d;
  const size_t dims = strip.dims;
  Vector a0 = hn::LoadU(d, strip.halves), b0 = hn::LoadU(d, strip.halves + hn::Lanes(d));
  [[maybe_unused]] Vector a1 = a0, b1 = b0, a2 = a0, b2 = b0, a3 = a0, b3 = b0;
  [[maybe_unused]] Vector a4 = a0, b4 = b0, a5 = a0, b5 = b0;
  for (size_t j = 0; j < dims; ++j) {
    const Vector left = hn::LoadU(d, strip.coordinates + j * kWidth);
    const Vector right = hn::LoadU(d, strip.coordinates + j * kWidth + hn::Lanes(d));
    SubtractProducts(queries[j], left, right, a0, b0);
    if constexpr (kMany) {
      SubtractProducts(queries[dims + j], left, right, a1, b1);
      SubtractProducts(queries[2 * dims + j], left, right, a2, b2);
      SubtractProducts(queries[3 * dims + j], left, right, a3, b3);
      SubtractProducts(queries[4 * dims + j], left, right, a4, b4);
      SubtractProducts(queries[5 * dims + j], left, right, a5, b5);
    }
  }
  MarkPassed(a0, b0, cutoffs[0], strip.first_bit, out[0]);
  if constexpr (kMany) {
    MarkPassed(a1, b1, cutoffs[1], strip.first_bit, out[strip.words]);
    MarkPassed(a2, b2, cutoffs[2], strip.first_bit, out[2 * strip.words]);
    MarkPassed(a3, b3, cutoffs[3], strip.first_bit, out[3 * strip.words]);
    MarkPassed(a4, b4, cutoffs[4], strip.first_bit, out[4 * strip.words]);
    MarkPassed(a5, b5, cutoffs[5], strip.first_bit, out[5 * strip.words]);
  }
}

void PassBlock(const Panels<float>& points, const float* halves, PairBlock<float> block,
               const float* cutoffs, uint64_t* passed) {
  const size_t dims = points.dims();
  const size_t words = block.height / kPointStep;
  for (size_t i = 0; i < block.height; i += 2 * hn::Lanes(Tag())) {
    const size_t point = block.first_point + i;
    const Strip strip{points.panel(point - i % kWidth) + i % kWidth, halves + point, dims,
                      i % kPointStep, words};
    uint64_t* out = passed + i / kPointStep;
    size_t q = 0;
    for (; q + kQueryStep <= block.query_count; q += kQueryStep) {
      PassStrip<true>(strip, block.queries + q * dims, cutoffs + q, out + q * words);
    }
    for (; q < block.query_count; ++q) {
      PassStrip<false>(strip, block.queries + q * dims, cutoffs + q, out + q * words);
    }
  }
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

static_assert(kPointStep == std::numeric_limits<uint64_t>::digits);

HWY_EXPORT(PassBlock);

DistanceScreen::DistanceScreen(const Panels<float>& points, size_t count)
    : points_(points), halves_(PadPoints(count), std::numeric_limits<float>::infinity()) {
  constexpr size_t kWidth = Panels<float>::kWidth;
  for (size_t first = 0; first < count; first += kWidth) {
    double squares[kWidth] = {};
    for (size_t j = 0; j < points.dims(); ++j) {
      const float* values = points.panel(first) + j * kWidth;
      for (size_t i = 0; i < kWidth; ++i) squares[i] += double{values[i]} * values[i];
    }
    for (size_t i = 0; i < std::min(kWidth, count - first); ++i) {
      halves_[first + i] = static_cast<float>(LoweredHalf(squares[i]));
    }
  }
}

double DistanceScreen::LoweredHalf(double squared_length) const {
  constexpr double kPrecision = std::numeric_limits<float>::epsilon();
  return squared_length * (0.5 - kPrecision * static_cast<double>(points_.dims() + 4));
}

float DistanceScreen::Cutoff(double squared_length, float limit) const {
  // The first factor covers the rounding of the result, and the last term products that underflow.
  return static_cast<float>(0.500001 * limit - LoweredHalf(squared_length) + 1e-30);
}

void DistanceScreen::Pass(PairBlock<float> block, const float* cutoffs, uint64_t* passed) const {
  std::fill_n(passed, block.query_count * block.height / kPointStep, 0);
  HWY_DYNAMIC_DISPATCH(PassBlock)(points_, halves_.data(), block, cutoffs, passed);
}

}  // namespace fitd
#endif
