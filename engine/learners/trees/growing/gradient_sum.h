// Gradients in fixed point. Integers add and subtract exactly and in any order, so a tree does not
// depend on how its rows were shared among threads.
#pragma once

#include <algorithm>
#include <bit>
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

  // How many integer steps make a gradient, or a hessian, of 1. Both are powers of two.
  double per_gradient() const { return per_gradient_; }
  double per_hessian() const { return per_hessian_; }

  // One row. Its hessian is at least one step, so that the sum over any rows can be divided by.
  GradientSum Encode(double gradient, double hessian) const {
    return GradientSum{Round(gradient * per_gradient_),
                       Round(std::max(hessian * per_hessian_, 1.0)) << count_bits_ | 1};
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
};

}  // namespace fitd
