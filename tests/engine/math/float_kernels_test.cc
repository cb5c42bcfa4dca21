#include "engine/math/float_kernels.h"

#include <gmock/gmock.h>

#include <cmath>

#include "engine/base/random.h"
#include "engine/math/nearest_center.h"
#include "tests/support/simd_targets.h"

namespace fitd {
namespace {

// Sums of their products are exact in any order, and often tie.
std::vector<float> SmallIntegers(size_t count, Random& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(std::round(3 * random.Normal()));
  return values;
}

std::vector<float> PlainProduct(const Product& product) {
  std::vector<float> c;
  for (size_t i = 0; i < product.rows; ++i) {
    for (size_t j = 0; j < product.columns; ++j) {
      float sum = product.start ? product.start[i * product.start_row_step + j] : 0;
      for (size_t k = 0; k < product.depth; ++k) {
        sum += product.a[i * product.a_row_step + k * product.a_depth_step] *
               product.b[k * product.columns + j];
      }
      c.push_back(product.rectify ? std::max(sum, 0.0F) : sum);
    }
  }
  return c;
}

TEST(FloatKernels, ProductsMatchPlainLoopsOnEverySimdTarget) {
  Random random(1);
  for (size_t trial = 0; trial < 60; ++trial) {
    const size_t rows = 1 + trial % 17, depth = 1 + trial * 7 % 40, columns = 1 + trial * 13 % 101;
    const std::vector<float> a = SmallIntegers(rows * depth, random);
    const std::vector<float> b = SmallIntegers(depth * columns, random);
    const std::vector<float> start = SmallIntegers(rows * columns, random);
    const bool is_transposed = trial % 2 == 1;
    OnEverySimdTarget([&] {
      std::vector<float> c(rows * columns, NAN);
      const Product product{.a = a.data(),
                            .a_row_step = is_transposed ? 1 : depth,
                            .a_depth_step = is_transposed ? rows : 1,
                            .b = b.data(),
                            .c = c.data(),
                            .rows = rows,
                            .depth = depth,
                            .columns = columns,
                            .start = trial % 3 == 0 ? nullptr : start.data(),
                            .start_row_step = trial % 3 == 1 ? 0 : columns,
                            .rectify = trial % 5 == 0};
      MultiplyMatrices(product);
      EXPECT_EQ(c, PlainProduct(product)) << rows << " x " << depth << " x " << columns;
    });
  }
}

TEST(FloatKernels, ActivationsMatchTheStandardLibraryOnEverySimdTarget) {
  std::vector<float> inputs = {-1e30F, -200, 200, 1e30F};
  for (int i = -100; i <= 100; ++i) inputs.push_back(0.17F * static_cast<float>(i));
  OnEverySimdTarget([&] {
    std::vector<float> logistic = inputs;
    std::vector<float> tanh = inputs;
    ApplyLogistic(logistic);
    ApplyTanh(tanh);
    for (size_t i = 0; i < inputs.size(); ++i) {
      const double x = inputs[i];
      EXPECT_NEAR(logistic[i], 1 / (1 + std::exp(-x)), 1e-6) << x;
      EXPECT_NEAR(tanh[i], std::tanh(x), 1e-6) << x;
    }
  });
}

int32_t PlainNearestCenter(Pairing pairing, std::span<const float> point, CenterList centers) {
  std::vector<float> sums(centers.offsets, centers.offsets + centers.count);
  for (size_t i = 0; i < centers.count * point.size(); ++i) {
    const float a = point[i % point.size()], b = centers.coordinates[i];
    sums[i / point.size()] += pairing == Pairing::kProduct             ? a * b
                              : pairing == Pairing::kSquaredDifference ? (a - b) * (a - b)
                                                                       : std::abs(a - b);
  }
  return static_cast<int32_t>(std::ranges::min_element(sums) - sums.begin());
}

TEST(NearestCenters, AreTheFirstOfTheLeastOnEverySimdTarget) {
  using enum Pairing;
  constexpr size_t kPoints = 2 * kPointStep;
  Random random(2);
  for (const size_t count : {1, 3, 4, 9, 32}) {
    const size_t dims = 1 + count % 7;
    const std::vector<float> points = SmallIntegers(kPoints * dims, random);
    const std::vector<float> coordinates = SmallIntegers(count * dims, random);
    const std::vector<float> offsets = SmallIntegers(count, random);
    const CenterList centers{coordinates.data(), offsets.data(), count};
    Panels<float> panels(kPoints, dims);
    for (size_t i = 0; i < points.size(); ++i) panels.at(i / dims, i % dims) = points[i];
    for (const Pairing pairing : {kProduct, kSquaredDifference, kAbsoluteDifference}) {
      std::vector<int32_t> expected(kPoints);
      for (size_t i = 0; i < kPoints; ++i)
        expected[i] = PlainNearestCenter(pairing, {&points[i * dims], dims}, centers);
      OnEverySimdTarget([&] {
        std::vector<int32_t> nearest(kPoints);
        FindNearestCenters(pairing, {panels.panel(0), dims, kPoints}, centers, nearest.data());
        EXPECT_EQ(nearest, expected) << count << " centers";
      });
    }
  }
}

}  // namespace
}  // namespace fitd
