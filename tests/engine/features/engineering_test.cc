// Bins, ordinal codes, mean targets and dates.
#include "engine/base/random.h"
#include "tests/support/encoding.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsNan;
using testing::Key;

TEST(BinEncoder, UniformBinsAreEquallyWideAndOpenAtTheEnds) {
  Encoded encoded = Encode({"0", "1", "2", "9"}, {"-5", "3", "5.9", "100", ""},
                           {{"bins", 3.0}, {"binning", "uniform"}});
  EXPECT_THAT(encoded.features["c=..3"], ElementsAre(1, 0, 0, 0, 0.75));
  EXPECT_THAT(encoded.features["c=3..6"], ElementsAre(0, 1, 1, 0, 0));
  EXPECT_THAT(encoded.features["c=6.."], ElementsAre(0, 0, 0, 1, 0.25));
}

TEST(BinEncoder, QuantileBinsHoldEquallyManyRows) {
  Strings squares;
  for (int i = 0; i < 100; ++i) squares.push_back(std::to_string(i * i));
  const Encoded encoded = Encode(squares, {"0"}, {{"bins", 4.0}});
  EXPECT_EQ(encoded.training.size(), 4U);
  for (const auto& [name, values] : encoded.training)
    EXPECT_EQ(std::count(values.begin(), values.end(), 1), 25) << name;
}

TEST(BinEncoder, ACommonLeastValueGetsABinOfItsOwn) {
  EXPECT_THAT(Encode({"0", "0", "0", "0", "0", "7"}, {"0"}, {{"bins", 3.0}}).features,
              ElementsAre(Key("c=..7"), Key("c=7..")));
}

TEST(OrdinalEncoder, CodesFollowTheGivenOrder) {
  const ParamMap order = {{"order", "poor|decent|good"}};
  const Strings training = {"good", "poor", "good", "good"};
  EXPECT_THAT(
      Encode(training, {"poor", "Decent", "good", "superb"}, order, kUnscaled).features["c"],
      Near({1, 2, 3, 2.5}));
  EXPECT_TRUE(
      Refused(TryEncode({"good", "fine"}, {"good"}, order), reason::kInvalidParameter, {"fine"}));
}

const Strings kOneTarget = {"y"};

TEST(TargetEncoder, DrawsEachMeanTowardsTheOverallMean) {
  const Numbers y = {1, 3, 8, 12};
  Encoded encoded =
      Encode({"a", "a", "b", "c"}, {"a", "b", "new", ""}, {{"encode", "target"}, {"smooth", 2.0}},
             kUnscaled, {.names = kOneTarget, .numbers = y});
  EXPECT_THAT(encoded.features["c"], Near({(4 + 2 * 6) / 4.0, (8 + 2 * 6) / 3.0, 6, 6}));
}

TEST(TargetEncoder, ATrainingRowNeverSeesItsOwnTarget) {
  Random random(3);
  Strings categories;
  Numbers y;
  for (int row = 0; row < 200; ++row) {
    categories.push_back(fmt::format("level{}", random.Below(20)));
    y.push_back(random.Normal());
  }
  const auto value_of_first_row = [&] {
    return Encode(categories, {"level0"}, {{"encode", "target"}, {"smooth", 0.0}}, kUnscaled,
                  {.names = kOneTarget, .numbers = y})
        .training["c"][0];
  };
  const double before = value_of_first_row();
  y[0] += 1000;
  EXPECT_NEAR(value_of_first_row(), before, 1e-9);
}

TEST(TargetEncoder, GivesEachOfManyClassesItsShare) {
  const Strings names = {"x", "y", "z"};
  const std::vector<int32_t> classes = {0, 1, 2, 2};
  Encoded encoded =
      Encode({"a", "a", "b", "b"}, {"a", "b"}, {{"encode", "target"}, {"smooth", 0.0}}, kUnscaled,
             {.names = names, .classes = classes});
  EXPECT_THAT(encoded.features["c:x"], Near({0.5, 0}));
  EXPECT_THAT(encoded.features["c:z"], Near({0, 1}));
}

TEST(DateEncoder, TreesGetTheInstantAndItsPartsInUtc) {
  // The first is a Friday, 1 March, half an hour past midnight in UTC.
  Encoded encoded = Encode({"2024-01-01 05:00", "2024-06-15 17:00"},
                           {"2024-02-29T23:30:00-01:00", ""}, {}, kTrees);
  EXPECT_THAT(encoded.features["c"], ElementsAre(1709253000, IsNan()));
  EXPECT_THAT(encoded.features["c:month"], ElementsAre(3, IsNan()));
  EXPECT_THAT(encoded.features["c:day"], ElementsAre(1, IsNan()));
  EXPECT_THAT(encoded.features["c:weekday"], ElementsAre(5, IsNan()));
  EXPECT_THAT(encoded.features["c:hour"], ElementsAre(0, IsNan()));
}

TEST(DateEncoder, OthersGetIndicatorsOfThePartsThatCameRoundAgain) {
  Strings days;
  for (int day = 0; day < 56; ++day)
    days.push_back(fmt::format("2024-{:02}-{:02}", 1 + day / 31, 1 + day % 31));
  Encoded encoded = Encode(days, {"2025-01-06", ""});
  EXPECT_EQ(encoded.features.size(), 1U + 7U);
  EXPECT_THAT(encoded.features["c:weekday=1"], Near({1, 1 / 7.0}));
  EXPECT_THAT(Encode(days, {"2025-01-06"}, {{"parts", "month"}}).features,
              ElementsAre(Key("c:month=1"), Key("c:month=2")));
  EXPECT_TRUE(Refused(TryEncode(days, days, {{"parts", "mnth"}}), reason::kInvalidParameter,
                      {"\"month\""}));
}

}  // namespace
}  // namespace fitd
