#include "engine/math/distance_screen.h"

#include <limits>

// The kernel keeps arrays of vectors, which vectors of no fixed size cannot form.
#undef HWY_DISABLED_TARGETS
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV)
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

using Tag = hn::CappedTag<float, 16>;
using Vector = hn::Vec<Tag>;

constexpr size_t kLanes = hn::MaxLanes(Tag());
// With kQueryStep sums for each, these fill the registers: AVX-512 has 32, and most others 16.
constexpr size_t kVectors = kLanes == 16 ? 4 : 2;

// kPointStep points.
struct Run {
  const float* coordinates;
  const float* halves;
  size_t dims;
};

HWY_INLINE uint64_t BitsNotAbove(Vector values, Vector cutoff) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(Tag(), hn::Le(values, cutoff), bytes);
  return bytes[0] | uint64_t{bytes[1]} << 8;
}

// Sets the bits of kVectors of the run's points, from `first` on. The sums stay in registers.
template <size_t kQueries>
HWY_INLINE void PassStrip(Run run, size_t first, const float* queries, const float* cutoffs,
                          uint64_t* bits) {
  const Tag d;
  Vector sums[kQueries][kVectors];
#pragma GCC unroll 6
  for (auto& row : sums) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) row[v] = hn::LoadU(d, run.halves + first + v * kLanes);
  }
  const float* strip = run.coordinates + first / kWidth * kWidth * run.dims + first % kWidth;
  for (size_t j = 0; j < run.dims; ++j, strip += kWidth) {
    Vector points[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      points[v] =
          hn::Load(d, strip + v * kLanes / kWidth * kWidth * run.dims + v * kLanes % kWidth);
    }
#pragma GCC unroll 6
    for (size_t q = 0; q < kQueries; ++q) {
      const Vector factor = hn::Set(d, queries[q * run.dims + j]);
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v)
        sums[q][v] = hn::NegMulAdd(factor, points[v], sums[q][v]);
    }
  }
#pragma GCC unroll 6
  for (size_t q = 0; q < kQueries; ++q) {
    const Vector cutoff = hn::Set(d, cutoffs[q]);
    Vector least = sums[q][0];
#pragma GCC unroll 4
    for (size_t v = 1; v < kVectors; ++v) least = hn::Min(least, sums[q][v]);
    if (HWY_LIKELY(hn::AllFalse(d, hn::Le(least, cutoff)))) continue;
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v)
      bits[q] |= BitsNotAbove(sums[q][v], cutoff) << (first + v * kLanes);
  }
}

// Takes as many groups of kQueries as there are, from `query` on.
template <size_t kQueries>
HWY_NOINLINE void PassGroups(Run run, PairBlock<float> block, const float* cutoffs, size_t& query,
                             std::vector<DistanceScreen::Passed>& passed) {
  for (; query + kQueries <= block.query_count; query += kQueries) {
    uint64_t bits[kQueries] = {};
    for (size_t first = 0; first < kPointStep; first += kVectors * kLanes) {
      PassStrip<kQueries>(run, first, block.queries + query * run.dims, cutoffs + query, bits);
    }
#pragma GCC unroll 6
    for (size_t q = 0; q < kQueries; ++q) {
      if (HWY_UNLIKELY(bits[q] != 0)) passed.push_back({query + q, block.first_point, bits[q]});
    }
  }
}

void PassBlock(const Panels<float>& points, const float* halves, PairBlock<float> block,
               const float* cutoffs, std::vector<DistanceScreen::Passed>& passed) {
  const size_t end = block.first_point + block.height;
  for (; block.first_point < end; block.first_point += kPointStep) {
    const Run run{points.panel(block.first_point), halves + block.first_point, points.dims()};
    size_t query = 0;
    PassGroups<kQueryStep>(run, block, cutoffs, query, passed);
    PassGroups<2>(run, block, cutoffs, query, passed);
    PassGroups<1>(run, block, cutoffs, query, passed);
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

void DistanceScreen::Pass(PairBlock<float> block, const float* cutoffs,
                          std::vector<Passed>& passed) const {
  passed.clear();
  HWY_DYNAMIC_DISPATCH(PassBlock)(points_, halves_.data(), block, cutoffs, passed);
}

}  // namespace fitd
#endif
