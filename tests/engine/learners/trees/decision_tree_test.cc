#include <cmath>
#include <limits>

#include "engine/learners/trees/scoring/averaged_model.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using RowList = std::vector<size_t>;

FitResult Grow(const Problem& problem, const ParamMap& given = {}) {
  return FitLearner("decision_tree", problem, given).value();
}

const Tree& TreeOf(const FitResult& fit) {
  return dynamic_cast<const AveragedModel&>(*fit.model).forest().trees[0];
}

Problem Numbers(std::vector<double> values, std::vector<double> targets = {}) {
  Problem problem;
  problem.Add({"x"}, std::move(values));
  problem.targets = std::move(targets);
  return problem;
}

// CART by its definition: it tries each division of a node's rows and measures both sides anew.
struct PlainCart {
  const Problem& problem;
  std::string criterion;
  size_t min_rows;

  // Impurity times weight.
  double Cost(const RowList& rows) const {
    double weight = 0, sum = 0, squares = 0;
    std::array<double, 4> classes{};
    for (const size_t row : rows) {
      const double w = problem.weights[row];
      weight += w;
      if (problem.task == Task::kClassification) {
        classes[problem.classes[row]] += w;
      } else {
        sum += w * problem.targets[row];
        squares += w * problem.targets[row] * problem.targets[row];
      }
    }
    if (problem.task == Task::kRegression) return squares - sum * sum / weight;
    double cost = 0;
    for (const double w : classes) {
      if (w > 0) cost += criterion == "gini" ? w * (1 - w / weight) : -w * std::log2(w / weight);
    }
    return cost;
  }

  // The children's cost, or infinity if one is too small.
  template <typename GoesRight>
  double CostAfter(const RowList& rows, size_t feature, GoesRight goes_right) const {
    std::array<RowList, 2> sides;
    for (const size_t row : rows) sides[goes_right(problem.columns[feature][row])].push_back(row);
    if (std::min(sides[0].size(), sides[1].size()) < min_rows) return INFINITY;
    return Cost(sides[0]) + Cost(sides[1]);
  }

  double LeastCostAfter(const RowList& rows) const {
    double least = INFINITY;
    for (size_t feature = 0; feature < problem.columns.size(); ++feature) {
      const int categories = problem.infos[feature].categories;
      for (const bool missing_right : {false, true}) {
        for (size_t i = 0; i < (categories > 0 ? size_t{1} << categories : rows.size()); ++i) {
          const auto goes_right = [&](double x) {
            if (std::isnan(x)) return missing_right;
            return categories > 0 ? (i >> static_cast<int>(x) & 1) != 0
                                  : x > problem.columns[feature][rows[i]];
          };
          least = std::min(least, CostAfter(rows, feature, goes_right));
        }
      }
    }
    return least;
  }

  // Replays `tree`, expects each split to be a best one, and returns each leaf's rows.
  std::vector<RowList> ExpectBestSplits(const Tree& tree) const {
    std::vector<RowList> leaves(1, RowList(problem.rows()));
    std::iota(leaves[0].begin(), leaves[0].end(), 0);
    for (const Split& split : tree.splits) {
      const auto goes_right = [&](double x) {
        if (std::isnan(x)) return split.missing_right;
        return split.category_set == Split::kNumeric
                   ? x > split.threshold
                   : tree.category_sets[split.category_set].Contains(CategoryOf(x));
      };
      const RowList rows = std::exchange(leaves[split.leaf], {});
      EXPECT_NEAR(CostAfter(rows, split.feature, goes_right), LeastCostAfter(rows), 1e-9);
      leaves.emplace_back();
      for (const size_t row : rows) {
        const bool right = goes_right(problem.columns[split.feature][row]);
        (right ? leaves.back() : leaves[split.leaf]).push_back(row);
      }
    }
    return leaves;
  }
};

// A number with more values than there are bins, one with few, and maybe a category; all with gaps.
Problem Mixed(size_t classes, bool has_category) {
  Random random(classes);
  Problem problem = Numbers({});
  problem.Add({"few"}, {});
  problem.Add(
      {"c", has_category ? FeatureKind::kCategory : FeatureKind::kNumber, has_category ? 4 : 0},
      {});
  problem.task = classes > 0 ? Task::kClassification : Task::kRegression;
  problem.outputs = std::max<size_t>(classes, 1);
  for (size_t row = 0; row < 320; ++row) {
    const std::array values = {random.Normal(), static_cast<double>(random.Below(9)),
                               static_cast<double>(random.Below(4))};
    const double y =
        std::abs(values[0]) + values[1] / 9 + std::fmod(values[2], 2) + random.Uniform();
    for (size_t j = 0; j < 3; ++j)
      problem.columns[j].push_back(random.Below(12) == 0 ? kNaN : values[j]);
    problem.weights.push_back(0.5 + random.Uniform());
    if (classes > 0)
      problem.classes.push_back(static_cast<int32_t>(y) % static_cast<int32_t>(classes));
    if (classes == 0) problem.targets.push_back(y);
  }
  return problem;
}

