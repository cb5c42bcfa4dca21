#include "engine/learners/kernel/calibration.h"
#include "engine/learners/kernel/kernel_solver.h"
#include "engine/learners/kernel/linear_solver.h"
#include "engine/learners/kernel/scorer.h"
#include "tests/support/kernels.h"
#include "tests/support/simd_targets.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using enum Kernel::Kind;
using enum Task;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

std::vector<DualVariable> Start(const Problem& problem, double c) {
  std::vector<DualVariable> variables;
  for (size_t row = 0; row < problem.rows(); ++row) {
    const double bound = c * problem.weights[row];
    variables.push_back(problem.task == kRegression
                            ? DualVariable{-bound, bound, problem.targets[row]}
                        : problem.classes[row] == 1 ? DualVariable{0, bound, 1}
                                                    : DualVariable{-bound, 0, -1});
  }
  return variables;
}

// The Karush-Kuhn-Tucker conditions: a row outside its margin has no coefficient, and one that
// errs has the largest.
void ExpectOptimal(std::span<const DualVariable> start, std::span<const DualVariable> solved,
                   const DualOptions& options, const std::function<double(size_t)>& score) {
  double sum = 0;
  for (size_t i = 0; i < solved.size(); ++i) {
    const double value = solved[i].value;
    const double miss = start[i].residual - score(i);
    const double slack = 1.5 * options.tolerance;
    ASSERT_TRUE(value >= start[i].low && value <= start[i].high);
    ASSERT_TRUE(miss < options.epsilon + slack || value == start[i].high) << i;
    ASSERT_TRUE(miss > -options.epsilon - slack || value == start[i].low) << i;
    ASSERT_TRUE(miss > options.epsilon - slack || value <= 0) << i;
    ASSERT_TRUE(miss < slack - options.epsilon || value >= 0) << i;
    sum += value;
  }
  EXPECT_NEAR(sum, 0, options.tolerance * (start[0].high - start[0].low));
}

void ExpectKernelSolverOptimal(Problem problem, const Kernel& kernel, double c,
                               DualOptions options) {
  AddRandomWeights(problem);
  options.epsilon = problem.task == kRegression ? 0.7 : 0;
  options.max_steps = 10'000'000;
  const std::vector<DualVariable> start = Start(problem, c);
  std::vector<DualVariable> solved = start;
  const DualResult result = SolveKernelDual(Points::Read(problem).value(), kernel, solved, options);
  EXPECT_TRUE(result.converged);
  ExpectOptimal(start, solved, options, [&](size_t i) {
    double score = result.intercept;
    for (size_t j = 0; j < solved.size(); ++j) {
      if (solved[j].value != 0)
        score += solved[j].value * PlainKernel(kernel, problem, i, problem, j);
    }
    return score;
  });
}

