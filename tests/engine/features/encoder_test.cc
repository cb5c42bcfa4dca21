// Numbers, categories and their options.
#include "tests/support/encoding.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsNan;
using testing::Key;

TEST(NumberEncoder, FillsMissingValues) {
  for (const auto& [method, fill] : std::vector<std::pair<ParamValue, double>>{{"auto", 4},
                                                                               {"mean", 4},
                                                                               {"median", 2.5},
                                                                               {"mode", 1},
                                                                               {"midrange", 5.5},
                                                                               {"out_of_range", -8},
                                                                               {7.5, 7.5}}) {
    Encoded encoded = Encode({"10", "1", "", "4", "1"}, {"", "3"}, {{"impute", method}}, kUnscaled);
    EXPECT_THAT(encoded.features["c"], Near({fill, 3}));
    EXPECT_EQ(encoded.counts.missing, 1U);
  }
}

TEST(NumberEncoder, Scales) {
  // The mean is 5 and the population's deviation 2.
  const Strings training = {"2", "4", "4", "4", "5", "5", "7", "9"};
  const auto scaled = [&](const char* method) {
    return Encode(training, {"2", "9", "16"}, {{"scale", method}}).features["c"];
  };
  EXPECT_THAT(scaled("auto"), Near({-1.5, 2, 5.5}));
  EXPECT_THAT(scaled("minmax"), Near({0, 1, 2}));
  EXPECT_THAT(scaled("symmetric"), Near({-1, 1, 3}));
  EXPECT_THAT(scaled("none"), Near({2, 9, 16}));
  EXPECT_THAT(Encode({"0.1", "0.1", "0.1"}, {"0.1", "1.1"}).features["c"], Near({0, 1}));
}

TEST(NumberEncoder, ScalesTheColumnAsFilled) {
  const Strings with_gaps = {"2", "", "", "", "5", "5", "7", "9"};
  EXPECT_THAT(Encode(with_gaps, {"", "9"}, {{"impute", 4.0}}).features["c"], Near({-0.5, 2}));
}

TEST(NumberEncoder, LeavesMissingValuesToTreesAndCanMarkThem) {
  Encoded encoded = Encode({"1", "3"}, {"", "2"}, {{"indicator", true}}, kTrees);
  EXPECT_THAT(encoded.features["c"], ElementsAre(IsNan(), 2));
  EXPECT_THAT(encoded.features["c=(missing)"], ElementsAre(1, 0));
}

const Strings kColours = {"red", "red", "blue", "green", ""};

TEST(CategoryEncoder, UnseenCategoriesAndMissingValuesTakeTheTrainingShares) {
  Encoded encoded = Encode({"red", "red", "blue", "green"}, {"red", "blue", "pink", ""});
  EXPECT_THAT(encoded.features, ElementsAre(Key("c=blue"), Key("c=green"), Key("c=red")));
  EXPECT_THAT(encoded.features["c=blue"], ElementsAre(0, 1, 0.25, 0.25));
  EXPECT_THAT(encoded.features["c=red"], ElementsAre(1, 0, 0.5, 0.5));
  EXPECT_EQ(encoded.counts.unseen, 1U);
  EXPECT_EQ(encoded.counts.missing, 1U);
}

TEST(CategoryEncoder, MissingValuesInTrainingAreACategory) {
  Encoded encoded = Encode(kColours, {"red", "pink", ""});
  EXPECT_THAT(encoded.features["c=(missing)"], ElementsAre(0, 0.2, 1));
  EXPECT_THAT(encoded.features["c=red"], ElementsAre(1, 0.4, 0));
}

TEST(CategoryEncoder, AnUnseenCategoryIsNotTheDroppedOne) {
  Encoded encoded =
      Encode({"red", "red", "blue", "green"}, {"blue", "pink"}, {}, {.drop_first_category = true});
  EXPECT_THAT(encoded.features, ElementsAre(Key("c=green"), Key("c=red")));
  EXPECT_THAT(encoded.features["c=red"], ElementsAre(0, 0.5));
}

