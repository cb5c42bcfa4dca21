// Included once for each of Highway's targets, so its guard toggles.
#if defined(FITD_PAIR_TERMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef FITD_PAIR_TERMS_INL_H
#undef FITD_PAIR_TERMS_INL_H
#else
#define FITD_PAIR_TERMS_INL_H
#endif

#include <hwy/highway.h>

#include "engine/math/pairwise.h"

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// Two of these vectors divide a panel's width.
template <typename T>
using Tag = hn::CappedTag<T, Panels<T>::kWidth / 2>;

template <Pairing kPairing, typename V>
HWY_INLINE V AddTerm(V a, V b, V sum) {
  if constexpr (kPairing == Pairing::kProduct) {
    return hn::MulAdd(a, b, sum);
  } else if constexpr (kPairing == Pairing::kSquaredDifference) {
    const V difference = hn::Sub(a, b);
    return hn::MulAdd(difference, difference, sum);
  } else {
    return hn::Add(hn::Abs(hn::Sub(a, b)), sum);
  }
}

template <Pairing kPairing, typename V>
HWY_INLINE void AddTerms(V query, V left, V right, V& left_sum, V& right_sum) {
  left_sum = AddTerm<kPairing>(query, left, left_sum);
  right_sum = AddTerm<kPairing>(query, right, right_sum);
}

}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
