#include "engine/math/pairwise.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/pairwise.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

#include "engine/math/pair_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

template <typename T, typename V>
HWY_INLINE void StoreBoth(V left, V right, T* out) {
  const Tag<T> d;
  hn::StoreU(left, d, out);
  hn::StoreU(right, d, out + hn::Lanes(d));
}

// One query, or kQueryStep of them, against two vectors of points. Twelve sums, two vectors of
// coordinates, a query and a difference fill AVX2's 16 registers.
template <Pairing kPairing, bool kMany, typename T>
HWY_INLINE void SumStrip(const T* queries, const T* strip, size_t dims, T* out, size_t height) {
  const Tag<T> d;
  auto a0 = hn::Zero(d), b0 = a0;
  [[maybe_unused]] auto a1 = a0, b1 = a0, a2 = a0, b2 = a0, a3 = a0, b3 = a0;
  [[maybe_unused]] auto a4 = a0, b4 = a0, a5 = a0, b5 = a0;
  for (size_t j = 0; j < dims; ++j, strip += Panels<T>::kWidth) {
    const auto left = hn::LoadU(d, strip);
    const auto right = hn::LoadU(d, strip + hn::Lanes(d));
    AddTerms<kPairing>(hn::Set(d, queries[j]), left, right, a0, b0);
    if constexpr (kMany) {
      AddTerms<kPairing>(hn::Set(d, queries[dims + j]), left, right, a1, b1);
      AddTerms<kPairing>(hn::Set(d, queries[2 * dims + j]), left, right, a2, b2);
      AddTerms<kPairing>(hn::Set(d, queries[3 * dims + j]), left, right, a3, b3);
      AddTerms<kPairing>(hn::Set(d, queries[4 * dims + j]), left, right, a4, b4);
      AddTerms<kPairing>(hn::Set(d, queries[5 * dims + j]), left, right, a5, b5);
    }
  }
  StoreBoth(a0, b0, out);
  if constexpr (kMany) {
    StoreBoth(a1, b1, out + height);
    StoreBoth(a2, b2, out + 2 * height);
    StoreBoth(a3, b3, out + 3 * height);
    StoreBoth(a4, b4, out + 4 * height);
    StoreBoth(a5, b5, out + 5 * height);
  }
}

template <Pairing kPairing, typename T>
void SumBlock(const Panels<T>& points, PairBlock<T> block, T* out) {
  const size_t dims = points.dims();
  for (size_t i = 0; i < block.height; i += 2 * hn::Lanes(Tag<T>())) {
    const size_t within = i % Panels<T>::kWidth;
    const T* strip = points.panel(block.first_point + i - within) + within;
    size_t q = 0;
    for (; q + kQueryStep <= block.query_count; q += kQueryStep) {
      SumStrip<kPairing, true>(block.queries + q * dims, strip, dims, out + q * block.height + i,
                               block.height);
    }
    for (; q < block.query_count; ++q) {
      SumStrip<kPairing, false>(block.queries + q * dims, strip, dims, out + q * block.height + i,
                                block.height);
    }
  }
}

template <typename T>
HWY_INLINE void SumAnyBlock(Pairing pairing, const Panels<T>& points, PairBlock<T> block, T* out) {
  using enum Pairing;
  if (pairing == kProduct) return SumBlock<kProduct>(points, block, out);
  if (pairing == kSquaredDifference) return SumBlock<kSquaredDifference>(points, block, out);
  SumBlock<kAbsoluteDifference>(points, block, out);
}

// Highway dispatches on functions, not on templates.
void SumFloats(Pairing pairing, const Panels<float>& points, PairBlock<float> block, float* out) {
  SumAnyBlock(pairing, points, block, out);
}
void SumDoubles(Pairing pairing, const Panels<double>& points, PairBlock<double> block,
                double* out) {
  SumAnyBlock(pairing, points, block, out);
}

template <Pairing kPairing>
HWY_INLINE double SumPair(const double* a, const double* b, size_t size) {
  const hn::CappedTag<double, 4> d;  // Most vectors are short, and wider ones leave more over.
  const size_t lanes = hn::Lanes(d);
  auto even = hn::Zero(d), odd = even;
  size_t j = 0;
  for (; j + 2 * lanes <= size; j += 2 * lanes) {
    even = AddTerm<kPairing>(hn::LoadU(d, a + j), hn::LoadU(d, b + j), even);
    odd = AddTerm<kPairing>(hn::LoadU(d, a + j + lanes), hn::LoadU(d, b + j + lanes), odd);
  }
  const hn::CappedTag<double, 1> one;
  auto rest = hn::Zero(one);
  for (; j < size; ++j) rest = AddTerm<kPairing>(hn::Set(one, a[j]), hn::Set(one, b[j]), rest);
  return hn::GetLane(hn::SumOfLanes(d, hn::Add(even, odd))) + hn::GetLane(rest);
}

double SumAnyPair(Pairing pairing, const double* a, const double* b, size_t size) {
  using enum Pairing;
  if (pairing == kProduct) return SumPair<kProduct>(a, b, size);
  if (pairing == kSquaredDifference) return SumPair<kSquaredDifference>(a, b, size);
  return SumPair<kAbsoluteDifference>(a, b, size);
}

size_t Find(const float* values, size_t size, size_t from, float limit) {
  const Tag<float> d;
  const size_t lanes = hn::Lanes(d);
  const auto limits = hn::Set(d, limit);
  for (; from + 4 * lanes <= size; from += 4 * lanes) {
    const float* at = values + from;
    const auto least = hn::Min(hn::Min(hn::LoadU(d, at), hn::LoadU(d, at + lanes)),
                               hn::Min(hn::LoadU(d, at + 2 * lanes), hn::LoadU(d, at + 3 * lanes)));
    if (!hn::AllTrue(d, hn::Gt(least, limits))) break;
  }
  while (from + lanes <= size && hn::AllTrue(d, hn::Gt(hn::LoadU(d, values + from), limits))) {
    from += lanes;
  }
  while (from < size && values[from] > limit) ++from;
  return from;
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(SumFloats);
HWY_EXPORT(SumDoubles);
HWY_EXPORT(SumAnyPair);
HWY_EXPORT(Find);

double PairSum(Pairing pairing, std::span<const double> a, std::span<const double> b) {
  return HWY_DYNAMIC_DISPATCH(SumAnyPair)(pairing, a.data(), b.data(), a.size());
}
void PairSums(Pairing pairing, const Panels<float>& points, PairBlock<float> block, float* out) {
  HWY_DYNAMIC_DISPATCH(SumFloats)(pairing, points, block, out);
}
void PairSums(Pairing pairing, const Panels<double>& points, PairBlock<double> block, double* out) {
  HWY_DYNAMIC_DISPATCH(SumDoubles)(pairing, points, block, out);
}
size_t FindNotAbove(std::span<const float> values, size_t from, float limit) {
  return HWY_DYNAMIC_DISPATCH(Find)(values.data(), values.size(), from, limit);
}

}  // namespace fitd
#endif