TEST(CategoryEncoder, TreesGetCodesInSortedOrder) {
  EXPECT_THAT(Encode(kColours, {"red", "blue", "pink", ""}, {}, kTrees).features["c"],
              ElementsAre(2, 0, IsNan(), IsNan()));
  EXPECT_THAT(Encode({"10", "9", "2"}, {"10", "2.0"}, {{"type", "category"}}, kTrees).features["c"],
              ElementsAre(2, 0));
  EXPECT_THAT(Encode({"01", "1"}, {"1", "001"}, {}, kTrees).features["c"], ElementsAre(1, IsNan()));
}

TEST(CategoryEncoder, FillsMissingValues) {
  EXPECT_THAT(Encode(kColours, {"", "pink"}, {{"impute", "mode"}}).features["c=red"],
              ElementsAre(1, 0.6));
  EXPECT_THAT(Encode(kColours, {"", "red"}, {{"impute", "none"}}).features["c=none"],
              ElementsAre(1, 0));
}

TEST(CategoryEncoder, MergesSpellingsUnlessToldToKeepCase) {
  const Strings training = {"Köln", "Köln", "KÖLN", "Bonn"};
  Encoded folded = Encode(training, {"ko\u0308ln", "BONN"});
  EXPECT_THAT(folded.features["c=Köln"], ElementsAre(1, 0));
  EXPECT_THAT(folded.warnings, ElementsAre("SPELLINGS_MERGED"));
  Encoded kept = Encode(training, {"Ko\u0308ln", "KÖLN"}, {{"case", "keep"}});
  EXPECT_THAT(kept.features["c=Köln"], ElementsAre(1, 0));
  EXPECT_THAT(kept.warnings, ElementsAre());
}

TEST(CategoryEncoder, PoolsRareCategoriesAndWarnsWhenThatLosesMuch) {
  const auto with_rare_categories = [](size_t common_rows) {
    Strings training(common_rows, "common");
    for (int i = 0; i < 100; ++i) training.push_back(fmt::format("rare{}", i));
    return Encode(training, {"rare7", "common"});
  };
  Encoded few = with_rare_categories(500);
  EXPECT_THAT(few.features, ElementsAre(Key("c=(rare)"), Key("c=common")));
  EXPECT_THAT(few.features["c=(rare)"], ElementsAre(1, 0));
  EXPECT_THAT(few.warnings, ElementsAre());
  EXPECT_THAT(with_rare_categories(10).warnings, ElementsAre("LEVELS_POOLED"));
}

// 300 levels of 5 rows, which sort by their numbers.
Strings ManyCategories() {
  Strings many;
  for (int i = 0; i < 1500; ++i) many.push_back(fmt::format("v{:03}", i % 300));
  return many;
}

TEST(CategoryEncoder, GivesEachOfManyCategoriesASparseIndicator) {
  Encoded sparse = Encode(ManyCategories(), {"v000", "v299", "new", ""}, {{"indicator", true}},
                          {.drop_first_category = true, .sparse = true});
  EXPECT_EQ(sparse.features.size(), 301U);
  EXPECT_THAT(sparse.features["c=v000"], ElementsAre(1, 0, 0, 0));
  EXPECT_THAT(sparse.features["c=v299"], ElementsAre(0, 1, 0, 0));
  EXPECT_THAT(sparse.features["c=(missing)"], ElementsAre(0, 0, 0, 1));
  EXPECT_EQ(sparse.counts.unseen, 1U);
  EXPECT_THAT(sparse.warnings, ElementsAre());
}

TEST(CategoryEncoder, PoolsCommonCategoriesOnlyForADenseLearnerWithoutATargetAndUnasked) {
  const Encoded capped = Encode(ManyCategories(), {"v000"});
  EXPECT_EQ(std::ssize(capped.features), kMaxCategories);
  EXPECT_THAT(capped.warnings, ElementsAre("LEVELS_POOLED"));
  EXPECT_EQ(Encode(ManyCategories(), {"v000"}, {{"encode", "one_hot"}}).features.size(), 300U);
}

