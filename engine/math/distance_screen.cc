#include "engine/math/distance_screen.h"

#include <array>
#include <cmath>
#include <limits>

#include "engine/base/parallel.h"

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

using Pair = DistanceScreen::Pair;
using Tag = hn::CappedTag<int32_t, 16>;
using Vector = hn::Vec<Tag>;

constexpr size_t kWidth = Panels<Pair>::kWidth;
constexpr size_t kLanes = hn::MaxLanes(Tag());
// With kQueryStep sums for each, these fill the registers: AVX-512 has 32, and most others 16.
constexpr size_t kVectors = kLanes == 16 ? 4 : 2;

// kPointStep points.
struct Run {
  size_t first_point;
  const Pair* coordinates;
  const int32_t* starts;
  size_t pairs;
};

// The dot product of the two pairs in each lane.
HWY_INLINE Vector PairProducts(Vector a, Vector b) {
  const Tag d;
#if HWY_TARGET == HWY_SCALAR
  const auto low = [](Vector v) { return static_cast<int16_t>(hn::GetLane(v)); };
  return hn::Set(d, low(a) * low(b) + (hn::GetLane(a) >> 16) * (hn::GetLane(b) >> 16));
#else
  const hn::Repartition<int16_t, Tag> d16;
  Vector rest = hn::Zero(d);
  const Vector some =
      hn::ReorderWidenMulAccumulate(d, hn::BitCast(d16, a), hn::BitCast(d16, b), hn::Zero(d), rest);
  return hn::RearrangeToOddPlusEven(some, rest);
#endif
}

HWY_INLINE uint64_t BitsAbove(Vector values, Vector cutoff) {
  uint8_t bytes[8] = {};
  hn::StoreMaskBits(Tag(), hn::Gt(values, cutoff), bytes);
  return bytes[0] | uint64_t{bytes[1]} << 8;
}

// Sets the bits of kVectors of the run's points, from `first` on. The sums stay in registers.
template <size_t kQueries>
HWY_INLINE void PassStrip(Run run, size_t first, const Pair* queries, const int32_t* cutoffs,
                          uint64_t* bits) {
  const Tag d;
  const hn::RebindToUnsigned<Tag> du;
  Vector sums[kQueries][kVectors];
#pragma GCC unroll 6
  for (auto& row : sums) {
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) row[v] = hn::LoadU(d, run.starts + first + v * kLanes);
  }
  const Pair* strip = run.coordinates + first / kWidth * kWidth * run.pairs + first % kWidth;
  for (size_t j = 0; j < run.pairs; ++j, strip += kWidth) {
    Vector points[kVectors];
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v) {
      const size_t offset = v * kLanes / kWidth * kWidth * run.pairs + v * kLanes % kWidth;
      points[v] = hn::BitCast(d, hn::Load(du, strip + offset));
    }
#pragma GCC unroll 6
    for (size_t q = 0; q < kQueries; ++q) {
      const Vector factor = hn::BitCast(d, hn::Set(du, queries[q * run.pairs + j]));
#pragma GCC unroll 4
      for (size_t v = 0; v < kVectors; ++v)
        sums[q][v] = hn::Add(sums[q][v], PairProducts(factor, points[v]));
    }
  }
#pragma GCC unroll 6
  for (size_t q = 0; q < kQueries; ++q) {
    const Vector cutoff = hn::Set(d, cutoffs[q]);
    Vector most = sums[q][0];
#pragma GCC unroll 4
    for (size_t v = 1; v < kVectors; ++v) most = hn::Max(most, sums[q][v]);
    if (HWY_LIKELY(hn::AllFalse(d, hn::Gt(most, cutoff)))) continue;
#pragma GCC unroll 4
    for (size_t v = 0; v < kVectors; ++v)
      bits[q] |= BitsAbove(sums[q][v], cutoff) << (first + v * kLanes);
  }
}

// Takes as many groups of kQueries as there are, from `query` on, and returns the next query.
template <size_t kQueries>
HWY_NOINLINE size_t PassGroups(Run run, const DistanceScreen::Queries& queries, size_t query,
                               std::vector<DistanceScreen::Passed>& passed) {
  const Pair* pairs = queries.pairs.data();
  const std::span cutoffs(queries.cutoffs);
  for (; query + kQueries <= cutoffs.size(); query += kQueries) {
    uint64_t bits[kQueries] = {};
    for (size_t first = 0; first < kPointStep; first += kVectors * kLanes) {
      PassStrip<kQueries>(run, first, pairs + query * run.pairs, &cutoffs[query], bits);
    }
#pragma GCC unroll 6
    for (size_t q = 0; q < kQueries; ++q) {
      if (HWY_UNLIKELY(bits[q] != 0)) passed.push_back({query + q, run.first_point, bits[q]});
    }
  }
  return query;
}

