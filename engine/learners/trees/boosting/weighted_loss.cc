#include "engine/learners/trees/boosting/weighted_loss.h"

#include <hwy/highway.h>
// Must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>

#include "engine/base/parallel.h"

namespace fitd {

void WeightedLoss::Exponentiate(Chunk& values, size_t count) {
  namespace simd = hwy::HWY_NAMESPACE;
  const simd::CappedTag<double, 8> d;
  const size_t lanes = simd::Lanes(d);
  std::fill(values.begin() + count, values.begin() + BlockCount(count, lanes) * lanes, 0.0);
  for (size_t i = 0; i < count; i += lanes) {
    const auto exponent =
        simd::Clamp(simd::LoadU(d, &values[i]), simd::Set(d, -100), simd::Set(d, 100));
    simd::StoreU(simd::Exp(d, exponent), d, &values[i]);
  }
}

GradientScale WeightedLoss::Encode(
    double gradient_bound, double hessian_bound, std::span<GradientSum> out,
    absl::FunctionRef<void(size_t, size_t, Chunk&, Chunk&)> derive) const {
  const GradientScale scale(out.size(), gradient_bound * total_weight_,
                            hessian_bound * total_weight_);
  ParallelBlocks(out.size(), kTaskRows, [&](size_t begin, size_t end) {
    for (size_t first = begin; first < end; first += kChunkRows) {
      const size_t count = std::min(kChunkRows, end - first);
      Chunk gradients, hessians;
      derive(first, count, gradients, hessians);
      for (size_t i = 0; i < count && !data_.weights.empty(); ++i) {
        gradients[i] *= data_.weights[first + i];
        hessians[i] *= data_.weights[first + i];
      }
      const GradientScale own = scale;  // A copy that the stores cannot alias.
      GradientSum* sums = &out[first];
      for (size_t i = 0; i < count; ++i) sums[i] = own.Encode(gradients[i], hessians[i]);
    }
  });
  return scale;
}

}  // namespace fitd
