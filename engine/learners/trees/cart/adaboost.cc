// SAMME for classes (Zhu, Zou, Rosset and Hastie, 2009) and AdaBoost.R2 for numbers (Drucker,
// 1997).
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/learners/ensemble/members.h"
#include "engine/learners/ensemble/resampling.h"
#include "engine/learners/fractions.h"
#include "engine/learners/learner.h"
#include "engine/learners/param_rules.h"
#include "engine/learners/trees/cart/cart_params.h"
#include "engine/learners/trees/scoring/averaged_model.h"
#include "engine/learners/trees/scoring/boosted_model.h"
#include "engine/learners/trees/scoring/median_model.h"

namespace fitd {
namespace {

// A tree that makes no error is weighed as if it made this much.
constexpr double kLeastError = 1e-10;

// Makes each leaf vote with 1 for its likeliest class. Of two classes, the first gets -1.
void MakeVotes(Tree& tree, size_t width) {
  for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) {
    const std::span<double> values = std::span(tree.leaf_values).subspan(leaf * width, width);
    if (width == 1) {
      values[0] = values[0] > 0.5 ? 1 : -1;
      continue;
    }
    const auto likeliest = std::ranges::max_element(values);
    std::ranges::fill(values, 0);
    *likeliest = 1;
  }
}

// The state of one fit. Both methods give each row a loss from 0 to 1, weigh the tree by the log
// odds against its mean loss, and shift the rows' weights towards those that lost most.
class Boosting {
 public:
  Boosting(const TrainingData& data, const CartRules& rules, const Params& params, uint64_t seed)
      : data_(data),
        grower_(data, rules),
        learning_rate_(params.Number("learning_rate")),
        loss_(params.Choice("loss")),
        random_(seed),
        weights_(grower_.weights().begin(), grower_.weights().end()),
        losses_(data.rows()),
        importances_(grower_.features().features()) {
    ScaleToFractions(weights_);
    std::vector<bool> occurs(data.outputs);
    for (const int32_t label : data.classes) occurs[label] = true;
    rivals_ = std::max(1.0, static_cast<double>(std::ranges::count(occurs, true)) - 1);
  }

  // Returns why no round can follow, if none can.
  std::optional<StopReason> AddRound() {
    CartTree grown = grower_.Grow(
        classifies() ? weights_ : DrawByWeight(weights_, data_.rows(), random_), random_);
    FindLosses(grown.tree);
    const double error = std::inner_product(weights_.begin(), weights_.end(), losses_.begin(), 0.0);
    const double odds = rivals_ * (1 - error) / std::max(error, kLeastError);
    // A tree no better than a guess would leave the weights as they are, and be grown again.
    const bool is_useless = odds <= 1 + 1e-9;
    if (is_useless && !trees_.empty()) return StopReason::kNoImprovement;
    const double say = is_useless ? kLeastError : learning_rate_ * std::log(odds);

    grown.AddImportances(say, importances_);
    if (classifies()) {
      MakeVotes(grown.tree, grower_.leaf_width());
      for (double& vote : grown.tree.leaf_values) vote *= say;
    }
    trees_.push_back(std::move(grown.tree));
    says_.push_back(say);
    errors_.push_back(error);
    if (is_useless) return StopReason::kNoImprovement;
    if (error == 0) return StopReason::kSolved;
    for (size_t row = 0; row < weights_.size(); ++row) {
      // No weight grows, so none overflows; and none reaches 0, from where it could not return.
      weights_[row] = std::max(weights_[row] * std::exp(say * (losses_[row] - 1)), 1e-300);
    }
    ScaleToFractions(weights_);
    return std::nullopt;
  }

  std::unique_ptr<const Model> Finish(FitReport& report) && {
    report.iterations = static_cast<int64_t>(trees_.size());
    ScaleToFractions(importances_);
    report.importances = std::move(importances_);
    report.learned.push_back(Rounds());
    if (says_[0] == kLeastError) {
      report.warnings.push_back({"NO_BETTER_THAN_CHANCE",
                                 "the first tree was too weak for boosting to continue; raise "
                                 "max_depth, or use gradient_boosting"});
    }
    if (!classifies()) {
      return std::make_unique<MedianModel>(
          Forest{.base = std::vector<double>(says_.size()), .trees = std::move(trees_)},
          std::move(says_));
    }
    // The softmax of the votes minimizes SAMME's exponential loss, so it estimates probabilities.
    const size_t width = grower_.leaf_width();
    return std::make_unique<BoostedModel>(
        data_.task, Forest{std::vector<double>(width), width, std::move(trees_)});
  }

 private:
  bool classifies() const { return data_.task == Task::kClassification; }

