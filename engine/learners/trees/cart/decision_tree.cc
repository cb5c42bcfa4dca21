#include "engine/learners/learner.h"
#include "engine/learners/trees/cart/cart_params.h"
#include "engine/learners/trees/cart/tree_rules.h"
#include "engine/learners/trees/scoring/averaged_model.h"

namespace fitd {
namespace {

class DecisionTree : public Learner {
 public:
  explicit DecisionTree(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return kCartNeeds; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return CartGrower::EstimateBytes(rows, shape);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FitReport report;
    FITD_ASSIGN_OR_RETURN(const CartRules rules, ChooseCartRules(params_, data, {}, report));
    const CartGrower grower(data, rules);
    Random random(context.seed);
    CartTree grown = grower.Grow(grower.weights(), random);

    report.importances.resize(grower.features().features());
    grown.AddImportances(1, report.importances);
    report.statistics = {{"leaves", grown.tree.leaves()}, {"depth", grown.tree.Depth()}};
    report.rules = DescribeTree(grown.tree, data, grower.features());
    Forest forest{.base = std::vector<double>(grower.leaf_width()),
                  .leaf_width = grower.leaf_width()};
    forest.trees.push_back(std::move(grown.tree));
    return FitResult{std::make_unique<AveragedModel>(data.task, std::move(forest)),
                     std::move(report)};
  }

 private:
  Params params_;
};

}  // namespace

LearnerSpec DecisionTreeSpec() {
  return {
      .name = "decision_tree",
      .summary = "Divides the rows by one column at a time, into rules that a person can read.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression},
                 .row_weights = true,
                 .explainability = Explainability::kHigh},
      .params = WithSearchRanges(WithCartParams({}),
                                 {{"max_depth", {1, 16}}, {"min_samples_leaf", {1, 100}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<DecisionTree>(params);
      },
      .load = AveragedModel::Load,
      .if_overfit = {Remedy::Lower("max_depth"), Remedy::Raise("min_samples_leaf"),
                     Remedy::Raise("ccp_alpha")},
      .if_underfit = {Remedy::Raise("max_depth"), Remedy::Lower("min_samples_leaf")},
  };
}

}  // namespace fitd