void PassRun(const Panels<Pair>& points, const int32_t* starts, size_t first_point,
             const DistanceScreen::Queries& queries, std::vector<DistanceScreen::Passed>& passed) {
  const Run run{first_point, points.panel(first_point), starts + first_point, points.dims()};
  size_t query = PassGroups<kQueryStep>(run, queries, 0, passed);
  query = PassGroups<2>(run, queries, query, passed);
  PassGroups<1>(run, queries, query, passed);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {
namespace {

static_assert(kPointStep == std::numeric_limits<uint64_t>::digits);

HWY_EXPORT(PassRun);

// In steps. Rounding leaves a length below 2^15, so a coordinate fits 16 bits and a sum 32.
constexpr double kRadius = 1 << 14;
constexpr int32_t kLowest = std::numeric_limits<int32_t>::min();

constexpr size_t kWidth = Panels<float>::kWidth;
static_assert(kWidth == Panels<DistanceScreen::Pair>::kWidth);

// These two take kCount vectors side by side: their first coordinates, then their second ones.
template <size_t kCount>
std::array<double, kCount> Lengths(const float* values, size_t dims) {
  std::array<double, kCount> lengths{};
  for (size_t j = 0; j < dims; ++j, values += kCount) {
    for (size_t i = 0; i < kCount; ++i) lengths[i] += double{values[i]} * values[i];
  }
  for (double& length : lengths) length = std::sqrt(length);
  return lengths;
}

// Writes their pairs in the same way, and returns their squared lengths on the grid.
template <size_t kCount>
std::array<int32_t, kCount> ToGrid(const float* values, size_t dims, double steps_per_unit,
                                   DistanceScreen::Pair* pairs) {
  std::array<double, kCount> factors = Lengths<kCount>(values, dims);
  for (double& factor : factors) {
    factor = factor * steps_per_unit > kRadius ? kRadius / factor : steps_per_unit;
  }
  std::array<int32_t, kCount> squares{};
  std::fill_n(pairs, BlockCount(dims, 2) * kCount, 0);
  for (size_t j = 0; j < dims; ++j, values += kCount) {
    for (size_t i = 0; i < kCount; ++i) {
      const double exact = values[i] * factors[i];
      const auto steps = static_cast<int32_t>(exact + std::copysign(0.5, exact));
      pairs[j / 2 * kCount + i] |= (static_cast<uint32_t>(steps) & 0xFFFF) << (j % 2 * 16);
      squares[i] += steps * steps;
    }
  }
  return squares;
}

// The ball is twice as wide as 99% of the points need, so a few far ones do not coarsen the grid.
double StepsPerUnit(const Panels<float>& points, size_t count) {
  const size_t panels = BlockCount(count, kWidth);
  std::vector<double> sample;
  for (size_t first = 0; first < count; first += BlockCount(panels, 64) * kWidth) {
    const auto lengths = Lengths<kWidth>(points.panel(first), points.dims());
    sample.insert(sample.end(), lengths.begin(), lengths.begin() + std::min(kWidth, count - first));
  }
  const auto usual = sample.begin() + (std::ssize(sample) - 1) * 99 / 100;
  std::ranges::nth_element(sample, usual);
  return kRadius / std::max<double>(2 * *usual, std::numeric_limits<float>::min());
}

}  // namespace

DistanceScreen::DistanceScreen(const Panels<float>& points, size_t count)
    : dims_(points.dims()),
      steps_per_unit_(StepsPerUnit(points, count)),
      points_(count, BlockCount(dims_, 2)),
      starts_(PadPoints(count), kLowest) {
  ParallelBlocks(count, 16 * kPointStep, [&](size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += kWidth) {
      const auto squares =
          ToGrid<kWidth>(points.panel(first), dims_, steps_per_unit_, &points_.at(first, 0));
      for (size_t i = 0; i < std::min(kWidth, end - first); ++i)
        starts_[first + i] = -squares[i] / 2;
    }
  });
}

auto DistanceScreen::Prepare(const float* coordinates, size_t count) const -> Queries {
  Queries queries{std::vector<Pair>(count * points_.dims()), std::vector<int32_t>(count),
                  std::vector<int32_t>(count, kLowest)};
  for (size_t i = 0; i < count; ++i) {
    Pair* pairs = &queries.pairs[i * points_.dims()];
    queries.squared_lengths[i] =
        ToGrid<1>(coordinates + i * dims_, dims_, steps_per_unit_, pairs)[0];
  }
  return queries;
}

// |q - x| <= reach where q.x - |x|^2 / 2 >= (|q|^2 - reach^2) / 2.
void DistanceScreen::Limit(Queries& queries, size_t query, float limit) const {
  // The last step covers the rounding of doubles.
  const double reach =
      std::sqrt(double{limit}) * steps_per_unit_ + std::sqrt(static_cast<double>(dims_)) + 1;
  const double least = (queries.squared_lengths[query] - reach * reach) / 2;
  queries.cutoffs[query] = static_cast<int32_t>(std::max<double>(least - 2, kLowest));
}

void DistanceScreen::Pass(const Queries& queries, size_t first_point, size_t height,
                          std::vector<Passed>& passed) const {
  passed.clear();
  for (size_t first = first_point; first < first_point + height; first += kPointStep) {
    HWY_DYNAMIC_DISPATCH(PassRun)(points_, starts_.data(), first, queries, passed);
  }
}

}  // namespace fitd
#endif