  void FindLosses(const Tree& tree) {
    const size_t width = grower_.leaf_width();
    const AveragedModel model(data_.task, {std::vector<double>(width), width, {tree}});
    PredictRows(
        model, data_, Rows::All(data_.rows()), [&](size_t row, std::span<const double> prediction) {
          if (classifies()) {
            losses_[row] =
                std::ranges::max_element(prediction) - prediction.begin() != data_.classes[row];
          } else {
            losses_[row] =
                std::abs(prediction[0] / 2 - data_.targets[row] / 2);  // Halves cannot overflow.
          }
        });
    const double largest = std::ranges::max(losses_);
    if (classifies() || largest == 0) return;
    for (double& loss : losses_) {
      loss /= largest;
      if (loss_ == "square") loss *= loss;
      if (loss_ == "exponential") loss = -std::expm1(-loss);
    }
  }

  LearnedTable Rounds() const {
    const size_t shown = std::min(says_.size(), kMaxReportLines);
    LearnedTable table{shown < says_.size() ? fmt::format("The first {} rounds", shown) : "Rounds",
                       {{"round"}, {"error"}, {"weight"}}};
    for (size_t round = 0; round < shown; ++round) {
      table.columns[0].numbers.push_back(static_cast<double>(round + 1));
      table.columns[1].numbers.push_back(errors_[round]);
      table.columns[2].numbers.push_back(says_[round]);
    }
    return table;
  }

  const TrainingData& data_;
  CartGrower grower_;
  double learning_rate_;
  std::string_view loss_;
  Random random_;
  double rivals_ = 1;            // How many wrong classes a guess can pick.
  std::vector<double> weights_;  // They sum to 1.
  std::vector<double> losses_;
  std::vector<double> importances_;
  std::vector<Tree> trees_;
  std::vector<double> says_;  // Each tree's weight in the prediction.
  std::vector<double> errors_;
};

class AdaBoost : public Learner {
 public:
  explicit AdaBoost(Params params) : params_(std::move(params)) {}

  FeatureNeeds needs() const override { return kCartNeeds; }

  double EstimateBytes(size_t rows, const ModelShape& shape) const override {
    return CartGrower::EstimateBytes(rows, shape) + static_cast<double>(rows) * 2 * sizeof(double);
  }

  absl::StatusOr<FitResult> Fit(const TrainingData& data,
                                const FitContext& context) const override {
    const bool classifies = data.task == Task::kClassification;
    FITD_RETURN_IF_ERROR(
        RefuseInactive(params_, {{classifies, {"loss"}, "on a categorical target"}}));
    FitReport report;
    FITD_ASSIGN_OR_RETURN(
        const CartRules rules,
        ChooseCartRules(params_, data, {{"max_depth", classifies ? 1.0 : 3.0}}, report));
    Boosting boosting(data, rules, params_, context.seed);
    std::optional<StopReason> stop;
    const int64_t rounds = params_.Integer("n_estimators");
    for (int64_t round = 1; round <= rounds && !stop; ++round) {
      stop = boosting.AddRound();
      context.Checkpoint(static_cast<double>(round) / static_cast<double>(rounds));
    }
    report.stop_reason = stop.value_or(StopReason::kIterationLimit);
    std::unique_ptr<const Model> model = std::move(boosting).Finish(report);
    return FitResult{std::move(model), std::move(report)};
  }

 private:
  Params params_;
};

}  // namespace

LearnerSpec AdaBoostSpec() {
  using enum ParamType;
  return {
      .name = "adaboost",
      .summary =
          "A weighted vote of small trees, each grown with more weight on the rows that earlier "
          "ones got wrong.",
      .traits = {.tasks = {Task::kClassification, Task::kRegression}, .row_weights = true},
      // clang-format off
      .params = WithSearchRanges(WithCartParams({
          {"n_estimators", kInteger, 50.0, {1, 100'000}, {}, true,
           "The maximum number of boosting rounds."},
          {"learning_rate", kNumber, 1.0, {1e-6, 100}, {}, true, "Scales each tree's weight."},
          {"loss", kChoice, "linear", {}, {"linear", "square", "exponential"}, false,
           "For numbers: how a row's error, as a fraction of the largest, becomes its loss."},
          {"max_depth", kInteger, "auto", {.low = 1}, {"auto", "none"}, false,
           "The maximum depth of a tree; auto is 1 for classes and 3 for numbers."}}),
          {{"n_estimators", {20, 500}}, {"learning_rate", {0.03, 2}}}),
      // clang-format on
      .create = [](const Params& params) -> absl::StatusOr<std::unique_ptr<const Learner>> {
        return std::make_unique<AdaBoost>(params);
      },
      .load =
          [](const ArchiveReader& in, const ModelShape& shape) {
            return shape.task == Task::kClassification ? BoostedModel::Load(in, shape)
                                                       : MedianModel::Load(in, shape);
          },
      .if_overfit = {Remedy::Lower("n_estimators"), Remedy::Lower("learning_rate")},
      .if_underfit = {Remedy::Raise("n_estimators"), Remedy::Raise("max_depth")},
  };
}

}  // namespace fitd
