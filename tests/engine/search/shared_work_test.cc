// Whatever folds and trials share must give what plain fits from scratch give.
#include "engine/evaluation/cross_validation/fold_fitter.h"
#include "engine/evaluation/cross_validation/fold_shortcuts.h"
#include "engine/training/variants/hyperparameters.h"
#include "tests/support/specs.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::Pointwise;

std::vector<double> PlainAnswers(const TrainingPlan& plan, const ResolvedSpec& resolved,
                                 const RowSplit& split) {
  const WorkContext context;
  return FitPipeline(plan, resolved, split.train, context.ForFit(plan))
      .value()
      .pipeline.Score(plan.table, Rows::Ascending(split.held_out))
      .value();
}

struct PathCase {
  std::string learner;
  std::string target;
  std::vector<double> path;
  ParamMap params;
};

std::vector<PathCase> PathCases() {
  return {{"ridge", "y", {0.01, 3, 500}},
          {"lasso", "y", {0.001, 0.1, 2}, {{"tol", 1e-10}}},
          {"elastic_net", "y", {0.001, 0.1, 2}, {{"tol", 1e-10}}},
          {"knn", "flag", {1, 4, 15}},
          {"knn", "y", {1, 4, 15}, {{"weights", "distance"}}},
          {"random_forest", "flag", {1, 3, 8}},
          {"gradient_boosting", "flag", {1, 5, 12}},
          {"gradient_boosting", "y", {1, 5, 12}}};
}

std::vector<double> AnswersAt(const FoldFitter& fitter, size_t fold,
                              const FoldPredictions& predicted, size_t value, size_t values) {
  const Predictions own = predicted.At(value, values, fitter.plan().output_spec.outputs());
  std::vector<double> scores;
  for (size_t row = 0; row < fitter.ground_truth(fold).rows(); ++row)
    std::ranges::copy(own[row], std::back_inserter(scores));
  return scores;
}

TEST(SharedWork, APathGivesTheFitOfEachValue) {
  const std::string csv = PlainCsv(120);
  for (const PathCase& test : PathCases()) {
    // Sums over blocks serve the first two scalings, and the third needs a path for each fold.
    for (const char* scale : {"auto", "none", "minmax"}) {
      v1::Spec spec = PlainSpec(test.target, test.learner, "splitting { folds: 3 }");
      SetParams(spec, test.params);
      SetOptions(spec, "*", {{"scale", scale}});
      const TrainingPlan plan = PlanOn(csv, spec);
      FoldFitter fitter(plan, Folds::Make(plan, plan.rows, spec.splitting()).value());
      FITD_ASSERT_OK_AND_ASSIGN(const auto predicted,
                                fitter.Predict(plan.resolved, test.path, 0, 3, {}));
      for (size_t i = 0; i < test.path.size(); ++i) {
        FITD_ASSERT_OK_AND_ASSIGN(
            const ResolvedSpec one,
            ApplyHyperparameters(plan, {{std::string(PathParamOf(plan.resolved)), test.path[i]}}));
        EXPECT_THAT(AnswersAt(fitter, 1, predicted[1], i, test.path.size()),
                    Pointwise(DoubleNear(1e-5), PlainAnswers(plan, one, fitter.folds().Split(1))))
            << test.learner << " " << scale << " " << test.path[i];
      }
    }
  }
}

TEST(SharedWork, AFoldsHeldOutRowsDoNotChangeItsFit) {
  const std::string csv = PlainCsv(120);
  for (const PathCase& test : PathCases()) {
    v1::Spec spec = PlainSpec(test.target, test.learner, "splitting { folds: 3 }");
    SetParams(spec, test.params);
    const TrainingPlan plan = PlanOn(csv, spec);
    const Folds folds = Folds::Make(plan, plan.rows, spec.splitting()).value();
    // All of the fold's rows change but the first, whose answers show the fit.
    TrainingPlan changed = plan;
    std::vector<double> numbers(plan.table.columns[0].numbers.begin(),
                                plan.table.columns[0].numbers.end());
    const RowSplit split = folds.Split(0);
    for (const RowIndex row : std::span(split.held_out).subspan(1)) {
      numbers[row] = 50 + row;
      for (SpillVector<double>& target : changed.ground_truth.targets) target[row] = -100;
      if (plan.output_spec.classifies()) changed.ground_truth.classes[row] = 1;
    }
    changed.table.columns[0] = NumberColumn(std::move(numbers));
    const auto first_answers = [&](const TrainingPlan& own) {
      std::vector<double> scores =
          FoldFitter(own, folds).Predict(own.resolved, test.path, 0, 3, {}).value()[0].scores;
      scores.resize(test.path.size() * plan.output_spec.outputs());
      return scores;
    };
    EXPECT_THAT(first_answers(changed), Pointwise(DoubleNear(1e-7), first_answers(plan)))
        << test.learner;
  }
}

TEST(SharedWork, KeptFeaturesFollowTheOptionsAndTheLearner) {
  const std::string csv = SampleCsv(150);
  const TrainingPlan plan = PlanOn(csv, SampleSpec("amount", "gradient_boosting"));
  FoldFitter fitter(plan, Folds::Make(plan, plan.rows, {}).value());
  for (const ParamMap& hyperparameters :
       std::vector<ParamMap>{{{"max_bin", 4.0}},
                             {{"max_bin", 64.0}},
                             {{"num_leaves", 3.0}},
                             {{"learner", "ridge"}},
                             {{"learner", "ridge"}, {"z:impute", "median"}},
                             {{"learner", "ridge"}, {"steps", "polynomial"}}}) {
    FITD_ASSERT_OK_AND_ASSIGN(const ResolvedSpec variant,
                              ApplyHyperparameters(plan, hyperparameters));
    FITD_ASSERT_OK_AND_ASSIGN(const auto predicted, fitter.Predict(variant, {}, 2, 3, {}));
    EXPECT_EQ(predicted[0].scores, PlainAnswers(plan, variant, fitter.folds().Split(2)));
  }
}

TEST(SharedWork, LeavingOneOutGivesAFitForEachRow) {
  const std::string csv = PlainCsv(40) + "0.5,90,middle,p0,1,6,1,no,0\n";
  for (const auto& [learner, scale, has_shortcut] : {std::tuple("linear_regression", "auto", true),
                                                     {"ridge", "none", true},
                                                     {"ridge", "auto", false},
                                                     {"knn", "none", true},
                                                     {"knn", "auto", false}}) {
    v1::Spec spec = PlainSpec("y", learner, "splitting { leave_one_out: true }");
    SetOptions(spec, "*", {{"scale", scale}});
    const TrainingPlan plan = PlanOn(csv, spec);
    const WorkContext context;
    EXPECT_EQ(!PredictLeavingOut(plan, plan.resolved, plan.rows, context.ForFit(plan)).empty(),
              has_shortcut)
        << learner;
    const Folds folds = Folds::Make(plan, plan.rows, spec.splitting()).value();
    std::vector<double> plain;
    for (size_t row = 0; row < folds.count(); ++row)
      plain.push_back(PlainAnswers(plan, plan.resolved, folds.Split(row))[0]);
    FITD_ASSERT_OK_AND_ASSIGN(const v1::CrossValidation result, CrossValidateOn(csv, spec));
    EXPECT_EQ(result.aggregation(), v1::AGGREGATION_POOLED);
    EXPECT_THAT(result.predictions().columns(2).numbers(), Pointwise(DoubleNear(1e-6), plain))
        << learner << " " << scale;
  }
}

}  // namespace
}  // namespace fitd
