#include "engine/learners/trees/growing/tree_grower.h"

#include <cmath>
#include <limits>

#include "engine/learners/trees/boosting/boosting_loss.h"
#include "engine/learners/trees/boosting/regression_losses.h"
#include "tests/support/problem.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

using testing::ElementsAre;

TEST(Bins, EachOfFewValuesHasItsOwn) {
  EXPECT_THAT(ChooseCuts(std::vector<double>{1, 1, 1, 1, 1, 1, 2, 4}, 3), ElementsAre(1.5, 3));
  const double next = std::nextafter(1.0, 2);
  EXPECT_THAT(ChooseCuts(std::vector{next, std::nextafter(next, 2)}, 9), ElementsAre(next));
  EXPECT_THAT(ChooseCuts(std::vector{-1.5e308, 1.5e308}, 9), ElementsAre(0));
  EXPECT_THAT(ChooseCuts({}, 9), ElementsAre());
}

TEST(Bins, ACommonValueLeavesTheOtherBinsToTheRest) {
  std::vector<double> values(1000, 0);
  std::iota(values.end() - 40, values.end(), 1);
  EXPECT_THAT(ChooseCuts(values, 5), ElementsAre(0.5, 10.5, 20.5, 30.5));
}

TEST(Bins, RanksAgreeWithLowerBound) {
  std::vector<double> cuts;
  std::vector<double> values = {kNaN};
  for (int half = -1; half < 512; ++half) values.push_back(half / 2.0);
  for (int size = 0; size <= 255; cuts.push_back(size++)) {
    std::vector<uint8_t> ranks(values.size());
    RankValues(cuts, values, 77, ranks.data());
    std::vector<uint8_t> expected = {77};
    for (size_t i = 1; i < values.size(); ++i) {
      expected.push_back(std::ranges::lower_bound(cuts, values[i]) - cuts.begin());
    }
    ASSERT_EQ(ranks, expected) << size;
  }
}

TEST(SplitFinder, ManyCategoriesPartWhereAPlainSortSays) {
  Random random(3);
  const GradientScale scale(256, 1e7, 256);
  const SplitFinder finder({}, scale);
  for (const size_t count : {2, 3, 40, 255, 256}) {
    for (const double outlier : {0.0, 4.0, 1e6}) {
      // A row in each level, with a hessian of 1.
      std::vector<double> gradients(count);
      for (double& gradient : gradients) gradient = std::floor(1000 * random.Uniform()) / 512 - 1;
      gradients[count / 2] += outlier;
      std::vector<GradientSum> bins;
      for (const double gradient : gradients) bins.push_back(scale.Encode(gradient, 1));
      const Candidate best =
          finder.BestCategories(bins, std::accumulate(bins.begin(), bins.end(), GradientSum{}));

      const double total = std::accumulate(gradients.begin(), gradients.end(), 0.0);
      const auto gain = [&](double sum, double rows) {
        const auto all = static_cast<double>(count);
        return sum * sum / rows + (total - sum) * (total - sum) / (all - rows) -
               total * total / all;
      };
      double right = 0, right_rows = 0;
      for (size_t category = 0; category < count; ++category) {
        if (category + 1 < count ? best.right_categories.Contains(category) : best.missing_right)
          right += gradients[category], ++right_rows;
      }
      std::ranges::sort(gradients);
      double highest = 0, sum = 0;
      for (size_t i = 0; i + 1 < count; ++i)
        highest = std::max(highest, gain(sum += gradients[i], static_cast<double>(i + 1)));
      EXPECT_NEAR(finder.Gain(best), highest, 1e-9 * highest) << count;
      EXPECT_NEAR(gain(right, right_rows), highest, 1e-9 * highest) << count;
    }
  }
}

// Grows a tree in doubles from the raw values. It sums each candidate's rows anew, and tries every
// subset of a category's levels.
struct PlainGrower {
  using RowList = std::vector<size_t>;
  struct Leaf {
    RowList rows;
    size_t depth = 0;
    double gain = 0;
    size_t feature = 0;
    std::array<RowList, 2> children;
  };
  static constexpr int kValues = 6;  // Each feature is a gap, or an integer below this.

  const Problem& problem;
  const std::vector<double>& gradients;
  const std::vector<double>& hessians;
  const GrowthRules& rules;
  const std::vector<uint32_t>& features;

  std::pair<double, double> Sums(const RowList& rows) const {
    double g = 0, h = 0;
    for (const size_t row : rows) g += gradients[row], h += hessians[row];
    return {std::copysign(std::max(std::abs(g) - rules.split.reg_alpha, 0.0), g), h};
  }
  double Value(const RowList& rows) const {
    const auto [g, h] = Sums(rows);
    return -g / (h + rules.split.reg_lambda);
  }
  double Score(const RowList& rows) const { return -Sums(rows).first * Value(rows); }
  bool Allowed(const RowList& rows) const {
    return rows.size() >= rules.split.min_child_samples &&
           Sums(rows).second >= rules.split.min_child_weight;
  }