TEST(CategoryEncoder, GivesTreesPagesOfCodesAndStatistics) {
  const Strings names = {"y"};
  Numbers targets;
  for (int i = 0; i < 1500; ++i) targets.push_back(i % 300);
  Encoded paged = Encode(ManyCategories(), {"v007", "v253", "v254", "v299", "new"}, {}, kTrees,
                         {.names = names, .numbers = targets});
  const auto missing_value = testing::IsNan();
  EXPECT_THAT(paged.features["c:page_1"], ElementsAre(7, 253, 254, 254, missing_value));
  EXPECT_THAT(paged.features["c:page_2"], ElementsAre(46, 46, 0, 45, missing_value));
  // Nothing varies within a level, so nothing is smoothed.
  EXPECT_THAT(paged.features["c:mean_target"], Near({7, 253, 254, 299, 149.5}, 1e-6));
  EXPECT_THAT(paged.features["c:count"], ElementsAre(5, 5, 5, 5, 0));
  EXPECT_THAT(paged.warnings, ElementsAre());
}

TEST(CategoryEncoder, LeavesUnlabelledRowsOutOfTheMeans) {
  const Strings names = {"no", "yes"};
  std::vector<int32_t> classes(1500, -1);
  for (int i = 0; i < 900; ++i) classes[i] = i % 2;
  Encoded paged = Encode(ManyCategories(), {"v000", "v001", "new"}, {}, kTrees,
                         {.names = names, .classes = classes, .positive = 1});
  EXPECT_THAT(paged.features["c:mean_target"], Near({0, 1, 0.5}, 1e-9));
}

TEST(CategoryEncoder, KeepsAGroupsTargetsOutOfItsOwnMeans) {
  const Strings names = {"y"};
  Numbers targets;
  std::vector<int32_t> groups;
  for (int i = 0; i < 1500; ++i) targets.push_back(groups.emplace_back(i % 300));
  Encoded paged = Encode(ManyCategories(), {"v000"}, {}, kTrees,
                         {.names = names, .numbers = targets, .groups = groups});
  EXPECT_THAT(paged.training["c:mean_target"], Near(Numbers(1500, 149.5), 1e-9));
}

TEST(ColumnOptions, TheWildcardSetsWhatSuitsAndYieldsToAColumnsOwn) {
  const ParamMap wildcard = {{"impute", "median"}, {"scale", "minmax"}, {"case", "keep"}};
  FITD_ASSERT_OK(CheckWildcardOptions(wildcard));
  FITD_ASSERT_OK_AND_ASSIGN(
      const ResolvedColumn number,
      ResolveColumn({"n", ColumnType::kNumber}, {{"scale", "none"}}, wildcard));
  EXPECT_EQ(number.options.Choice("impute"), "median");
  EXPECT_EQ(number.options.Choice("scale"), "none");
  FITD_ASSERT_OK_AND_ASSIGN(const ResolvedColumn category,
                            ResolveColumn({"c", ColumnType::kCategory}, {}, wildcard));
  EXPECT_EQ(category.options.Choice("impute"), "auto");
  EXPECT_EQ(category.options.Choice("case"), "keep");
}

TEST(ColumnOptions, MistakesAreRefused) {
  EXPECT_TRUE(Refused(CheckWildcardOptions({{"impute", "medain"}}), reason::kInvalidParameter,
                      {"\"median\""}));
  EXPECT_TRUE(Refused(CheckWildcardOptions({{"scael", "none"}}), reason::kUnknownParameter,
                      {"did you mean \"scale\"?"}));
  EXPECT_TRUE(Refused(ResolveColumn({"c", ColumnType::kCategory}, {{"impute", "mean"}}, {}),
                      reason::kInvalidParameter, {"\"c\"", "for numbers"}));
}

}  // namespace
}  // namespace fitd
