#include "engine/math/decompositions.h"
#include "tests/support/kernels.h"
#include "tests/support/simd_targets.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

using enum Task;

std::vector<double> PlainRidge(const Kernel& kernel, const Problem& train, const Problem& asked,
                               double alpha) {
  const size_t rows = train.rows();
  Matrix gram(rows, rows);
  for (size_t j = 0; j < rows; ++j) {
    for (size_t i = 0; i <= j; ++i) gram(i, j) = PlainKernel(kernel, train, i, train, j);
    gram(j, j) += alpha / train.weights[j];
  }
  const Matrix factor = CholeskyFactor(gram).value();
  Matrix c(rows, train.outputs, train.targets);
  std::vector<double> means;
  for (size_t k = 0; k < train.outputs; ++k) {
    const std::span<double> target = c.column(k);
    means.push_back(std::inner_product(target.begin(), target.end(), train.weights.begin(), 0.0) /
                    std::reduce(train.weights.begin(), train.weights.end()));
    for (double& value : target) value -= means[k];
    SolveFactored(factor, target);
  }
  std::vector<double> predictions(asked.rows() * train.outputs);
  for (size_t i = 0; i < predictions.size(); ++i) {
    predictions[i] = means[i % train.outputs];
    for (size_t j = 0; j < rows; ++j) {
      predictions[i] +=
          c(j, i % train.outputs) * PlainKernel(kernel, asked, i / train.outputs, train, j);
    }
  }
  return predictions;
}

TEST(KernelRidge, IsTheClosedFormOnEveryInstructionSet) {
  for (const size_t words : {0, 3}) {
    Problem train = Cloud(410, 3, words, 1, kRegression, 2);
    const Problem asked = Cloud(7, 3, words, 2, kRegression, 2);
    AddRandomWeights(train);
    for (const Kernel& kernel : kKernels) {
      const std::vector<double> expected = PlainRidge(kernel, train, asked, 0.4);
      OnEverySimdTarget([&] {
        EXPECT_THAT(Predictions("kernel_ridge", train, asked, ParamsOf(kernel, {{"alpha", 0.4}})),
                    Pointwise(DoubleNear(1e-9), expected));
      });
    }
  }
}

TEST(KernelRidge, LandmarksThatSpanTheKernelLoseNothing) {
  Problem train = Cloud(300, 2, 0, 1);
  const Problem asked = Cloud(7, 2, 0, 2);
  AddRandomWeights(train);
  // A cubic in two features has ten terms.
  EXPECT_THAT(
      Predictions("kernel_ridge", train, asked, ParamsOf(kKernels[1], {{"n_components", 40.0}})),
      Pointwise(DoubleNear(1e-5), PlainRidge(kKernels[1], train, asked, 1)));
}

TEST(KernelRidge, WarnsOfASingularKernel) {
  Problem train = Cloud(50, 2, 0, 1);
  const ParamMap unpenalized = {{"kernel", "linear"}, {"alpha", 0.0}};
  const std::vector<double> least_squares = Predictions("kernel_ridge", train, train, unpenalized);
  train.Add({"copy"}, train.columns[0]);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("kernel_ridge", train, unpenalized));
  EXPECT_EQ(fit.report.warnings.at(0).reason, "SINGULAR_KERNEL");
  EXPECT_THAT(PredictAll(*fit.model, train), Pointwise(DoubleNear(1e-8), least_squares));
}

}  // namespace
}  // namespace fitd
