#include "engine/learners/trees/boosting/weighted_loss.h"

#include <hwy/highway.h>
// Must come after highway.h.
#include <hwy/contrib/math/math-inl.h>

#include <algorithm>

#include "engine/base/parallel.h"

namespace fitd {

namespace {

// Of the first `count` values. It clears a few after them.
Magnitudes MagnitudesOf(std::span<double> values, size_t count) {
  namespace simd = hwy::HWY_NAMESPACE;
  const simd::CappedTag<double, 4> d;
  const size_t step = 2 * simd::Lanes(d);
  std::ranges::fill(values.subspan(count, BlockCount(count, step) * step - count), 0.0);
  auto sum = simd::Zero(d);
  auto largest = simd::Zero(d);
  for (size_t i = 0; i < count; i += step) {
    const auto a = simd::Abs(simd::LoadU(d, &values[i]));
    const auto b = simd::Abs(simd::LoadU(d, &values[i + step / 2]));
    sum = simd::Add(sum, simd::Add(a, b));
    largest = simd::Max(largest, simd::Max(a, b));
  }
  return {simd::GetLane(simd::SumOfLanes(d, sum)), simd::GetLane(simd::MaxOfLanes(d, largest))};
}

}  // namespace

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

// Derivatives change little in a round, so the last one's scale nearly always does.
GradientScale WeightedLoss::Encode(size_t output, Gradients& out, Derivatives derive) {
  last_scales_.resize(std::max(last_scales_.size(), output + 1));
  const std::optional<GradientScale> last = last_scales_[output];
  const GradientScale ideal = last_scales_[output].emplace(EncodeWith(last, out, derive));
  if (last && last->MayStandFor(ideal)) return *last;
  EncodeWith(ideal, out, derive);
  return ideal;
}

GradientScale WeightedLoss::EncodeWith(const std::optional<GradientScale>& scale, Gradients& out,
                                       Derivatives derive) const {
  if (scale) out.PrepareFor(*scale);
  std::vector<std::array<Magnitudes, 2>> blocks(BlockCount(out.rows(), kTaskRows));
  ParallelBlocks(out.rows(), kTaskRows, [&](size_t begin, size_t end) {
    std::array<Magnitudes, 2> block;
    for (size_t first = begin; first < end; first += kChunkRows) {
      const size_t count = std::min(kChunkRows, end - first);
      Chunk gradients, hessians;
      derive(first, count, gradients, hessians);
      for (size_t i = 0; i < count && !data_.weights.empty(); ++i) {
        gradients[i] *= data_.weights[first + i];
        hessians[i] *= data_.weights[first + i];
      }
      block[0].Add(MagnitudesOf(gradients, count));
      block[1].Add(MagnitudesOf(hessians, count));
      if (!scale) continue;
      const GradientScale own = *scale;  // A copy that the stores cannot alias.
      if (own.is_narrow()) {
        NarrowSum* sums = &out.narrow()[first];
        for (size_t i = 0; i < count; ++i) sums[i] = own.EncodeNarrow(gradients[i], hessians[i]);
      } else {
        GradientSum* sums = &out.wide()[first];
        for (size_t i = 0; i < count; ++i) sums[i] = own.Encode(gradients[i], hessians[i]);
      }
    }
    blocks[begin / kTaskRows] = block;
  });
  std::array<Magnitudes, 2> all;
  for (const auto& block : data_.ranks.Gather(std::move(blocks))) {
    all[0].Add(block[0]);
    all[1].Add(block[1]);
  }
  return GradientScale::For(data_.all_rows(), all[0], all[1], out.may_be_narrow());
}

}  // namespace fitd
