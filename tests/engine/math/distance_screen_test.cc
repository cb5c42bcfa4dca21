#include "engine/math/distance_screen.h"

#include <cmath>

#include "engine/base/random.h"
#include "tests/support/simd_targets.h"

namespace fitd {
namespace {

// Neither fills its last group.
constexpr size_t kScreenedPoints = 700;
constexpr size_t kScreenedQueries = 9;

struct ScreenedPair {
  double squared_distance;
  double limit;
  bool passed;
};

// `draw` gives a coordinate of the vector with some number; the queries follow the points. Each
// query's limit is its distance from one of the points, so that a pair lies on the very edge.
template <typename Draw>
std::vector<ScreenedPair> ScreenAllPairs(size_t dims, Draw draw) {
  Panels<float> points(kScreenedPoints, dims);
  for (size_t i = 0; i < kScreenedPoints * dims; ++i) {
    points.at(i / dims, i % dims) = static_cast<float>(draw(i / dims));
  }
  std::vector<float> queries;
  for (size_t i = 0; i < kScreenedQueries * dims; ++i) {
    queries.push_back(static_cast<float>(draw(kScreenedPoints + i / dims)));
  }
  const auto measure = [&](size_t query, size_t point) {
    double sum = 0;
    for (size_t j = 0; j < dims; ++j) {
      sum += std::pow(double{queries[query * dims + j]} - points.at(point, j), 2);
    }
    return sum;
  };
  const DistanceScreen screen(points, kScreenedPoints);
  DistanceScreen::Queries prepared = screen.Prepare(queries.data(), kScreenedQueries);
  std::vector<ScreenedPair> pairs;
  for (size_t query = 0; query < kScreenedQueries; ++query) {
    const float limit = std::nextafter(static_cast<float>(measure(query, query)), HUGE_VALF);
    screen.Limit(prepared, query, limit);
    for (size_t point = 0; point < kScreenedPoints; ++point) {
      pairs.push_back({measure(query, point), limit, false});
    }
  }
  std::vector<DistanceScreen::Passed> passed;
  screen.Pass(prepared, 0, PadPoints(kScreenedPoints), passed);
  for (const auto [query, first, bits] : passed) {
    for (size_t i = 0; i < kPointStep; ++i) {
      if ((bits >> i & 1) == 0) continue;
      EXPECT_LT(first + i, kScreenedPoints);
      pairs.at(query * kScreenedPoints + first + i).passed = true;
    }
  }
  return pairs;
}

TEST(DistanceScreen, PassesTheNearPairsAndHardlyMoreDespiteAFarPoint) {
  OnEverySimdTarget([] {
    for (const size_t dims : {1, 2, 7, 28, 301}) {
      Random random(dims);
      const auto draw = [&](size_t vector) { return vector == 100 ? 1e15 : random.Normal(); };
      for (const auto [squared, limit, passed] : ScreenAllPairs(dims, draw)) {
        ASSERT_TRUE(passed || squared > limit) << dims;
        ASSERT_TRUE(!passed || std::sqrt(squared) < 1.01 * std::sqrt(limit) + 0.01 ||
                    squared > 1e29)
            << dims;
      }
    }
  });
}

TEST(DistanceScreen, LosesNoPairAtAnyScale) {
  OnEverySimdTarget([] {
    for (const size_t dims : {1, 5, 40}) {
      for (const double unit : {0.0, 1e-40, 1e-20, 1.0, 1e9}) {
        Random random(dims);
        // Lengths of very different sizes, and some queries far outside the ball.
        const auto draw = [&](size_t vector) {
          const double size = vector >= kScreenedPoints + 5 ? 1e5 : std::pow(3, vector % 7);
          return unit * size * random.Normal();
        };
        for (const auto [squared, limit, passed] : ScreenAllPairs(dims, draw)) {
          ASSERT_TRUE(passed || squared > limit) << dims << " " << unit;
        }
      }
    }
  });
}

}  // namespace
}  // namespace fitd
