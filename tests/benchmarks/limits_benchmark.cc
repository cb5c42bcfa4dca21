// The inner kernels on one core, beside plain loops that reach its limits. The rate is of
// operations, of bytes read from memory, or of 16-byte additions to the first-level cache.
#include <benchmark/benchmark.h>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tests/benchmarks/limits_benchmark.cc"
#include <hwy/foreach_target.h>
// Highway's own header must follow foreach_target.h.
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Twelve chains of multiply-adds hide each other's latency. Returns the operations done.
size_t MultiplyAdd(float factor, size_t rounds) {
  const hn::ScalableTag<float> d;
  const auto f = hn::Set(d, factor);
  constexpr size_t kChains = 12;
  hn::Vec<decltype(d)> chains[kChains];
  for (size_t c = 0; c < kChains; ++c) chains[c] = hn::Iota(d, static_cast<float>(c));
  for (size_t i = 0; i < rounds; ++i) {
#pragma GCC unroll 12
    for (auto& chain : chains) chain = hn::MulAdd(chain, f, f);
  }
  for (const auto& chain : chains) benchmark::DoNotOptimize(hn::GetLane(chain));
  return 2 * kChains * hn::Lanes(d) * rounds;
}

// The same on integers of 16 bits, whose products are added up in 32.
size_t MultiplyAddIntegers(size_t rounds) {
#if HWY_TARGET == HWY_SCALAR
  return MultiplyAdd(0.5F, rounds);
#else
  const hn::ScalableTag<int32_t> d;
  const hn::Repartition<int16_t, decltype(d)> d16;
  constexpr size_t kChains = 12;
  hn::Vec<decltype(d)> chains[kChains];
  for (size_t c = 0; c < kChains; ++c) chains[c] = hn::Iota(d, static_cast<int32_t>(c));
  auto rest = hn::Zero(d);
  for (size_t i = 0; i < rounds; ++i) {
#pragma GCC unroll 12
    for (auto& chain : chains) {
      const auto factor = hn::BitCast(d16, chain);
      chain = hn::ReorderWidenMulAccumulate(d, factor, factor, chain, rest);
    }
  }
  for (const auto& chain : chains) benchmark::DoNotOptimize(hn::GetLane(hn::Add(chain, rest)));
  return 2 * kChains * hn::Lanes(d16) * rounds;
#endif
}

// Reads four places at once, which keeps more requests in flight than one would.
float SumQuarters(const float* values, size_t count) {
  const hn::ScalableTag<float> d;
  const size_t quarter = count / 4;
  auto sum = hn::Zero(d);
  for (const float* at = values; at < values + quarter; at += hn::Lanes(d)) {
    const auto first = hn::Add(hn::Load(d, at), hn::Load(d, at + quarter));
    const auto second = hn::Add(hn::Load(d, at + 2 * quarter), hn::Load(d, at + 3 * quarter));
    sum = hn::Add(sum, hn::Add(first, second));
  }
  return hn::GetLane(sum);
}

}  // namespace
}  // namespace fitd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "engine/base/parallel.h"
#include "engine/learners/trees/growing/histogram.h"
#include "engine/math/distance_screen.h"
#include "engine/math/float_kernels.h"
#include "engine/math/nearest_center.h"
#include "engine/math/tile_kernels.h"
#include "tests/support/problem.h"

