// The promises that every learner without labels keeps, and each one against a plain reference.
#include <cmath>
#include <numbers>
#include <set>

#include "engine/base/parallel.h"
#include "engine/learners/blocks.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::Contains;
using testing::DoubleNear;
using testing::Pointwise;
using Numbers = std::vector<double>;

// Row i lies around corner i % 3, which is `apart` along that feature.
Problem Clouds(Task task, size_t rows, size_t features, double apart = 8, uint64_t seed = 1) {
  Random random(seed);
  Problem problem;
  problem.task = task;
  problem.outputs = 0;
  for (size_t j = 0; j < features; ++j) {
    Numbers values(rows);
    for (size_t row = 0; row < rows; ++row)
      values[row] = random.Normal() + (row % 3 == j ? apart : 0);
    problem.Add({fmt::format("x{}", j)}, std::move(values));
  }
  return problem;
}

// The same numbers, made positive or 0, and sparse from the second feature on if asked.
Problem AsCounts(Problem problem, bool sparse) {
  for (size_t j = 0; j < problem.columns.size(); ++j) {
    for (double& value : problem.columns[j]) value = std::max(std::round(value), 0.0);
    problem.infos[j].sparse = sparse && j > 0;
  }
  problem.Compress();
  return problem;
}

Numbers Answers(const Model& model, const Problem& problem) {
  return PredictInBlocks(model, problem, model.OutputColumns().size());
}

std::string Bytes(const Model& model) {
  const ArchiveWriter out;
  model.Save(out);
  return out.Bytes();
}

std::vector<std::string> Reasons(const FitReport& report) {
  std::vector<std::string> reasons;
  for (const Warning& warning : report.warnings) reasons.push_back(warning.reason);
  return reasons;
}

std::vector<std::string> UnlabelledLearners() {
  std::vector<std::string> names;
  for (const LearnerSpec& spec : AllLearners()) {
    if (IsUnlabelled(spec.traits.tasks[0])) names.push_back(spec.name);
  }
  return names;
}

class WithoutLabels : public testing::TestWithParam<std::string> {
 protected:
  static Problem Sample(size_t rows) {
    return Clouds(FindLearner(GetParam()).value()->traits.tasks[0], rows, 4);
  }

  static absl::StatusOr<std::unique_ptr<const Model>> Load(const std::string& bytes,
                                                           const Problem& problem) {
    FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
    return LoadModel(GetParam(), in, problem.shape());
  }
};

