// The learners that model each class's distribution, against Bayes' rule worked by hand.
#include "tests/support/linear_problems.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;

Problem WithClasses(std::vector<int32_t> classes) {
  Problem problem;
  problem.task = Task::kClassification;
  problem.outputs = *std::ranges::max_element(classes) + 1;
  problem.classes = std::move(classes);
  return problem;
}

double ChanceOfSecond(const Model& model, Problem like, const std::vector<double>& row) {
  for (size_t j = 0; j < row.size(); ++j) like.columns[j] = {row[j]};
  like.Compress();
  return PredictAll(model, like)[1];
}

// Up to a constant, for a covariance [[a, b], [b, c]].
double Density(double x, double y, double a, double b, double c) {
  const double determinant = a * c - b * b;
  return std::exp(-(c * x * x - 2 * b * x * y + a * y * y) / determinant / 2) /
         std::sqrt(determinant);
}

// Class 0 has the mean (1, 1) and the scatter [[2, 1], [1, 2]]; class 1 has (4, 2) and [[4, 0], [0,
// 16]].
Problem TwoClouds() {
  Problem problem = WithClasses({0, 0, 0, 1, 1, 1, 1});
  problem.Add({"x"}, {0, 1, 2, 3, 3, 5, 5});
  problem.Add({"y"}, {0, 2, 1, 0, 4, 0, 4});
  return problem;
}

TEST(Lda, IsBayesRuleWithTheCovariancePooledOverRowsLessClasses) {
  const Problem problem = TwoClouds();
  for (const double s : {0.0, 0.25}) {
    const double a = (1 - s) * 6 / 5 + s * 12 / 5;
    const double b = (1 - s) / 5;
    const double c = (1 - s) * 18 / 5 + s * 12 / 5;
    const double first = 3 * Density(2.5 - 1, 3 - 1, a, b, c);
    const double second = 4 * Density(2.5 - 4, 3 - 2, a, b, c);
    EXPECT_NEAR(
        ChanceOfSecond(*FitLearner("lda", problem, {{"shrinkage", s}})->model, problem, {2.5, 3}),
        second / (first + second), 1e-13);
  }
}

TEST(Qda, IsBayesRuleWithACovarianceForEachClass) {
  const Problem problem = TwoClouds();
  for (const double r : {0.0, 0.25}) {
    const double first = 3 * Density(2.5 - 1, 3 - 1, 1, (1 - r) / 2, 1);
    const double second = 4 * Density(2.5 - 4, 3 - 2, (1 - r) * 4 / 3 + r, 0, (1 - r) * 16 / 3 + r);
    EXPECT_NEAR(
        ChanceOfSecond(*FitLearner("qda", problem, {{"reg_param", r}})->model, problem, {2.5, 3}),
        second / (first + second), 1e-13);
  }
}

// Fisher's axes make the pooled covariance the identity, and the covariance of the means diagonal.
TEST(Lda, ProjectsOntoFishersAxes) {
  constexpr size_t kRows = 200;
  const Problem problem = Synthetic(kRows, 5, 0, 3);
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit, FitLearner("lda", problem));
  ASSERT_THAT(fit.model->AuxiliaryColumns(AuxiliaryOutput::kComponents),
              ElementsAre("component_1", "component_2"));
  std::vector<double> values;
  for (const auto& column : problem.columns)
    values.insert(values.end(), column.begin(), column.end());
  std::vector<double> z(2 * kRows);
  fit.model->PredictAuxiliary(AuxiliaryOutput::kComponents, {values.data(), kRows}, z);

  double means[3][2] = {};
  for (size_t i = 0; i < z.size(); ++i) {
    const int32_t label = problem.classes[i / 2];
    means[label][i % 2] += z[i] / static_cast<double>(std::ranges::count(problem.classes, label));
  }
  double within[3] = {};
  double between[3] = {};
  for (size_t row = 0; row < kRows; ++row) {
    const double* mean = means[problem.classes[row]];
    for (const auto& [u, v] : {std::pair{0, 0}, {0, 1}, {1, 1}}) {
      within[u + v] += (z[2 * row + u] - mean[u]) * (z[2 * row + v] - mean[v]) / (kRows - 3);
      between[u + v] += mean[u] * mean[v];
    }
  }
  EXPECT_THAT(within,
              ElementsAre(DoubleNear(1, 1e-10), DoubleNear(0, 1e-10), DoubleNear(1, 1e-10)));
  EXPECT_NEAR(between[1], 0, 1e-9);
  EXPECT_GT(between[0], between[2]);
  EXPECT_NEAR(Statistic(fit, "explained_variance_1"), between[0] / (between[0] + between[2]),
              1e-10);
  EXPECT_TRUE(
      Refused(FitLearner("lda", problem, {{"n_components", 3.0}}), reason::kInvalidParameter));
}

