#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/math/decompositions.h"
#include "engine/math/distributions.h"
#include "engine/math/lbfgs.h"
#include "engine/math/ordered_sum.h"
#include "engine/math/softmax.h"
#include "engine/math/tile_kernels.h"
#include "tests/support/simd_targets.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

template <typename T>
std::vector<T> Normals(size_t count, uint64_t seed) {
  Random random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random.Normal());
  return values;
}

template <typename T>
double PlainDot(const T* a, size_t stride, const T* b, size_t count) {
  double sum = 0;
  for (size_t i = 0; i < count; ++i) sum += double{a[i * stride]} * b[i];
  return sum;
}

Matrix PlainGram(const Matrix& a) {
  Matrix gram(a.columns(), a.columns());
  for (size_t j = 0; j < a.columns(); ++j) {
    for (size_t i = 0; i < a.columns(); ++i) {
      gram(i, j) = PlainDot(a.column(i).data(), 1, a.column(j).data(), a.rows());
    }
  }
  return gram;
}

std::vector<double> Entries(const Matrix& a) {
  return {a.data(), a.data() + a.rows() * a.columns()};
}

template <typename T>
void ExpectKernelsMatchPlainLoops(size_t height, size_t columns, double tolerance) {
  const std::vector<T> values = Normals<T>(height * columns, 1);
  const std::vector<T> weights = Normals<T>(std::max(height, columns), 2);
  const Tile<T> tile{values.data(), height, columns};
  std::vector<T> out(weights.size());
  Multiply(tile, weights.data(), out.data());
  for (size_t i = 0; i < height; ++i) {
    ASSERT_NEAR(out[i], PlainDot(&values[i], height, weights.data(), columns), tolerance);
  }
  MultiplyTransposed(tile, weights.data(), out.data(), values.data());
  std::vector<double> gram(columns * columns, 1);
  AddGram(tile, gram.data());
  for (size_t j = 0; j < columns; ++j) {
    const T* column = &values[j * height];
    ASSERT_NEAR(out[j], PlainDot(column, 1, weights.data(), height), tolerance);
    for (size_t i = 0; i < columns; ++i) {
      const double added = i <= j ? PlainDot(column, 1, &values[i * height], height) : 0;
      ASSERT_NEAR(gram[j * columns + i], 1 + added, tolerance);
    }
  }
}

TEST(TileKernels, MatchPlainLoopsOnEverySimdTarget) {
  OnEverySimdTarget([&] {
    for (const size_t columns : {1, 2, 3, 4, 5, 13, 96, 101}) {
      SCOPED_TRACE(testing::Message() << columns << " columns");
      const size_t height = kTileHeightStep * (1 + columns % 3);
      ExpectKernelsMatchPlainLoops<float>(height, columns, 2e-4);
      ExpectKernelsMatchPlainLoops<double>(height, columns, 1e-12);
    }
  });
}

TEST(Decompositions, FactorsReproduceTheGramMatrix) {
  for (const size_t rows : {3, 70, 200}) {
    const Matrix a(rows, 60, Normals<double>(rows * 60, rows));
    const Matrix gram = PlainGram(a);
    const Matrix r = QrFactor(a);
    EXPECT_EQ(r.rows(), std::min(rows, a.columns()));
    EXPECT_THAT(Entries(PlainGram(r)), Pointwise(DoubleNear(1e-11), Entries(gram)));
    EXPECT_THAT(Entries(PlainGram(DampedCholeskyFactor(gram))),
                Pointwise(DoubleNear(1e-8), Entries(gram)));
    EXPECT_EQ(CholeskyFactor(gram, 1e9).has_value(), rows > a.columns());
  }
}

TEST(Decompositions, ConditionLimitIgnoresTheScaleOfColumns) {
  EXPECT_TRUE(CholeskyFactor(Matrix(2, 2, {1e20, 0, 0.5, 1e-20}), 10));
  EXPECT_FALSE(CholeskyFactor(Matrix(2, 2, {1, 0, 0.99, 1}), 10));
  EXPECT_FALSE(CholeskyFactor(Matrix(2, 2, {1, 0, 2, 1})));
}

TEST(Decompositions, SolvesAPositiveDefiniteSystem) {
  const std::optional<Matrix> r = CholeskyFactor(Matrix(3, 3, {4, 2, 0, 2, 5, 1, 0, 1, 3}));
  ASSERT_TRUE(r);
  std::vector<double> b = {0, -5, 7};
  SolveFactored(*r, b);
  EXPECT_THAT(b, Pointwise(DoubleNear(1e-14), {1.0, -2.0, 3.0}));
}