TEST(KernelSolver, ReachesTheOptimum) {
  ExpectKernelSolverOptimal(Cloud(1500, 3, 0, 1, kClassification, 2), kKernels[2], 3, {});
  ExpectKernelSolverOptimal(Cloud(700, 2, 3, 1), kKernels[2], 1, {.cache_bytes = 200'000});
  ExpectKernelSolverOptimal(Cloud(700, 3, 0, 1), kKernels[1], 1,
                            {.tolerance = 1e-8, .shrinking = false});
  OnEverySimdTarget([&] {
    ExpectKernelSolverOptimal(Cloud(130, 3, 0, 1, kClassification, 2), kKernels[2], 1, {});
  });
}

TEST(LinearSolver, ReachesTheOptimumWithAFreeIntercept) {
  for (const Task task : {kClassification, kRegression}) {
    for (const auto& [c, unused] : {std::pair{1e-6, 0}, {1000, 0}, {1e-6, 1000}, {5, 1000}}) {
      SCOPED_TRACE(testing::Message() << c << ", " << unused);
      Problem problem = Cloud(2000, 3, 10, 1, task, task == kRegression ? 1 : 3);
      for (double& target : problem.targets) target += 1000;
      AddRandomWeights(problem);
      const DualOptions options{.epsilon = task == kRegression ? 0.2 : 0, .max_steps = 200'000'000};
      const std::vector<DualVariable> start = Start(problem, c);
      std::vector<DualVariable> solved = start;
      std::vector<RowIndex> rows(problem.rows());
      std::iota(rows.begin(), rows.end(), 0);
      const size_t features = problem.columns.size();
      std::vector<double> slopes(features + unused);  // Words that no row has.
      const DualResult result =
          SolveLinearDual(Points::Read(problem).value(), rows, solved, options, slopes);
      EXPECT_TRUE(result.converged);
      for (size_t j = 0; j < features; ++j) {
        double sum = 0;
        for (const RowIndex row : rows) sum += solved[row].value * problem.columns[j][row];
        EXPECT_NEAR(slopes[j], sum, 1e-8 * (1 + c));
      }
      ExpectOptimal(start, solved, options, [&](size_t i) {
        double score = result.intercept;
        for (size_t j = 0; j < features; ++j) score += slopes[j] * problem.columns[j][i];
        return score;
      });
    }
  }
}

TEST(Svm, LinearConvergesOnUselessAndOnUnscaledFeatures) {
  for (const auto& [rows, scale] : {std::pair{1600, 0.0}, {1600, 1e-30}, {100, 1e5}}) {
    Problem train = Cloud(rows, 3, 0, 1, kClassification, 3);
    for (auto& column : train.columns) {
      for (double& value : column) value = 1 + scale * value;
    }
    EXPECT_EQ(FitLearner("svm", train, {{"kernel", "linear"}})->report.stop_reason,
              StopReason::kConverged)
        << scale;
  }
}

TEST(Svm, TheCacheDoesNotChangeTheModel) {
  const Problem train = Cloud(1500, 2, 4, 1, kClassification, 2);
  const auto predictions = [&](double megabytes) {
    return Predictions("svm", train, train, {{"C", 20.0}, {"cache_size", megabytes}});
  };
  EXPECT_EQ(predictions(0), predictions(0.3));
  EXPECT_EQ(predictions(0), predictions(200));
}

TEST(Svm, ReportsTheWidestMarginInTheColumnsOwnUnits) {
  Problem train;
  train.task = kClassification;
  train.outputs = 2;
  train.classes = {0, 0, 1, 1};
  train.Add({.name = "x", .center = 100, .scale = 10}, {0, 1, 3, 7});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("svm", train, {{"kernel", "linear"}}));
  // The margin runs from 110 to 130.
  EXPECT_NEAR(fit.report.coefficients.at(0).estimate, -12, 1e-9);
  EXPECT_NEAR(fit.report.coefficients.at(1).estimate, 0.1, 1e-9);
  EXPECT_THAT(fit.report.statistics, testing::Contains(testing::Pair("support_vectors", 2)));
  EXPECT_THAT(fit.report.learned.at(0).columns.at(0).strings, ElementsAre("2", "3"));
  EXPECT_FALSE(fit.model->gives_probabilities());
}

TEST(Svm, ManyClassesVoteInPairs) {
  const Problem train = Cloud(400, 4, 0, 1, kClassification, 4);
  const Problem asked = Cloud(300, 4, 0, 2, kClassification, 4);
  const ParamMap params = ParamsOf(kKernels[2], {{"tol", 1e-9}});
  std::vector<int> votes(4 * asked.rows());
  for (int32_t b = 0; b < 4; ++b) {
    for (int32_t a = 0; a < b; ++a) {
      Problem pair = train;
      for (size_t row = 0; row < train.rows(); ++row) {
        pair.weights.push_back(train.classes[row] == a || train.classes[row] == b ? 1 : 1e-12);
        pair.classes[row] = train.classes[row] == b ? b : a;
      }
      const std::vector<double> fractions = Predictions("svm", pair, asked, params);
      for (size_t i = 0; i < votes.size(); i += 4)
        ++votes[i + (fractions[i + b] > fractions[i + a] ? b : a)];
    }
  }
  const std::vector<double> predictions = Predictions("svm", train, asked, params);
  for (size_t i = 0; i < votes.size(); i += 4) {
    ASSERT_EQ(std::max_element(&predictions[i], &predictions[i] + 4) - &predictions[i],
              std::max_element(&votes[i], &votes[i] + 4) - &votes[i]);
  }
}

TEST(Svm, ProbabilitiesAreCalibratedAndSurviveSaving) {
  const Problem asked = Cloud(4000, 3, 0, 2, kClassification, 3);
  for (const Kernel& kernel : {kKernels[0], kKernels[2]}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("svm", Cloud(5000, 3, 0, 1, kClassification, 3),
                                         ParamsOf(kernel, {{"probability", true}, {"C", 0.1}})));
    const ArchiveWriter out;
    fit.model->Save(out);
    const std::string bytes = out.Bytes();
    FITD_ASSERT_OK_AND_ASSIGN(const auto model,
                              LoadModel("svm", ArchiveReader::Open(bytes).value(), asked.shape()));
    EXPECT_TRUE(model->gives_probabilities());
    const std::vector<double> predictions = PredictAll(*model, asked);
    double excess = 0;
    for (size_t row = 0; row < asked.rows(); ++row) {
      const double* best = std::max_element(&predictions[3 * row], &predictions[3 * row] + 3);
      excess += *best - (best == &predictions[3 * row + asked.classes[row]] ? 1 : 0);
    }
    // Coupling is a little overconfident here: by 0.02 to 0.04 in scikit-learn too.
    EXPECT_NEAR(excess / 4000, 0, 0.05);
  }
}

