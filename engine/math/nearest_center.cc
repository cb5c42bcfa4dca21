#include "engine/math/nearest_center.h"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/nearest_center.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

#include "engine/math/pair_terms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

using Floats = hn::Vec<Tag<float>>;

// The numbers are floats, which are exact far past any count of centers.
HWY_INLINE void KeepLeast(Floats sum, size_t center, Floats& least, Floats& nearest) {
  nearest = hn::IfThenElse(hn::Lt(sum, least),
                           hn::Set(Tag<float>(), static_cast<float>(static_cast<int32_t>(center))),
                           nearest);
  least = hn::Min(sum, least);
}

// Two vectors of points against four centers at a time. Past the last center it repeats that one.
template <Pairing kPairing>
HWY_INLINE void SearchStrip(const float* strip, size_t dims, CenterList centers, int32_t* out) {
  constexpr size_t kWidth = Panels<float>::kWidth;
  const Tag<float> d;
  Floats least_left = hn::Set(d, std::numeric_limits<float>::max());
  Floats least_right = least_left;
  Floats nearest_left = hn::Zero(d);
  Floats nearest_right = nearest_left;
  // The next panel arrives a share at a time, while this one is at work.
  const size_t passes = (centers.count + 3) / 4;
  const size_t ahead = (dims + passes - 1) / passes;
  for (size_t first = 0; first < centers.count; first += 4) {
    const size_t last = centers.count - 1;
    const size_t c[] = {first, std::min(first + 1, last), std::min(first + 2, last),
                        std::min(first + 3, last)};
    const float* at[] = {centers.coordinates + c[0] * dims, centers.coordinates + c[1] * dims,
                         centers.coordinates + c[2] * dims, centers.coordinates + c[3] * dims};
    for (size_t j = first / 4 * ahead; j < (first / 4 + 1) * ahead; ++j) {
      __builtin_prefetch(strip + (dims + j) * kWidth);
      __builtin_prefetch(strip + (dims + j) * kWidth + kWidth / 2);
    }
    Floats a0 = hn::Set(d, centers.offsets[c[0]]), b0 = a0, a1 = hn::Set(d, centers.offsets[c[1]]),
           b1 = a1;
    Floats a2 = hn::Set(d, centers.offsets[c[2]]), b2 = a2, a3 = hn::Set(d, centers.offsets[c[3]]),
           b3 = a3;
    for (size_t j = 0; j < dims; ++j) {
      const Floats left = hn::LoadU(d, strip + j * kWidth);
      const Floats right = hn::LoadU(d, strip + j * kWidth + hn::Lanes(d));
      AddTerms<kPairing>(hn::Set(d, at[0][j]), left, right, a0, b0);
      AddTerms<kPairing>(hn::Set(d, at[1][j]), left, right, a1, b1);
      AddTerms<kPairing>(hn::Set(d, at[2][j]), left, right, a2, b2);
      AddTerms<kPairing>(hn::Set(d, at[3][j]), left, right, a3, b3);
    }
    KeepLeast(a0, c[0], least_left, nearest_left);
    KeepLeast(b0, c[0], least_right, nearest_right);
    KeepLeast(a1, c[1], least_left, nearest_left);
    KeepLeast(b1, c[1], least_right, nearest_right);
    KeepLeast(a2, c[2], least_left, nearest_left);
    KeepLeast(b2, c[2], least_right, nearest_right);
    KeepLeast(a3, c[3], least_left, nearest_left);
    KeepLeast(b3, c[3], least_right, nearest_right);
  }
  const hn::RebindToSigned<Tag<float>> whole;
  hn::StoreU(hn::ConvertTo(whole, nearest_left), whole, out);
  hn::StoreU(hn::ConvertTo(whole, nearest_right), whole, out + hn::Lanes(d));
}

template <Pairing kPairing>
void SearchAll(PanelRun points, CenterList centers, int32_t* nearest) {
  for (size_t i = 0; i < points.count; i += 2 * hn::Lanes(Tag<float>())) {
    const size_t within = i % Panels<float>::kWidth;
    SearchStrip<kPairing>(points.values + (i - within) * points.dims + within, points.dims, centers,
                          nearest + i);
  }
}

void SearchCenters(Pairing pairing, PanelRun points, CenterList centers, int32_t* nearest) {
  using enum Pairing;
  if (pairing == kProduct) return SearchAll<kProduct>(points, centers, nearest);
  if (pairing == kSquaredDifference) return SearchAll<kSquaredDifference>(points, centers, nearest);
  SearchAll<kAbsoluteDifference>(points, centers, nearest);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(SearchCenters);

void FindNearestCenters(Pairing pairing, PanelRun points, CenterList centers, int32_t* nearest) {
  HWY_DYNAMIC_DISPATCH(SearchCenters)(pairing, points, centers, nearest);
}

}  // namespace fitd
#endif