TEST_P(WithoutLabels, TheModelIsTheSameAtAnyThreadCountReloadedAndRowByRow) {
  std::set<std::string> models;
  for (const int threads : {1, 5, 0}) {
    SetThreadCount(threads);
    models.insert(Bytes(*FitLearner(GetParam(), Sample(40'000)).value().model));
  }
  ASSERT_EQ(models.size(), 1U);
  Problem unseen = Sample(300);
  FITD_ASSERT_OK_AND_ASSIGN(const auto model, Load(*models.begin(), unseen));
  EXPECT_TRUE(Bytes(*model) == *models.begin());
  unseen.outputs = model->OutputColumns().size();
  EXPECT_THAT(PredictAll(*model, unseen, 1), Pointwise(DoubleNear(1e-9), Answers(*model, unseen)));
}

TEST_P(WithoutLabels, ADamagedModelIsRefusedOrStillPredicts) {
  const Problem problem = Sample(20);
  const std::string intact = Bytes(*FitLearner(GetParam(), problem).value().model);
  Random random(3);
  int refusals = 0;
  for (int trial = 0; trial < 400; ++trial) {
    std::string bytes = intact;
    bytes[random.Below(bytes.size())] = static_cast<char>(random.Next());
    const auto model = Load(bytes, problem);
    if (model.ok()) Answers(**model, problem);
    refusals += model.ok() ? 0 : 1;
  }
  EXPECT_GT(refusals, 0);
}

TEST_P(WithoutLabels, CopesWithDegenerateRows) {
  std::vector<Problem> problems = {Sample(1),  Sample(2),  Sample(3),
                                   Sample(50), Sample(50), Clouds(Sample(1).task, 8, 100)};
  for (Numbers& column : problems[3].columns) column.assign(50, 7);
  problems[4].Add({"copy"}, problems[4].columns[0]);
  for (const double scale : {1e-300, 1e-30, 1e30, 1e300}) {
    problems.push_back(Sample(50));
    for (double& value : problems.back().columns[0]) value *= scale;
    problems.push_back(Sample(50));
    problems.back().columns[0][9] = scale;
  }
  for (const Problem& problem : problems) {
    SCOPED_TRACE(&problem - problems.data());
    const absl::StatusOr<FitResult> fit = FitLearner(GetParam(), problem);
    if (Refused(fit, reason::kUnsuitableData)) continue;
    FITD_ASSERT_OK(fit);
    for (const double answer : Answers(*fit->model, problem)) ASSERT_TRUE(std::isfinite(answer));
    FITD_ASSERT_OK(Load(Bytes(*fit->model), problem));
  }
}

INSTANTIATE_TEST_SUITE_P(Every, WithoutLabels, testing::ValuesIn(UnlabelledLearners()),
                         [](const auto& test) { return test.param; });

TEST(KMeans, EachCenterIsTheMeanOrMedianOfTheRowsNearestToIt) {
  const Problem problem = Clouds(Task::kClustering, 1001, 5, 2);
  for (const bool manhattan : {false, true}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("kmeans", problem,
                                         {{"n_clusters", 7.0},
                                          {"tol", 0.0},
                                          {"metric", manhattan ? "manhattan" : "euclidean"}}));
    const Numbers answers = Answers(*fit.model, problem);
    double inertia = 0;
    for (size_t row = 0; row < problem.rows(); ++row)
      inertia += std::pow(answers[2 * row + 1], manhattan ? 1 : 2);
    EXPECT_NEAR(fit.report.statistics[0].second, inertia, 1e-6);
    for (size_t k = 0; k < 7; ++k) {
      Numbers own;
      for (size_t row = 0; row < problem.rows(); ++row) {
        if (answers[2 * row] == static_cast<double>(k)) own.push_back(problem.columns[2][row]);
      }
      std::ranges::sort(own);
      EXPECT_EQ(fit.report.learned[0].columns[1].numbers[k], own.size());
      EXPECT_NEAR(fit.report.learned[1].columns[k + 1].numbers[2],
                  manhattan ? own[(own.size() - 1) / 2]
                            : std::reduce(own.begin(), own.end()) / static_cast<double>(own.size()),
                  1e-6);
    }
  }
}

TEST(KMeans, SparseAndStreamedRowsGiveTheSameClusters) {
  const Problem dense = AsCounts(Clouds(Task::kClustering, 700, 6), false);
  const Problem sparse = AsCounts(dense, true);
  const auto learner =
      CreateLearner("kmeans", {{"n_clusters", 3.0}, {"n_init", 1.0}}).value().learner;
  const FitResult plain = learner->Fit(dense.data(), {}).value();
  EXPECT_TRUE(Bytes(*learner->Fit(dense.data(), {.memory_bytes = 1}).value().model) ==
              Bytes(*plain.model));
  EXPECT_THAT(Answers(*learner->Fit(sparse.data(), {}).value().model, sparse),
              Pointwise(DoubleNear(1e-5), Answers(*plain.model, dense)));
}

TEST(KMeans, FindsAFewFarRowsAndTheFineClustersBesideThem) {
  Problem problem = Clouds(Task::kClustering, 60'000, 3, 30);
  problem.columns[0][777] = problem.columns[0][31'000] = 1e6;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kmeans", problem, {{"n_clusters", 4.0}, {"tol", 0.0}}));
  EXPECT_NEAR(fit.report.statistics[0].second / 60'000, 3, 0.1);
}

TEST(KMeans, MakesNoMoreClustersThanThereAreDistinctRows) {
  Problem problem;
  problem.Add({"x"}, {1, 1, 5, 5, 5, 9});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kmeans", problem, {{"n_clusters", 5.0}}));
  EXPECT_THAT(Reasons(fit.report), testing::ElementsAre("FEWER_CLUSTERS"));
  EXPECT_THAT(Answers(*fit.model, problem),
              Pointwise(DoubleNear(1e-6), Numbers{1, 0, 1, 0, 0, 0, 0, 0, 0, 0, 2, 0}));
}

TEST(Pca, OfFourPointsByHand) {
  // They lie at 3 sqrt(2) along (1, 1) and at sqrt(2) along (1, -1), about (10, 0).
  Problem problem;
  problem.Add({"x"}, {13, 7, 11, 9});
  problem.Add({"y"}, {3, -3, -1, 1});
  problem.Add({"sum"}, {0, 0, 0, 0});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("pca", problem, {{"n_components", 3.0}}));
  const double root = std::numbers::sqrt2;
  EXPECT_THAT(Answers(*fit.model, problem),
              Pointwise(DoubleNear(1e-12), Numbers{3 * root, 0, -3 * root, 0, 0, root, 0, -root}));
  EXPECT_THAT(fit.report.explained_variance, Pointwise(DoubleNear(1e-12), Numbers{0.9, 0.1}));
  EXPECT_THAT(Reasons(fit.report), Contains("FEWER_COMPONENTS"));
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult first,
                            FitLearner("pca", problem, {{"n_components", 0.85}}));
  EXPECT_THAT(PredictInBlocks(*first.model, problem, Detail::kReconstruction),
              Pointwise(DoubleNear(1e-12), Numbers{13, 3, 0, 7, -3, 0, 10, 0, 0, 10, 0, 0}));
  EXPECT_THAT(PredictInBlocks(*first.model, problem, Detail::kLosses),
              Pointwise(DoubleNear(1e-12), Numbers{0, 18, 0, 18, 2, 2, 2, 2}));
}

TEST(Pca, EverySolverAgreesOnDenseAndSparseRows) {
  const Problem dense = AsCounts(Clouds(Task::kProjection, 700, 40), false);
  const Numbers exact =
      Answers(*FitLearner("pca", dense, {{"n_components", 2.0}}).value().model, dense);
  for (const Problem& problem : {dense, AsCounts(dense, true)}) {
    for (const char* solver : {"full", "randomized"}) {
      FITD_ASSERT_OK_AND_ASSIGN(
          const FitResult fit,
          FitLearner("pca", problem, {{"n_components", 2.0}, {"svd_solver", solver}}));
      EXPECT_THAT(Answers(*fit.model, problem), Pointwise(DoubleNear(1e-3), exact)) << solver;
    }
  }
}

TEST(KernelDensity, IsTheMeanOfBumpsInTheColumnsUnits) {
  Problem problem = Clouds(Task::kDensity, 1500, 2);
  problem.infos[1].scale = 4;
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("kernel_density", problem, {{"bandwidth", 0.5}}));
  double sum = 0;
  for (size_t row = 0; row < 1500; ++row) {
    sum += std::exp(-2 * std::pow(std::hypot(problem.columns[0][row] - problem.columns[0][5],
                                             problem.columns[1][row] - problem.columns[1][5]),
                                  2));
  }
  EXPECT_NEAR(Answers(*fit.model, problem)[5],
              std::log(sum / 1500 / (2 * std::numbers::pi * 0.25) / 4), 1e-10);
  // Each cloud has 500 standard normal rows, for which 500^(-1/6) is about the best.
  EXPECT_NEAR(
      std::get<double>(FitLearner("kernel_density", problem).value().report.chosen.at("bandwidth")),
      0.355, 0.1);
}

TEST(GaussianMixture, RecoversTheDensityThatMadeTheRows) {
  const Problem problem = Clouds(Task::kDensity, 6000, 3);
  for (const char* type : {"full", "tied", "diag", "spherical"}) {
    FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                              FitLearner("gaussian_mixture", problem,
                                         {{"n_components", 3.0}, {"covariance_type", type}}));
    const Numbers answers = Answers(*fit.model, problem);
    double error = 0;
    for (size_t row = 0; row < 6000; ++row) {
      double square = 0;
      for (size_t j = 0; j < 3; ++j)
        square += std::pow(problem.columns[j][row] - (row % 3 == j ? 8 : 0), 2);
      error += std::abs(answers[2 * row + 1] -
                        (-square / 2 - 1.5 * std::log(2 * std::numbers::pi) - std::log(3))) /
               6000;
      ASSERT_EQ(answers[2 * row], answers[2 * (row % 3)]);
    }
    EXPECT_LT(error, 0.07) << type;
    EXPECT_THAT(Reasons(fit.report), testing::IsEmpty());
  }
}

TEST(GaussianMixture, NeverLosesLikelihoodAndReportsACollapse) {
  Problem problem = Clouds(Task::kDensity, 300, 2, 2);
  for (Numbers& column : problem.columns) std::fill_n(column.begin(), 20, 40);
  FITD_ASSERT_OK_AND_ASSIGN(
      const FitResult fit,
      FitLearner("gaussian_mixture", problem, {{"n_components", 4.0}, {"tol", 1e-4}}));
  EXPECT_GT(fit.report.training_losses.size(), 3U);
  EXPECT_TRUE(std::ranges::is_sorted(fit.report.training_losses, std::greater()));
  EXPECT_THAT(Reasons(fit.report), Contains("COMPONENT_COLLAPSED"));
}

TEST(IsolationForest, ScoresByTheExpectedDepth) {
  // The first split always sets the odd row apart, and leaves three that no split can part.
  Problem problem;
  problem.Add({"x"}, {0, 0, 0, 1});
  const auto depth = [](double n) {
    return 2 * (std::log(n - 1) + std::numbers::egamma) - 2 * (n - 1) / n;
  };
  const Numbers answers = Answers(*FitLearner("isolation_forest", problem).value().model, problem);
  EXPECT_NEAR(answers[1], std::exp2(-(1 + depth(3)) / depth(4)), 1e-12);
  EXPECT_NEAR(answers[7], std::exp2(-1 / depth(4)), 1e-12);
  EXPECT_EQ(std::pair(answers[0], answers[6]), std::pair(0.0, 1.0));

  const Problem clouds = Clouds(Task::kOutliers, 1000, 3);
  EXPECT_EQ(
      std::ranges::count(
          Answers(*FitLearner("isolation_forest", clouds, {{"contamination", 0.03}}).value().model,
                  clouds),
          1),
      30);
}

}  // namespace
}  // namespace fitd