TEST(Discriminants, ShrinkOnlyASingularCovarianceAndSaySo) {
  for (const char* learner : {"lda", "qda"}) {
    Problem problem = TwoClouds();
    const std::vector<double> plain = PredictAll(*FitLearner(learner, problem)->model, problem);
    problem.Add({"constant"}, std::vector<double>(7, 0.1));
    FITD_ASSERT_OK_AND_ASSIGN(FitResult fit, FitLearner(learner, problem));
    EXPECT_TRUE(fit.report.warnings.empty());
    EXPECT_EQ(PredictAll(*fit.model, problem), plain);

    problem.Add({"label"}, {0.1, 0.1, 0.1, 0.7, 0.7, 0.7, 0.7});
    FITD_ASSERT_OK_AND_ASSIGN(fit, FitLearner(learner, problem));
    EXPECT_THAT(fit.report.warnings, ElementsAre(IsWarning("SINGULAR_COVARIANCE", "shrunk")));
    EXPECT_GT(ChanceOfSecond(*fit.model, problem, {1, 1, 0.1, 0.7}), 0.99);
  }
}

// Example 13.1 of Manning, Raghavan and Schütze, Introduction to Information Retrieval, and its
// Bernoulli twin 13.2. The words are Chinese, Beijing, Shanghai, Macao, Tokyo and Japan.
TEST(NaiveBayes, MatchesThePublishedTextExamples) {
  const std::vector<std::vector<double>> counts = {{2, 2, 1, 1}, {1, 0, 0, 0}, {0, 1, 0, 0},
                                                   {0, 0, 1, 0}, {0, 0, 0, 1}, {0, 0, 0, 1}};
  for (const bool sparse : {false, true}) {
    Problem problem = WithClasses({1, 1, 1, 0});
    for (const auto& word : counts)
      problem.Add({.kind = FeatureKind::kCount, .sparse = sparse}, word);
    for (FeatureInfo& info : problem.infos) info.column = 0;
    problem.Compress();
    double yes = 3.0 / 4 * std::pow(3.0 / 7, 3) / 14 / 14;
    double no = 1.0 / 4 * std::pow(2.0 / 9, 5);
    EXPECT_NEAR(
        ChanceOfSecond(*FitLearner("naive_bayes", problem)->model, problem, {3, 0, 0, 0, 1, 1}),
        yes / (yes + no), 1e-14);

    for (FeatureInfo& info : problem.infos) info.kind = FeatureKind::kIndicator;
    problem.columns[0] = {1, 1, 1, 1};
    problem.Compress();
    yes = 3.0 / 4 * 4 / 5 / 5 / 5 * std::pow(3.0 / 5, 3);
    no = 1.0 / 4 * std::pow(2.0 / 3, 6);
    EXPECT_NEAR(
        ChanceOfSecond(*FitLearner("naive_bayes", problem)->model, problem, {1, 0, 0, 0, 1, 1}),
        yes / (yes + no), 1e-14);
  }
}

TEST(NaiveBayes, MixesKindsSkipsMissingValuesAndIgnoresUnits) {
  Problem problem = WithClasses({0, 0, 0, 1, 1});
  problem.Add({"tiny"}, {1e-9, 3e-9, NAN, 2e-9, 6e-9});
  problem.Add({"level", FeatureKind::kCategory, 3}, {0, 0, 1, 2, NAN});
  problem.Add({"huge"}, {-1e12, 1e12, NAN, -1e12, 1e12});
  FITD_ASSERT_OK_AND_ASSIGN(const FitResult fit,
                            FitLearner("naive_bayes", problem, {{"alpha", 0.5}}));
  const double first = 3 * std::exp(-0.5) * (2.5 / 4.5);
  const double second = 2 * std::exp(-0.125) / 2 * (0.5 / 2.5);
  EXPECT_NEAR(ChanceOfSecond(*fit.model, problem, {3e-9, 0, 5}), second / (first + second), 1e-8);
  EXPECT_NEAR(ChanceOfSecond(*fit.model, problem, {NAN, NAN, NAN}), 0.4, 1e-15);
}

}  // namespace
}  // namespace fitd