  Leaf Search(const RowList& rows, size_t depth) const {
    Leaf leaf{rows, depth};
    if (depth == rules.max_depth) return leaf;
    const double parent = Score(rows);
    for (const size_t feature : features) {
      const bool is_category = problem.infos[feature].kind == FeatureKind::kCategory;
      for (unsigned left = 1; left < 2 << kValues; ++left) {
        const unsigned values = left % (1 << kValues);  // The top bit is for gaps.
        if (!is_category && (values & (values + 1)) != 0) continue;
        std::array<RowList, 2> children;
        for (const size_t row : rows) {
          const double value = problem.columns[feature][row];
          const int bit = std::isnan(value) ? kValues : static_cast<int>(value);
          children[1 - (left >> bit & 1)].push_back(row);
        }
        if (!Allowed(children[0]) || !Allowed(children[1])) continue;
        const double gain = Score(children[0]) + Score(children[1]) - parent;
        if (gain > std::max(leaf.gain, rules.split.min_split_gain)) {
          leaf = {rows, depth, gain, feature, children};
        }
      }
    }
    return leaf;
  }

  std::vector<Leaf> Grow(const RowList& rows, std::vector<double>& gains) const {
    std::vector<Leaf> leaves = {Search(rows, 0)};
    while (leaves.size() < rules.max_leaves) {
      Leaf& best = *std::ranges::max_element(leaves, {}, &Leaf::gain);
      if (best.gain == 0) break;
      const Leaf parent = best;
      gains[parent.feature] += parent.gain;
      best = Search(parent.children[0], parent.depth + 1);
      leaves.push_back(Search(parent.children[1], parent.depth + 1));
    }
    return leaves;
  }
};

struct GrowthCase {
  const char* name;
  size_t rows;
  size_t features;
  GrowthRules rules;
  double row_fraction = 1;
  double feature_fraction = 1;
  bool categories = false;
};

class Growth : public testing::TestWithParam<GrowthCase> {};

TEST_P(Growth, MatchesThePlainGrower) {
  const GrowthCase& test = GetParam();
  Random random(4);
  Problem problem;
  std::vector<double> gradients(test.rows), hessians(test.rows);
  std::vector<uint32_t> features;
  for (size_t feature = 0; feature < test.features; ++feature) {
    std::vector<double> values(test.rows);
    for (size_t row = 0; row < test.rows; ++row) {
      const auto value = static_cast<double>(random.Below(PlainGrower::kValues + feature % 2));
      values[row] = value == PlainGrower::kValues ? kNaN : value;
      gradients[row] += std::sin(value * static_cast<double>(feature + 1)) + random.Normal();
      hessians[row] = 0.1 + random.Uniform();
    }
    problem.Add(test.categories ? FeatureInfo{"", FeatureKind::kCategory, PlainGrower::kValues}
                                : FeatureInfo{},
                values);
    if (random.Uniform() < test.feature_fraction) features.push_back(feature);
  }
  const auto count = static_cast<double>(test.rows);
  const GradientScale scale(test.rows, 100 * count, 2 * count);
  std::vector<GradientSum> encoded;
  std::vector<uint8_t> in_sample;
  std::vector<size_t> sample;
  for (size_t row = 0; row < test.rows; ++row) {
    encoded.push_back(scale.Encode(gradients[row], hessians[row]));
    in_sample.push_back(random.Uniform() < test.row_fraction);
    if (in_sample.back()) sample.push_back(row);
  }

  const BinnedFeatures binned(problem, 255);
  TreeGrower grower(binned, test.rules);
  std::vector<double> gains(test.features), plain_gains(test.features);
  std::vector<double> split_gains;
  const Tree tree = grower.Grow({encoded, scale, in_sample, features, {}}, split_gains);
  for (size_t i = 0; i < tree.splits.size(); ++i) gains[tree.splits[i].feature] += split_gains[i];
  const PlainGrower plain{problem, gradients, hessians, test.rules, features};
  const std::vector<PlainGrower::Leaf> leaves = plain.Grow(sample, plain_gains);

  ASSERT_GT(leaves.size(), 3);
  ASSERT_EQ(tree.leaves(), leaves.size());
  for (size_t leaf = 0; leaf < tree.leaves(); ++leaf) {
    std::vector<size_t> rows;
    grower.partition().ForEachSampled(leaf, [&](size_t row) { rows.push_back(row); });
    ASSERT_NE(std::ranges::find(leaves, rows, &PlainGrower::Leaf::rows), leaves.end()) << leaf;
    EXPECT_NEAR(tree.leaf_values[leaf], plain.Value(rows), 1e-7);
    EXPECT_FLOAT_EQ(tree.leaf_fractions[leaf], static_cast<float>(rows.size()) / sample.size());
  }
  EXPECT_THAT(gains, testing::Pointwise(testing::DoubleNear(1e-4), plain_gains));
}

