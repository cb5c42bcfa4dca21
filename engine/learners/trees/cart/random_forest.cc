// Breiman, 2001: each tree sees a bootstrap sample, and each split a few of the features. In extra
// trees (Geurts, Ernst and Wehenkel, 2006) each sees all rows, and its thresholds are random.
#include "engine/learners/ensemble/members.h"
#include "engine/learners/ensemble/out_of_bag.h"
#include "engine/learners/ensemble/resampling.h"
#include "engine/learners/learner.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/trees/cart/cart_params.h"
#include "engine/learners/trees/scoring/averaged_model.h"
#include "engine/learners/trees/scoring/forest_prefixes.h"

namespace fitd {
namespace {

// Fills in the importances of `report`.
Forest GrowForest(const TrainingData& data, const CartRules& rules, const Resampler& resampler,
                  const FitContext& context, FitReport& report) {
  const CartGrower grower(data, rules);
  Forest forest{.base = std::vector<double>(grower.leaf_width()),
                .leaf_width = grower.leaf_width(),
                .trees = std::vector<Tree>(resampler.members())};
  std::vector<std::vector<double>> importances(resampler.members());
  ForEachMember(resampler.members(), context, [&](size_t member) {
    std::vector<double> weights = resampler.Counts(member);
    for (size_t row = 0; row < weights.size(); ++row) weights[row] *= grower.weights()[row];
    Random random(resampler.SeedOf(member));
    CartTree grown = grower.Grow(weights, random);
    importances[member].resize(grower.features().features());
    grown.AddImportances(1, importances[member]);
    forest.trees[member] = std::move(grown.tree);
  });
  report.importances = MeanImportances(importances);
  return forest;
}

enum class Thresholds : uint8_t { kBest, kRandom };

class RandomForest : public Learner, public PathLearner {
 public:
  RandomForest(Params params, Thresholds thresholds)
      : params_(std::move(params)), thresholds_(thresholds) {}

  FeatureNeeds needs() const override { return kCartNeeds; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    // A leaf takes about this much in the forest and its evaluator together.
    const auto leaf_bytes = static_cast<double>(52 + 16 * ScoreCount(shape));
    return CartGrower::EstimateBytes(rows, shape) +
           params_.Number("n_estimators") * LeastLeaves(rows, shape.task) * leaf_bytes;
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    FitReport report;
    const char* max_features = data.task == Task::kClassification ? "sqrt" : "all";
    FITD_ASSIGN_OR_RETURN(CartRules rules,
                          ChooseCartRules(params_, data, {{"max_features", max_features}}, report));
    rules.random_thresholds = thresholds_ == Thresholds::kRandom;
    rules.exact_thresholds = !rules.random_thresholds && params_.Boolean("exact_thresholds");
    FITD_ASSIGN_OR_RETURN(Resampler resampler,
                          Resampler::Create(params_, data.rows(), context.seed));
    resampler.KeepTogether(data.first_copies);
    Forest forest = GrowForest(data, rules, resampler, context, report);
    FITD_RETURN_IF_ERROR(CheckBounded(forest));

    double leaves = 0;
    for (const Tree& tree : forest.trees) leaves += static_cast<double>(tree.leaves());
    report.iterations = static_cast<int64_t>(forest.trees.size());
    report.statistics = {{"mean_leaves", leaves / static_cast<double>(forest.trees.size())}};
    if (params_.Boolean("oob_score")) {
      OutOfBag out_of_bag(data);
      for (size_t member = 0; member < forest.trees.size(); ++member) {
        out_of_bag.Add(
            AveragedModel(data.task, {forest.base, forest.leaf_width, {forest.trees[member]}}),
            resampler.Counts(member));
      }
      out_of_bag.Report(report);
    }
    return FitResult{std::make_unique<AveragedModel>(data.task, std::move(forest)),
                     std::move(report)};
  }

  std::string_view path_param() const override { return "n_estimators"; }