TEST(Calibration, RecoversASigmoidAndConsistentPairs) {
  Random random(1);
  std::vector<HeldOutScore> rows;
  for (int i = 0; i < 20'000; ++i) {
    const double score = 2 * random.Normal();
    rows.push_back({score, random.Uniform() < 1 / (1 + std::exp(0.4 - 1.5 * score)), 1});
  }
  EXPECT_NEAR(FitSigmoid(rows).slope, 1.5, 0.06);
  EXPECT_NEAR(FitSigmoid(rows).intercept, -0.4, 0.06);
  std::vector<double> probabilities(3);
  CouplePairs(std::vector{0.3 / 0.8, 0.2 / 0.7, 0.2 / 0.5}, probabilities);
  EXPECT_THAT(probabilities, Pointwise(DoubleNear(1e-9), {0.5, 0.3, 0.2}));
}

TEST(Svm, ScalesGammaByTheVarianceOfAllValues) {
  Problem train;
  train.targets = {0, 1};
  train.Add({"x"}, {-1, 1});
  train.Add({.name = "w", .kind = FeatureKind::kCount, .sparse = true}, {0, 4});
  train.Compress();
  EXPECT_DOUBLE_EQ(std::get<double>(FitLearner("svm", train)->report.chosen["gamma"]), 1 / 7.0);
}

TEST(Svm, KeepsToItsLimits) {
  const Problem classes = Cloud(600, 3, 0, 1, kClassification, 2);
  FITD_ASSERT_OK_AND_ASSIGN(FitResult fit, FitLearner("svm", classes, {{"max_iter", 5.0}}));
  EXPECT_EQ(fit.report.iterations, 5);
  EXPECT_EQ(fit.report.warnings.at(0).reason, "NOT_CONVERGED");
  FITD_ASSERT_OK_AND_ASSIGN(fit, FitLearner("svm", classes, {{"max_samples", 20.0}, {"C", 0.01}}));
  EXPECT_THAT(fit.report.statistics.at(0).second, DoubleNear(19, 2));
}

}  // namespace
}  // namespace fitd