namespace fitd {
namespace {

HWY_EXPORT(MultiplyAdd);
HWY_EXPORT(MultiplyAddIntegers);
HWY_EXPORT(SumQuarters);

constexpr size_t kDims = 28;
constexpr size_t kBeyondCache = size_t{64} << 20;

Buffer<float> Uniforms(size_t count) {
  Buffer<float> values(count);
  Random random(count);
  for (float& value : values.span()) value = static_cast<float>(random.Uniform());
  return values;
}

Panels<float> UniformPoints(size_t count) {
  const Buffer<float> values = Uniforms(count * kDims);
  Panels<float> points(count, kDims);
  for (size_t i = 0; i < values.size(); ++i) points.at(i / kDims, i % kDims) = values[i];
  return points;
}

template <typename Work>
void Rate(benchmark::State& state, size_t amount, Work work) {
  for (auto _ : state) {
    work();
    benchmark::ClobberMemory();
  }
  state.SetItemsProcessed(static_cast<int64_t>(amount) * state.iterations());
}

void OperationsLimit(benchmark::State& state) {
  const auto work = [] { return HWY_DYNAMIC_DISPATCH(MultiplyAdd)(0.5F, 10'000); };
  Rate(state, work(), work);
}
BENCHMARK(OperationsLimit);

void OperationsOfADenseLayer(benchmark::State& state) {
  constexpr size_t kRows = 200, kDepth = 128, kColumns = 64;
  const Buffer<float> a = Uniforms(kRows * kDepth), b = Uniforms(kDepth * kColumns);
  Buffer<float> c(kRows * kColumns);
  Rate(state, 2 * kRows * kDepth * kColumns, [&] {
    MultiplyMatrices({a.data(), kDepth, 1, b.data(), c.data(), kRows, kDepth, kColumns});
  });
}
BENCHMARK(OperationsOfADenseLayer);

void OperationsOfAGramMatrix(benchmark::State& state) {
  constexpr size_t kHeight = 512, kColumns = 100;
  const Buffer<float> tile = Uniforms(kHeight * kColumns);
  std::vector<double> gram(kColumns * kColumns);
  Rate(state, kHeight * kColumns * (kColumns + 1),
       [&] { AddGram(Tile<float>{tile.data(), kHeight, kColumns}, gram.data()); });
}
BENCHMARK(OperationsOfAGramMatrix);

constexpr size_t kPoints = 1024;
constexpr size_t kQueries = 96;

void OperationsOfKernelRows(benchmark::State& state) {
  const Panels<float> points = UniformPoints(kPoints);
  const Buffer<float> queries = Uniforms(kQueries * kDims);
  Buffer<float> sums(kQueries * kPoints);
  Rate(state, 2 * kPoints * kQueries * kDims, [&] {
    PairSums(Pairing::kProduct, points, {queries.data(), kQueries, 0, kPoints}, sums.data());
  });
}
BENCHMARK(OperationsOfKernelRows);

void IntegerOperationsLimit(benchmark::State& state) {
  const auto work = [] { return HWY_DYNAMIC_DISPATCH(MultiplyAddIntegers)(10'000); };
  Rate(state, work(), work);
}
BENCHMARK(IntegerOperationsLimit);

void IntegerOperationsOfTheNeighborScreen(benchmark::State& state) {
  const Panels<float> points = UniformPoints(kPoints);
  const Buffer<float> queries = Uniforms(kQueries * kDims);
  const DistanceScreen screen(points, kPoints);
  DistanceScreen::Queries prepared = screen.Prepare(queries.data(), kQueries);
  for (size_t query = 0; query < kQueries; ++query) screen.Limit(prepared, query, 0);
  std::vector<DistanceScreen::Passed> passed;
  Rate(state, 2 * kPoints * kQueries * kDims, [&] { screen.Pass(prepared, 0, kPoints, passed); });
}
BENCHMARK(IntegerOperationsOfTheNeighborScreen);

void OperationsOfNearestCenters(benchmark::State& state) {
  constexpr size_t kCenters = 32;
  const Panels<float> points = UniformPoints(kPoints);
  const Buffer<float> centers = Uniforms(kCenters * kDims), offsets = Uniforms(kCenters);
  std::vector<int32_t> nearest(kPoints);
  Rate(state, 2 * kPoints * kCenters * kDims, [&] {
    FindNearestCenters(Pairing::kProduct, {points.panel(0), kDims, kPoints},
                       {centers.data(), offsets.data(), kCenters}, nearest.data());
  });
}
BENCHMARK(OperationsOfNearestCenters);

void BytesLimit(benchmark::State& state) {
  const Buffer<float> values = Uniforms(kBeyondCache);
  Rate(state, values.size() * sizeof(float), [&] {
    benchmark::DoNotOptimize(HWY_DYNAMIC_DISPATCH(SumQuarters)(values.data(), values.size()));
  });
}
BENCHMARK(BytesLimit);

void BytesOfALinearGradient(benchmark::State& state) {
  constexpr size_t kHeight = 64, kColumns = 100, kSize = kHeight * kColumns;
  constexpr size_t kTiles = kBeyondCache / kSize - 1;
  const Buffer<float> values = Uniforms(kBeyondCache), weights = Uniforms(kColumns);
  Buffer<float> scores(kHeight), gradient(kColumns);
  Rate(state, kTiles * kSize * sizeof(float), [&] {
    for (size_t i = 0; i < kTiles; ++i) {
      const Tile<float> tile{&values[i * kSize], kHeight, kColumns};
      Multiply(tile, weights.data(), scores.data());
      MultiplyTransposed(tile, scores.data(), gradient.data(), tile.values + kSize);
    }
  });
}
BENCHMARK(BytesOfALinearGradient);

// In order, and with nothing to look up.
void AdditionsLimit(benchmark::State& state) {
  const hwy::HWY_NAMESPACE::Full128<uint64_t> d;
  alignas(64) static std::array<uint64_t, 2048> sums{};
  Rate(state, sums.size() / 2, [&] {
#pragma GCC unroll 16
    for (size_t i = 0; i < sums.size(); i += 2)
      Store(Add(Load(d, &sums[i]), Set(d, 1)), d, &sums[i]);
    benchmark::DoNotOptimize(sums.data());
  });
}
BENCHMARK(AdditionsLimit);

void AdditionsOfAHistogram(benchmark::State& state) {
  constexpr size_t kRows = 500'000;
  Problem problem;
  std::vector<uint32_t> features;
  for (uint32_t feature = 0; feature < kDims; ++feature) {
    const Buffer<float> values = Uniforms(kRows + feature);
    problem.Add({.name = "x"}, {values.data(), values.data() + kRows});
    features.push_back(feature);
  }
  SetThreadCount(1);
  const BinnedFeatures bins(problem, 255);
  HistogramBuilder builder(bins);
  builder.ChooseFeatures(features);
  RowPartition rows(kRows);
  rows.Reset({});
  const GradientScale scale = GradientScale::For(kRows, {kRows, 1}, {kRows, 1}, true);
  const std::vector<NarrowSum> gradients(kRows, scale.EncodeNarrow(1, 1));
  Histogram histogram = builder.Allocate();
  Rate(state, kRows * kDims, [&] { builder.Build(rows, 0, gradients.data(), scale, histogram); });
}
BENCHMARK(AdditionsOfAHistogram);

}  // namespace
}  // namespace fitd
#endif