  absl::StatusOr<PathPredictor> FitPath(const TrainingData& data, const FitContext& context,
                                        std::span<const double> values) const override {
    FITD_ASSIGN_OR_RETURN(
        const FitResult fit,
        RandomForest(params_.With("n_estimators", values.back()), thresholds_).Fit(data, context));
    const Forest& forest = static_cast<const AveragedModel&>(*fit.model).forest();
    return PredictAtPrefixes(forest, {values.begin(), values.end()}, data.outputs,
                             std::bind_front(AveragedModel::Finish, data.task, forest.outputs()));
  }

 private:
  // Unless something limits it, a regression tree has a leaf for each distinct row of its sample.
  // How large a tree of classes grows is up to the noise, so nothing is assumed of it.
  double LeastLeaves(size_t rows, Task task) const {
    const bool is_limited =
        params_.Choice("max_depth") != "none" || params_.Choice("max_leaf_nodes") != "none" ||
        params_.Number("min_weight_fraction_leaf") > 0 || params_.Number("ccp_alpha") > 0 ||
        params_.Number("min_impurity_decrease") > 0 || params_.Number("max_samples") != 1;
    if (task == Task::kClassification || is_limited) return 1;
    const double leaf_rows =
        std::max(2 * params_.Number("min_samples_leaf"), params_.Number("min_samples_split"));
    return 0.5 * static_cast<double>(rows) / leaf_rows;
  }

  Params params_;
  Thresholds thresholds_;
};

std::vector<ParamSpec> ForestParams(Thresholds thresholds) {
  std::vector<ParamSpec> params = ResamplingParams(100);
  params.push_back({.name = "max_features",
                    .type = ParamType::kNumber,
                    .default_value = "auto",
                    .range = kPositive,
                    .choices = {"auto", "all", "sqrt", "log2"},
                    .help = "The features sampled for each split: a fraction such as 0.5 or 1.0, "
                            "or a count such as 1; auto is sqrt for classes and all for numbers."});
  if (thresholds == Thresholds::kRandom) {
    std::ranges::find(params, "bootstrap", &ParamSpec::name)->default_value = false;
    return WithCartParams(std::move(params));
  }
  params.push_back({.name = "exact_thresholds",
                    .type = ParamType::kBoolean,
                    .default_value = false,
                    .help = "Whether every node tries every threshold, which is slower; otherwise "
                            "most try only the edges of 255 bins."});
  return WithCartParams(std::move(params));
}

template <Thresholds kThresholds>
LearnerSpec ForestSpec(std::string name, std::string summary) {
  return {
      .name = std::move(name),
      .summary = std::move(summary),
      .traits = {.tasks = {Task::kClassification, Task::kRegression}, .row_weights = true},
      .params = WithSearchRanges(ForestParams(kThresholds),
                                 {{"min_samples_leaf", {1, 30}}, {"max_features", {0.1, 0.95}}}),
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        FITD_RETURN_IF_ERROR(CheckResamplingParams(params));
        return std::make_unique<RandomForest>(params, kThresholds);
      },
      .load = AveragedModel::Load,
      .leaner_alternative = "a larger min_samples_leaf, or a smaller max_samples",
      .if_overfit = {Remedy::Raise("min_samples_leaf"), Remedy::Lower("max_features")},
      .if_underfit = {Remedy::Lower("min_samples_leaf"), Remedy::Raise("max_depth"),
                      Remedy::Raise("max_features")},
  };
}

}  // namespace

LearnerSpec RandomForestSpec() {
  return ForestSpec<Thresholds::kBest>(
      "random_forest",
      "Averages many deep trees, each grown on a random sample of rows and features.");
}

LearnerSpec ExtraTreesSpec() {
  return ForestSpec<Thresholds::kRandom>(
      "extra_trees", "Extremely randomized trees: a forest whose splits have random thresholds.");
}

}  // namespace fitd
