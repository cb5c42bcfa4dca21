#include "engine/math/kernel_function.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/math/kernel_function.cc"
#include <hwy/foreach_target.h>
// Highway's own headers must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <typename T>
HWY_INLINE void ApplyRbf(const Kernel& kernel, T* sums, size_t count) {
  const hn::CappedTag<T, kPointStep> d;
  const auto factor = hn::Set(d, static_cast<T>(-kernel.gamma));
  const auto lowest = hn::Set(d, static_cast<T>(sizeof(T) == sizeof(float) ? -60 : -600));
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    const auto exponent = hn::Mul(hn::LoadU(d, sums + i), factor);
    const auto value = hn::Exp(d, hn::Max(exponent, lowest));
    hn::StoreU(hn::IfThenElseZero(hn::Gt(exponent, lowest), value), d, sums + i);
  }
}

template <typename T>
HWY_INLINE void ApplyPoly(const Kernel& kernel, T* sums, size_t count) {
  const hn::CappedTag<T, kPointStep> d;
  const auto gamma = hn::Set(d, static_cast<T>(kernel.gamma));
  const auto coef0 = hn::Set(d, static_cast<T>(kernel.coef0));
  const uint32_t degree = kernel.degree;
  for (size_t i = 0; i < count; i += hn::Lanes(d)) {
    auto square = hn::MulAdd(hn::LoadU(d, sums + i), gamma, coef0);
    auto power = hn::Set(d, T{1});
    for (uint32_t bits = degree; bits != 0; bits >>= 1) {
      if ((bits & 1) != 0) power = hn::Mul(power, square);
      square = hn::Mul(square, square);
    }
    hn::StoreU(power, d, sums + i);
  }
}

template <typename T>
HWY_INLINE void ApplyAny(const Kernel& kernel, T* sums, size_t count) {
  if (kernel.kind == Kernel::Kind::kRbf) ApplyRbf(kernel, sums, count);
  if (kernel.kind == Kernel::Kind::kPoly) ApplyPoly(kernel, sums, count);
}

void ApplyToFloats(const Kernel& kernel, float* sums, size_t count) {
  ApplyAny(kernel, sums, count);
}
void ApplyToDoubles(const Kernel& kernel, double* sums, size_t count) {
  ApplyAny(kernel, sums, count);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitd {

HWY_EXPORT(ApplyToFloats);
HWY_EXPORT(ApplyToDoubles);

void Kernel::Apply(std::span<float> sums) const {
  HWY_DYNAMIC_DISPATCH(ApplyToFloats)(*this, sums.data(), sums.size());
}
void Kernel::Apply(std::span<double> sums) const {
  HWY_DYNAMIC_DISPATCH(ApplyToDoubles)(*this, sums.data(), sums.size());
}

}  // namespace fitd
#endif
