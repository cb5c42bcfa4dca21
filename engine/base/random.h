#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>

#include "engine/base/hash.h"

namespace fitd {

// SplitMix64 (Steele, Lea and Flood, 2014), with its own distributions: those of the standard
// library differ between implementations, and a seed must mean the same everywhere.
class Random {
 public:
  // Each `stream` of one seed is an independent sequence: give one to each tree, fold or block.
  explicit Random(uint64_t seed, uint64_t stream = 0) : state_(MixBits(MixBits(seed) + stream)) {}

  uint64_t Next() { return MixBits(state_ += 0x9E3779B97F4A7C15); }

  // In [0, bound), with a bias below bound / 2^64.
  uint64_t Below(uint64_t bound) {
    return static_cast<uint64_t>((static_cast<__uint128_t>(Next()) * bound) >> 64);
  }

  // In [0, 1).
  double Uniform() { return static_cast<double>(Next() >> 11) * 0x1p-53; }

  // Standard normal, by the Box-Muller transform.
  double Normal() {
    const double radius = std::sqrt(-2 * std::log(1 - Uniform()));
    return radius * std::cos(2 * std::numbers::pi * Uniform());
  }

  template <typename T>
  void Shuffle(std::span<T> items) {
    for (size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[Below(i)]);
  }

 private:
  uint64_t state_;
};

}  // namespace fitd