TEST(Decompositions, DropsLaterDependentColumnsAndRotatesTheRightHandSide) {
  Matrix a(20, 6, Normals<double>(120, 1));
  for (size_t i = 0; i < a.rows(); ++i) {
    a(i, 1) = 0;
    a(i, 3) = 3 * a(i, 0) - a(i, 2);
    a(i, 5) = a(i, 0) + 2 * a(i, 2) + 3 * a(i, 4);
  }
  Matrix r = QrFactor(a);
  EXPECT_THAT(KeepIndependentColumns(r, std::vector(5, 1e-13)), ElementsAre(0, 2, 4));
  SolveUpper(r, r.column(5).first(3));
  const std::vector<double> solution(r.column(5).begin(), r.column(5).end());
  EXPECT_THAT(solution, Pointwise(DoubleNear(1e-13), {1.0, 2.0, 3.0, 0.0, 0.0, 0.0}));
}

TEST(Distributions, PValuesMatchClosedForms) {
  EXPECT_NEAR(TwoSidedPValue(-1.959963984540054, std::nullopt), 0.05, 1e-15);
  EXPECT_NEAR(TwoSidedPValue(1.959963984540054, 1e8), 0.05, 1e-7);
  for (const double t : {0.0, 0.3, 2.0, 50.0, 1e200}) {
    EXPECT_NEAR(TwoSidedPValue(t, 1), 1 - 2 * std::atan(t) / std::numbers::pi, 1e-14);
    EXPECT_NEAR(TwoSidedPValue(-t, 2), 1 - t / std::hypot(t, std::numbers::sqrt2), 1e-14);
  }
}

TEST(Softmax, SurvivesHugeScores) {
  std::vector<double> scores = {1000, 1000 + std::log(3), -1e308};
  Softmax(scores);
  EXPECT_THAT(scores, Pointwise(DoubleNear(1e-12), {0.25, 0.75, 0.0}));
}

TEST(OrderedSum, CountsEachItemOnceAndRoundsAlikeAtAnyThreadCount) {
  const std::vector<double> values = Normals<double>(10'001, 1);
  const auto sum_with = [&](int threads) {
    SetThreadCount(threads);
    return OrderedSum(values.size(), 2, [&](size_t begin, size_t end, std::span<double> sums) {
      for (size_t i = begin; i < end; ++i) {
        sums[0] += static_cast<double>(i);
        sums[1] += values[i];
      }
    });
  };
  const std::vector<double> alone = sum_with(1);
  EXPECT_EQ(alone[0], 50'005'000);
  EXPECT_EQ(sum_with(0), alone);
}

// sum_i i^2 log cosh(x_i - i), for i from 1. Far from the minimum it is flat, so that plain Newton
// steps diverge.
class LogCosh : public ConvexObjective {
 public:
  explicit LogCosh(bool knows_curvature) : knows_curvature_(knows_curvature) {}

  double Evaluate(std::span<const double> x, std::span<double> gradient) override {
    double value = 0;
    for (size_t k = 0; k < x.size(); ++k) {
      const auto i = static_cast<double>(k + 1);
      value += i * i * std::log(std::cosh(x[k] - i));
      gradient[k] = i * i * std::tanh(x[k] - i);
    }
    return value;
  }

  Curvature EstimateCurvature(std::span<const double> x) override {
    diagonal_.assign(x.size(), 1);
    for (size_t k = 0; k < x.size() && knows_curvature_; ++k) {
      const auto i = static_cast<double>(k + 1);
      diagonal_[k] = std::pow(i / std::cosh(x[k] - i), 2) + 1e-3;
    }
    return {knows_curvature_, 1};
  }

  void Precondition(std::span<double> v) const override {
    for (size_t k = 0; k < v.size(); ++k) v[k] /= diagonal_[k];
  }

 private:
  bool knows_curvature_;
  std::vector<double> diagonal_;
};

TEST(Lbfgs, FindsTheMinimumWithOrWithoutCurvature) {
  for (const bool knows_curvature : {false, true}) {
    LogCosh objective(knows_curvature);
    std::vector<double> x(5);
    EXPECT_EQ(MinimizeLbfgs(objective, x, {.tolerance = 1e-6}).outcome,
              LbfgsResult::Outcome::kConverged);
    EXPECT_THAT(x, Pointwise(DoubleNear(1e-6), {1.0, 2.0, 3.0, 4.0, 5.0}));
  }
}

TEST(Lbfgs, KeepsItsProgressWhenOutOfIterations) {
  LogCosh objective(false);
  std::vector<double> x(5);
  std::vector<double> gradient(5);
  const double start = objective.Evaluate(x, gradient);
  const LbfgsResult result = MinimizeLbfgs(objective, x, {.max_iterations = 2});
  EXPECT_EQ(result.outcome, LbfgsResult::Outcome::kIterationLimit);
  EXPECT_EQ(result.iterations, 2);
  EXPECT_EQ(result.value, objective.Evaluate(x, gradient));
  EXPECT_LT(result.value, start);
}

}  // namespace
}  // namespace fitd
