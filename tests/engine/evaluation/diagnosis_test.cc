#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

v1::Diagnosis Diagnose(const v1::Spec& spec, std::optional<double> holdout = 0.3) {
  const std::string csv = PlainCsv(1000);
  return TrainOn(csv, spec, holdout).value().record.diagnosis();
}

TEST(Diagnosis, NamesEachFault) {
  EXPECT_EQ(Diagnose(PlainSpec("y", "ridge")).verdict(), v1::VERDICT_GOOD_FIT);
  EXPECT_EQ(Diagnose(PlainSpec("y", "ridge"), 0).verdict(), v1::VERDICT_UNKNOWN);
  EXPECT_EQ(Diagnose(PlainSpec("noise", "ridge")).verdict(), v1::VERDICT_NO_BETTER_THAN_BASELINE);
  EXPECT_EQ(Diagnose(PlainSpec("bent", "ridge")).verdict(), v1::VERDICT_UNDERFIT);
  const v1::Diagnosis memorized = Diagnose(PlainSpec("flag", "decision_tree"));
  EXPECT_EQ(memorized.verdict(), v1::VERDICT_OVERFIT);
  EXPECT_EQ(memorized.training_error(), 0);
  EXPECT_FALSE(memorized.advice().empty());
}

TEST(Diagnosis, StudiesAgreeWithTheTheoryOfLeastSquares) {
  const v1::Diagnosis found =
      Diagnose(SampleSpec("y", "linear_regression",
                          "features: ['a', 'b', 'side', 'noise'] diagnosis { learning_curve: true "
                          "bias_variance: true permutation_importance: true }"));
  const auto& points = found.learning_curve().points();
  EXPECT_EQ(points.rbegin()->value().number_value(), 700);
  EXPECT_DOUBLE_EQ(points.rbegin()->held_out_error(), found.held_out_error());
  EXPECT_GT(points[0].held_out_error(), found.held_out_error());
  // The noise has the variance 1, and a fit of p terms on n rows adds p / n.
  EXPECT_NEAR(found.bias_variance().bias_and_noise(), 1, 0.2);
  EXPECT_NEAR(found.bias_variance().variance(), 5.0 / 700, 0.003);
  // Shuffling a term of variance v adds 2 v to the squared error.
  EXPECT_EQ(found.permutation_importances(0).column(), "a");
  EXPECT_NEAR(found.permutation_importances(0).increase(), std::sqrt(1 + 2 * 9) - 1, 0.4);
  EXPECT_NEAR(found.permutation_importances(3).increase(), 0, 0.02);
}

TEST(Diagnosis, AValidationCurveRunsFromOverfitToUnderfit) {
  const v1::Spec spec = PlainSpec(
      "y", "knn", "diagnosis { validation_curve { key: 'n_neighbors' low: 1 high: 400 } }");
  const v1::ErrorCurve curve = Diagnose(spec).validation_curve();
  ASSERT_EQ(curve.points_size(), 9);
  EXPECT_EQ(curve.points(0).training_error(), 0);
  EXPECT_LT(curve.points(3).held_out_error(), curve.points(0).held_out_error());
  EXPECT_LT(curve.points(3).held_out_error(), curve.points(8).held_out_error());
  EXPECT_TRUE(
      Refused(TrainOn(PlainCsv(50), spec, 0), reason::kInvalidRequest, {"`holdout_fraction`"}));
}

}  // namespace
}  // namespace fitd
