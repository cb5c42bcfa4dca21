#include "engine/learners/trees/forest.h"

#include <cmath>
#include <limits>

#include "engine/base/random.h"
#include "engine/learners/trees/scoring/forest_evaluator.h"
#include "tests/support/problem.h"
#include "tests/support/simd_targets.h"
#include "tests/support/status_matchers.h"

namespace fitd {
namespace {

struct ForestShape {
  const char* name;
  size_t numbers;
  std::vector<int> categories;  // Of each category.
  size_t trees;
  size_t max_leaves;
  size_t thresholds;  // Distinct ones for each number.
  size_t outputs = 1;
  size_t leaf_width = 1;
  bool suits_bytes = true;
  bool suits_row_scorer = true;

  std::vector<FeatureInfo> Features() const {
    std::vector<FeatureInfo> features(numbers);
    for (const int count : categories) features.push_back({"", FeatureKind::kCategory, count});
    return features;
  }

  // Timestamps, which a float could not tell apart.
  double Threshold(Random& random) const {
    return 1.7e9 + static_cast<double>(random.Below(thresholds));
  }
};

Forest RandomForest(const ForestShape& shape, Random& random) {
  const std::vector<FeatureInfo> features = shape.Features();
  Forest forest{.base = std::vector<double>(shape.outputs, 0.1), .leaf_width = shape.leaf_width};
  for (size_t t = 0; t < shape.trees; ++t) {
    Tree& tree = forest.trees.emplace_back();
    const size_t splits = t % 5 == 4 ? random.Below(3) : shape.max_leaves - 1;
    for (size_t i = 0; i < splits; ++i) {
      Split split{.leaf = static_cast<uint32_t>(random.Below(i + 1)),
                  .feature = static_cast<uint32_t>(random.Below(features.size())),
                  .missing_right = random.Below(2) == 1};
      if (split.feature < shape.numbers) {
        split.threshold = shape.Threshold(random);
      } else {
        split.category_set = static_cast<int32_t>(tree.category_sets.size());
        CategorySet& set = tree.category_sets.emplace_back();
        for (int category = 0; category < features[split.feature].categories; ++category) {
          if (random.Below(2) == 1) set.Add(category);
        }
      }
      tree.splits.push_back(split);
    }
    tree.leaf_values.resize(tree.leaves() * shape.leaf_width);
    for (double& value : tree.leaf_values) value = random.Normal();
    tree.leaf_fractions.assign(tree.leaves(), 1.0F / static_cast<float>(tree.leaves()));
  }
  return forest;
}

// Values at, just below and just above thresholds; levels; and gaps.
std::vector<double> RandomBlock(const ForestShape& shape, size_t rows, Random& random) {
  std::vector<double> values;
  for (const FeatureInfo& feature : shape.Features()) {
    for (size_t row = 0; row < rows; ++row) {
      const double at = shape.Threshold(random);
      const std::array near = {at, std::nextafter(at, 0), std::nextafter(at, 1e300)};
      const double value = feature.categories > 0
                               ? static_cast<double>(random.Below(feature.categories))
                               : near[random.Below(3)];
      values.push_back(random.Below(8) == 0 ? kNaN : value);
    }
  }
  return values;
}

// The definition in forest.h, word for word.
std::vector<double> PlainSums(const Forest& forest, const FeatureBlock& block) {
  std::vector<double> out;
  for (size_t row = 0; row < block.rows; ++row) {
    std::vector<double> sums = forest.base;
    size_t output = 0;
    for (const Tree& tree : forest.trees) {
      size_t leaf = 0;
      for (size_t i = 0; i < tree.splits.size(); ++i) {
        const Split& split = tree.splits[i];
        if (split.leaf != leaf) continue;
        const double value = block.feature(split.feature)[row];
        bool right = split.missing_right;
        if (!std::isnan(value)) {
          right =
              split.category_set == Split::kNumeric
                  ? value > split.threshold
                  : tree.category_sets[split.category_set].Contains(static_cast<uint8_t>(value));
        }
        if (right) leaf = i + 1;
      }
      for (size_t k = 0; k < forest.leaf_width; ++k) {
        sums[output++ % sums.size()] += tree.leaf_values[leaf * forest.leaf_width + k];
      }
    }
    out.insert(out.end(), sums.begin(), sums.end());
  }
  return out;
}

std::vector<double> Evaluate(const ForestEvaluator& evaluator, const FeatureBlock& block) {
  std::vector<double> out(block.rows * evaluator.forest().outputs());
  evaluator.Evaluate(block, out);
  return out;
}

std::string BytesOf(const Forest& forest) {
  const ArchiveWriter out;
  SaveForest(forest, out);
  return out.Bytes();
}

absl::StatusOr<Forest> Load(const std::string& bytes, const ForestShape& shape) {
  FITD_ASSIGN_OR_RETURN(const ArchiveReader in, ArchiveReader::Open(bytes));
  return LoadForest(in, shape.Features(), shape.outputs);
}

class EveryForest : public testing::TestWithParam<ForestShape> {};

TEST_P(EveryForest, ReloadedAndEvaluatedOnEachSimdTargetMatchesThePlainWalk) {
  const ForestShape& shape = GetParam();
  Random random(1);
  const Forest forest = RandomForest(shape, random);
  ASSERT_EQ(ByteForest::Suits(forest), shape.suits_bytes);
  ASSERT_EQ(shape.suits_bytes && RowScorer::Suits(ByteForest(forest)), shape.suits_row_scorer);
  FITD_ASSERT_OK_AND_ASSIGN(Forest reloaded, Load(BytesOf(forest), shape));
  EXPECT_EQ(BytesOf(reloaded), BytesOf(forest));

  const ForestEvaluator evaluator(std::move(reloaded));
  for (const size_t rows : {1, 20, 33, 129, 256}) {
    const std::vector<double> values = RandomBlock(shape, rows, random);
    const FeatureBlock block{values.data(), rows};
    const std::vector<double> expected = PlainSums(forest, block);
    OnEverySimdTarget([&] { EXPECT_EQ(Evaluate(evaluator, block), expected) << rows; });
  }
}

INSTANTIATE_TEST_SUITE_P(
    Shapes, EveryForest,
    testing::Values(ForestShape{"Numbers", 28, {}, 130, 31, 200},
                    ForestShape{"Categories", 2, {2, 17, 255}, 128, 20, 9},
                    ForestShape{"MoreThresholdsThanAByteRanks", 1, {}, 128, 31, 2000},
                    ForestShape{"TreesTakeTurns", 5, {4}, 201, 8, 20, 3},
                    ForestShape{"MoreChannelsThanASignedByteNumbers", 250, {}, 640, 5, 9},
                    ForestShape{"AsManyLeavesAsAByteNumbers", 2, {3}, 64, 256, 50},
                    ForestShape{"ManyFeatures", 400, {9}, 600, 4, 5, 1, 1, true, false},
                    ForestShape{"DeepTrees", 4, {200}, 6, 700, 999, 2, 1, false, false},
                    ForestShape{"WideLeaves", 4, {}, 9, 40, 30, 3, 3, false, false},
                    ForestShape{"NoTrees", 1, {}, 0, 1, 1}),
    [](const auto& test) { return test.param.name; });

const ForestShape kSmall{"Small", 2, {12}, 3, 5, 9};

TEST(LoadForest, NamesWhatIsWrong) {
  const auto refuses = [](std::string_view array, void (*damage)(Forest&)) {
    Random random(2);
    Forest forest = RandomForest(kSmall, random);
    damage(forest);
    EXPECT_TRUE(Refused(Load(BytesOf(forest), kSmall), reason::kDamagedFile, {array}));
  };
  refuses("split_leaves", [](Forest& f) { f.trees[0].splits[2].leaf = 3; });
  refuses("split_tests", [](Forest& f) { f.trees[0].splits[0].feature = 3; });
  refuses("thresholds", [](Forest& f) { f.trees[0].splits[0] = {.threshold = kNaN}; });
  refuses("leaf_width", [](Forest& f) { f.leaf_width = 0; });
  refuses("base", [](Forest& f) { f.base.push_back(0); });
  refuses("leaf_values", [](Forest& f) { f.trees[1].leaf_values.pop_back(); });
  refuses("leaf_values", [](Forest& f) { f.trees[1].leaf_values[0] = kNaN; });
  refuses("leaf_values", [](Forest& f) { f.trees[0].leaf_values[0] = f.base[0] = 1e308; });
  refuses("leaf_shares", [](Forest& f) { f.trees[0].leaf_fractions[0] = -1; });
}

TEST(LoadForest, AnyChangedByteIsRefusedOrStillGivesFiniteSums) {
  Random random(3);
  const std::string bytes = BytesOf(RandomForest(kSmall, random));
  const std::vector<double> values = RandomBlock(kSmall, 40, random);
  size_t refused = 0;
  for (size_t at = 0; at < bytes.size(); ++at) {
    for (const int flip : {0x01, 0x7F, 0x80}) {
      std::string damaged = bytes;
      damaged[at] = static_cast<char>(damaged[at] ^ flip);
      absl::StatusOr<Forest> forest = Load(damaged, kSmall);
      refused += forest.ok() ? 0 : 1;
      if (!forest.ok()) continue;
      const ForestEvaluator evaluator(*std::move(forest));
      for (const double sum : Evaluate(evaluator, {values.data(), 40})) {
        ASSERT_TRUE(std::isfinite(sum)) << at;
      }
    }
  }
  EXPECT_GT(refused, 0);
}

}  // namespace
}  // namespace fitd
