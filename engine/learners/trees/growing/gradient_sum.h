// Gradients in fixed point. Integers add and subtract exactly and in any order, so a tree does not
// depend on how its rows were shared among threads.
#pragma once

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstddef>
#include <cstdint>

namespace fitd {

// The gradient, hessian and number of some rows. One 128-bit instruction adds two of these.
struct alignas(16) GradientSum {
  uint64_t gradient;           // In two's complement.
  uint64_t hessian_and_count;  // The count is in the low bits.

  bool empty() const { return hessian_and_count == 0; }

  friend GradientSum operator+(GradientSum a, GradientSum b) {
    return {a.gradient + b.gradient, a.hessian_and_count + b.hessian_and_count};
  }
  friend GradientSum operator-(GradientSum a, GradientSum b) {
    return {a.gradient - b.gradient, a.hessian_and_count - b.hessian_and_count};
  }
  GradientSum& operator+=(GradientSum other) { return *this = *this + other; }
  GradientSum& operator-=(GradientSum other) { return *this = *this - other; }
};

// The same for a few thousand rows at less precision. One 64-bit instruction adds two of these.
struct NarrowSum {
  // From the low end: the count, the hessian, and the gradient in two's complement.
  static constexpr int kHessianShift = 14;
  static constexpr int kGradientShift = 39;
  // No field overflows while the rows that were added stay within both of these.
  static constexpr int64_t kMaxRows = (1 << kHessianShift) - 1;
  static constexpr int64_t kMaxLoad = (1 << (kGradientShift - kHessianShift)) - 1;

  int64_t count() const { return static_cast<int64_t>(bits) & kMaxRows; }
  int64_t hessian() const { return static_cast<int64_t>(bits >> kHessianShift) & kMaxLoad; }
  int64_t gradient() const { return static_cast<int64_t>(bits) >> kGradientShift; }
  int64_t load() const { return 2 * std::abs(gradient()) + hessian(); }

  uint64_t bits = 0;
};

// The magnitudes of some rows' gradients, or of their hessians.
struct Magnitudes {
  double sum = 0;
  double largest = 0;

  void Add(Magnitudes other) { *this = {sum + other.sum, std::max(largest, other.largest)}; }
};

// The units of a GradientSum, chosen so that no sum over the rows can overflow.
class GradientScale {
 public:
  // With this many rows, a row's hessian is down to 5 bits.
  static constexpr size_t kMaxRows = size_t{1} << 28;

  // The bounds are on the sums, over all `rows`, of |gradient| and of the hessian.
  GradientScale(size_t rows, double gradient_bound, double hessian_bound)
      : count_bits_(std::bit_width(rows)),
        per_gradient_(StepsPerUnit(gradient_bound, kSumBits)),
        per_hessian_(StepsPerUnit(hessian_bound, std::min(kSumBits, 63 - count_bits_))) {}

  // For rows whose derivatives may yet turn out twice as large as these. A narrow scale gives a row
  // of mean size one to two thousand steps. A leaf's rounding errors then vanish beside its
  // sampling error, unless the mean rests on a few outliers; in that case the scale is not narrow.
  static GradientScale For(size_t rows, Magnitudes gradients, Magnitudes hessians,
                           bool may_be_narrow) {
    GradientScale scale(rows, std::min(2 * gradients.sum, DBL_MAX),
                        std::min(2 * hessians.sum, DBL_MAX));
    const auto count = static_cast<double>(rows);
    const auto is_even = [&](Magnitudes own) {
      return std::isfinite(own.sum) && own.largest / kMostSkew <= own.sum / count;
    };
    scale.is_narrow_ = may_be_narrow && is_even(gradients) && is_even(hessians);
    if (!scale.is_narrow_) return scale;
    scale.per_gradient_ = StepsPerUnit(gradients.sum / count, kNarrowBits);
    scale.per_hessian_ =
        std::min(StepsPerUnit(hessians.sum / count, kNarrowBits), scale.per_hessian_);
    return scale;
  }

  // Whether it holds the rows that For() made `ideal` from, and nearly as precisely.
  bool MayStandFor(const GradientScale& ideal) const {
    const auto is_near = [](double own, double other) {
      return own <= 2 * other && 4 * own >= other;
    };
    return is_narrow_ == ideal.is_narrow_ && is_near(per_gradient_, ideal.per_gradient_) &&
           is_near(per_hessian_, ideal.per_hessian_);
  }

  // Whether rows are given as NarrowSums.
  bool is_narrow() const { return is_narrow_; }

  // How many integer steps make a gradient, or a hessian, of 1. Both are powers of two.
  double per_gradient() const { return per_gradient_; }
  double per_hessian() const { return per_hessian_; }

  // One row. Its hessian is at least one step, so that the sum over any rows can be divided by.
  GradientSum Encode(double gradient, double hessian) const {
    return GradientSum{Round(gradient * per_gradient_),
                       Round(std::max(hessian * per_hessian_, 1.0)) << count_bits_ | 1};
  }

  NarrowSum EncodeNarrow(double gradient, double hessian) const {
    return {Round(gradient * per_gradient_) << NarrowSum::kGradientShift |
            Round(std::max(hessian * per_hessian_, 1.0)) << NarrowSum::kHessianShift | 1};
  }

  GradientSum Widen(NarrowSum sum) const {
    return {static_cast<uint64_t>(sum.gradient()),
            static_cast<uint64_t>(sum.hessian() << count_bits_ | sum.count())};
  }

  // These are in steps.
  static double Gradient(GradientSum sum) { return ToDouble(sum.gradient); }
  double Hessian(GradientSum sum) const { return ToDouble(sum.hessian_and_count >> count_bits_); }
  uint64_t Count(GradientSum sum) const {
    return sum.hessian_and_count & ((uint64_t{1} << count_bits_) - 1);
  }

 private:
  // Adding 1.5 * 2^52 leaves an integer below 2^51 in a double's low bits. Unlike a cast, this
  // vectorizes on AVX2.
  static constexpr double kShift = 0x1.8p52;
  static constexpr int kSumBits = 50;
  static constexpr int kNarrowBits = 11;
  // Of the largest row to the mean one. Twice as many steps still leave its load below the limit.
  static constexpr double kMostSkew = 2048;
  static_assert(3 * 2 * kMostSkew * (1 << kNarrowBits) <= NarrowSum::kMaxLoad);

  static uint64_t Round(double value) {
    return std::bit_cast<uint64_t>(value + kShift) - std::bit_cast<uint64_t>(kShift);
  }
  static double ToDouble(uint64_t value) {
    return std::bit_cast<double>(value + std::bit_cast<uint64_t>(kShift)) - kShift;
  }
  static double StepsPerUnit(double bound, int bits) {
    int exponent = 0;
    std::frexp(bound, &exponent);
    return std::ldexp(1.0, std::min(bits - exponent, 1000));
  }

  int count_bits_;
  double per_gradient_;
  double per_hessian_;
  bool is_narrow_ = false;
};

}  // namespace fitd