TEST(DecisionTree, EverySplitIsTheBestThatAPlainSearchFinds) {
  for (const auto& [criterion, classes] : std::vector<std::pair<std::string, size_t>>{
           {"squared_error", 0}, {"gini", 2}, {"entropy", 2}, {"gini", 4}, {"entropy", 3}}) {
    for (const size_t min_rows : {1, 7}) {
      SCOPED_TRACE(fmt::format("{}, {} classes, {} rows", criterion, classes, min_rows));
      // Only here is the best group of levels sure to be among those that are tried.
      const Problem problem = Mixed(classes, classes <= 2 && min_rows == 1);
      const FitResult fit = Grow(
          problem, {{"criterion", criterion}, {"min_samples_leaf", static_cast<double>(min_rows)}});
      const PlainCart plain{problem, criterion, min_rows};
      for (const RowList& rows : plain.ExpectBestSplits(TreeOf(fit))) {
        EXPECT_TRUE(plain.Cost(rows) < 1e-9 || std::isinf(plain.LeastCostAfter(rows)));
      }
    }
  }
}

// Quinlan's Saturday mornings: the outlook decides, then humidity if sunny and wind if it rains.
TEST(DecisionTree, FindsTheRulesOfId3sWeatherTable) {
  Problem problem;
  const auto add = [&](std::string name, std::vector<std::string> categories,
                       std::vector<double> codes) {
    problem.Add({.name = std::move(name),
                 .kind = FeatureKind::kCategory,
                 .categories = static_cast<int>(categories.size()),
                 .category_names = categories},
                std::move(codes));
  };
  add("outlook", {"sunny", "overcast", "rain"}, {0, 0, 1, 2, 2, 2, 1, 0, 0, 2, 0, 1, 1, 2});
  add("humidity", {"high", "normal"}, {0, 0, 0, 0, 1, 1, 1, 0, 1, 1, 1, 0, 1, 0});
  add("wind", {"weak", "strong"}, {0, 1, 0, 0, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1});
  problem.task = Task::kClassification;
  problem.outputs = 2;
  problem.classes = {0, 0, 1, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1, 0};

  const FitResult fit = Grow(problem, {{"criterion", "entropy"}, {"max_depth", 2.0}});
  EXPECT_THAT(fit.report.rules, testing::UnorderedElementsAre(
                                    "outlook = overcast: 1 (probability 1; 28.6% of the rows)",
                                    "outlook in {sunny, rain}",
                                    "  humidity = high: 0 (probability 0.8; 35.7% of the rows)",
                                    "  humidity = normal: 1 (probability 0.8; 35.7% of the rows)"));
  // Of the 0.940 bits at the root, 10/14 of a bit is left after the outlook; humidity then takes
  // that bit down to the 0.722 of four to one.
  const double outlook = 0.940 - 10.0 / 14;
  const double humidity = 10.0 / 14 * (1 - 0.722);
  EXPECT_THAT(fit.report.importances,
              Pointwise(DoubleNear(1e-3),
                        {outlook / (outlook + humidity), humidity / (outlook + humidity), 0.0}));

  // The full tree agrees with ID3's on all twelve kinds of day.
  const FitResult full = Grow(problem, {{"criterion", "entropy"}});
  problem.columns = {{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2},
                     {0, 0, 1, 1, 0, 0, 1, 1, 0, 0, 1, 1},
                     {0, 1, 0, 1, 0, 1, 0, 1, 0, 1, 0, 1}};
  const std::vector<double> predictions = PredictAll(*full.model, problem);
  std::vector<double> plays;
  for (size_t day = 0; day < 12; ++day) plays.push_back(predictions[2 * day + 1]);
  EXPECT_THAT(plays, ElementsAre(0, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1, 0));
}

TEST(DecisionTree, PrunesTheWeakestLinksFirst) {
  // The three splits lower the mean squared error by 30.25, 2 and 0.5.
  const Problem problem = Numbers({1, 2, 3, 4}, {0, 2, 10, 14});
  const auto predictions = [&](const char* limit, double value) {
    return PredictAll(*Grow(problem, {{limit, value}}).model, problem);
  };
  for (const char* limit : {"ccp_alpha", "min_impurity_decrease"}) {
    EXPECT_THAT(predictions(limit, 0.49), ElementsAre(0, 2, 10, 14));
    EXPECT_THAT(predictions(limit, 0.51), ElementsAre(1, 1, 10, 14));
    EXPECT_THAT(predictions(limit, 2.01), ElementsAre(1, 1, 12, 12));
    EXPECT_THAT(predictions(limit, 30.3), testing::Each(testing::DoubleEq(6.5)));
  }
  EXPECT_THAT(predictions("max_leaf_nodes", 3), ElementsAre(1, 1, 10, 14));
  EXPECT_THAT(predictions("min_samples_split", 3), ElementsAre(1, 1, 12, 12));
  EXPECT_THAT(predictions("min_weight_fraction_leaf", 0.3), ElementsAre(1, 1, 12, 12));
}