INSTANTIATE_TEST_SUITE_P(
    Cases, Growth,
    testing::Values(
        GrowthCase{"Numbers", 600, 9, {.max_leaves = 20, .split = {.min_child_samples = 8}}},
        GrowthCase{
            "Penalties",
            600,
            4,
            {.max_leaves = 99,
             .split =
                 {.min_child_weight = 9, .min_split_gain = 6, .reg_alpha = 2, .reg_lambda = 5}}},
        GrowthCase{"DepthLimit", 600, 3, {.max_leaves = 99, .max_depth = 3}},
        GrowthCase{"Categories", 600, 3, {.max_leaves = 8}, 1, 1, true},
        GrowthCase{"SampledRowsOfSeveralShards", 20'000, 2, {.max_leaves = 5}, 0.6},
        GrowthCase{"SampledFeaturesOfSeveralSlabs", 200, 150, {.max_leaves = 5}, 1, 0.6},
        GrowthCase{"NoRoomForHistograms", 600, 4, {.max_leaves = 12, .histogram_bytes = 1500}}),
    [](const auto& test) { return test.param.name; });

// Compares each row's derivatives with central differences of its loss.
void ExpectDerivatives(const Problem& problem, BoostingLoss& loss, double gradient_factor,
                       double hessian_factor) {
  constexpr double kStep = 1e-4;
  const size_t rows = problem.rows();
  std::vector<double> scores(rows * loss.BaseScores().size());
  Random random(5);
  for (double& score : scores) score = 2 * random.Normal();
  Gradients encoded(rows, /*may_be_narrow=*/false);
  for (size_t output = 0; output < scores.size() / rows; ++output) {
    const GradientScale scale = loss.Differentiate(scores, output, encoded);
    const std::span<const GradientSum> sums = encoded.wide();
    for (size_t row = 0; row < rows; ++row) {
      const auto at = [&](double step) {
        std::vector<double> moved = scores;
        moved[output * rows + row] += step;
        return problem.weights[row] * loss.RowLoss(moved, row);
      };
      EXPECT_NEAR(GradientScale::Gradient(sums[row]) / scale.per_gradient(),
                  gradient_factor * (at(kStep) - at(-kStep)) / (2 * kStep), 1e-6);
      if (hessian_factor == 0) continue;
      EXPECT_NEAR(scale.Hessian(sums[row]) / scale.per_hessian(),
                  hessian_factor * (at(kStep) - 2 * at(0) + at(-kStep)) / (kStep * kStep), 1e-4);
    }
  }
}

TEST(BoostingLoss, HubersGradientIsTheErrorCutAtItsQuantile) {
  Problem problem;
  problem.Add({}, {0, 0, 0, 0, 0});
  problem.targets = {-1, 2, -3, 4, -100};
  const std::unique_ptr<BoostingLoss> loss = MakeHuberLoss(problem.data(), 0.55);
  Gradients encoded(5, /*may_be_narrow=*/false);
  const GradientScale scale = loss->Differentiate(std::vector<double>(5), 0, encoded);
  const std::span<const GradientSum> sums = encoded.wide();
  const double gradients[] = {1, -2, 3, -3, 3};
  const double hessians[] = {1, 1, 1, 0.75, 0.03};
  for (size_t row = 0; row < 5; ++row) {
    EXPECT_NEAR(GradientScale::Gradient(sums[row]) / scale.per_gradient() * loss->gradient_unit(),
                gradients[row], 1e-9);
    EXPECT_NEAR(scale.Hessian(sums[row]) / scale.per_hessian(), hessians[row], 1e-9);
  }
}

TEST(BoostingLoss, DerivativesAgreeWithDifferences) {
  Problem problem;
  problem.Add({}, {0, 0, 0, 0, 0});
  problem.weights = {1, 2, 0.5, 3, 1};
  problem.targets = {-30, 4, 11, 0, 25};
  const TrainingData numbers = problem.data();
  ExpectDerivatives(problem, *MakeSquaredLoss(numbers), 0.5, 0.5);
  ExpectDerivatives(problem, *MakeQuantileLoss(numbers, 0.8, 2), 1, 0);

  // The loss is in units of the mean target, as its derivatives are.
  for (const double power : {1.0, 1.2, 1.5, 2.0}) {
    problem.targets = {power < 2 ? 0 : 0.1, 4, 1.1, 0.5, 2.5};
    ExpectDerivatives(problem, *MakeDevianceLoss(problem.data(), power), 0.5, 0.5);
  }

  problem.task = Task::kClassification;
  problem.classes = {0, 1, 1, 0, 1};
  problem.outputs = 2;
  ExpectDerivatives(problem, *MakeLogLoss(problem.data()), 1, 1);
  problem.outputs = 3;
  ExpectDerivatives(problem, *MakeLogLoss(problem.data()), 1, 1.5);
}

}  // namespace
}  // namespace fitd