TEST(DecisionTree, PruningKeepsAUselessSplitThatLeadsToGoodOnes) {
  Problem problem = Numbers({0, 0, 1, 1});
  problem.Add({"z"}, {0, 1, 0, 1});
  problem.task = Task::kClassification;
  problem.outputs = 2;
  problem.classes = {0, 1, 1, 0};
  // Three splits remove a Gini impurity of 1/2.
  EXPECT_EQ(TreeOf(Grow(problem, {{"ccp_alpha", 0.166}})).leaves(), 4);
  EXPECT_EQ(TreeOf(Grow(problem, {{"ccp_alpha", 0.167}})).leaves(), 1);
}

TEST(DecisionTree, APrunedTreesLeavesHoldTheMeansAndSharesOfTheirRows) {
  const Problem problem = Mixed(0, true);
  const FitResult fit = Grow(problem, {{"ccp_alpha", 0.004}});
  const Tree& tree = TreeOf(fit);
  ASSERT_THAT(tree.leaves(), testing::AllOf(testing::Gt(5), testing::Lt(50)));
  const std::vector<RowList> leaves = PlainCart{problem, "squared_error", 1}.ExpectBestSplits(tree);
  const double total = std::accumulate(problem.weights.begin(), problem.weights.end(), 0.0);
  for (size_t leaf = 0; leaf < leaves.size(); ++leaf) {
    double weight = 0, sum = 0;
    for (const size_t row : leaves[leaf]) {
      weight += problem.weights[row];
      sum += problem.weights[row] * problem.targets[row];
    }
    EXPECT_NEAR(tree.leaf_values[leaf], sum / weight, 1e-12);
    EXPECT_NEAR(tree.leaf_fractions[leaf], weight / total, 1e-7);
  }
}

TEST(DecisionTree, ThresholdsLieMidwayBetweenNeighboursInDoubles) {
  Problem problem = Numbers({});
  for (int second = 0; second < 1000; ++second) {
    problem.columns[0].push_back(1.7e9 + second);
    problem.targets.push_back(second > 617 ? 1 : 0);
  }
  EXPECT_THAT(Grow(problem).report.rules, ElementsAre("x <= 1700000617.5: 0 (61.8% of the rows)",
                                                      "x > 1700000617.5: 1 (38.2% of the rows)"));
}

TEST(DecisionTree, RulesNameMissingValuesAndUndoScaling) {
  Problem problem = Numbers({0, 1, kNaN, kNaN}, {4, 9, 9, 9});
  problem.infos[0].center = 100;
  problem.infos[0].scale = 10;
  EXPECT_THAT(Grow(problem).report.rules, ElementsAre("x <= 105: 4 (25% of the rows)",
                                                      "x > 105 or missing: 9 (75% of the rows)"));
  problem.targets[1] = 4;
  EXPECT_THAT(Grow(problem).report.rules, ElementsAre("x is not missing: 4 (50% of the rows)",
                                                      "x is missing: 9 (50% of the rows)"));
}

TEST(DecisionTree, TheRulesOfALargeTreeAreCutAndSaySo) {
  Problem problem = Numbers(std::vector<double>(2048));
  std::iota(problem.columns[0].begin(), problem.columns[0].end(), 0);
  problem.targets = problem.columns[0];
  const std::vector<std::string> rules = Grow(problem).report.rules;
  EXPECT_EQ(rules.size(), 254);
  EXPECT_THAT(rules.back(),
              HasSubstr("x > 2031.5: 2039.5 (0.781% of the rows; 16 leaves not shown)"));
}

TEST(DecisionTree, WhatANodeNeverSawGoesWithMostOfItsWeight) {
  Problem problem = Numbers({0, 1, 1}, {4, 9, 9});
  problem.infos[0] = {"c", FeatureKind::kCategory, 3};
  EXPECT_THAT(PredictAll(*Grow(problem).model, Numbers({2, kNaN})), ElementsAre(9, 9));
  problem.weights = {3, 1, 1};
  EXPECT_THAT(PredictAll(*Grow(problem).model, Numbers({2, kNaN})), ElementsAre(4, 4));
}

TEST(DecisionTree, RefusesParametersThatCannotApply) {
  const Problem problem = Numbers({1, 2}, {1, 2});
  EXPECT_TRUE(Refused(FitLearner("decision_tree", problem, {{"criterion", "gini"}}),
                      reason::kInvalidParameter, {"squared_error"}));
  EXPECT_TRUE(Refused(FitLearner("decision_tree", problem, {{"max_features", 2.5}}),
                      reason::kInvalidParameter, {"whole number"}));
}

}  // namespace
}  // namespace fitd
