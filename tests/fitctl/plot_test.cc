// Escaping, scales, and where plots put things.
#include "client/fitctl/page/plot.h"

#include <gmock/gmock.h>

#include <cfloat>
#include <cmath>
#include <random>

#include "client/fitctl/page/report_pages.h"
#include "tests/fitctl/sample_results.h"

namespace fitd::fitctl {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

std::vector<std::string> Labels(const Axis& axis, const std::vector<double>& values) {
  const Scale scale(axis, values);
  std::vector<std::string> labels;
  for (const Tick& tick : scale.ticks()) labels.push_back(tick.label);
  return labels;
}

TEST(Html, TextIsEscapedOnceAndOpensNoHole) {
  const Html inner = Html::Of(R"(<b title="{}">{}</b>)", "\"'{}", "<i>&amp;\x1b\xff");
  EXPECT_EQ(Html::Of("<p>{}</p>", inner).markup(),
            R"(<p><b title="&quot;&#39;{}">&lt;i&gt;&amp;amp;\x1b\xff</b></p>)");
}

TEST(Scale, TicksAreRoundAndShort) {
  EXPECT_THAT(Labels({}, {0, 1}), ElementsAre("0", "0.2", "0.4", "0.6", "0.8", "1.0"));
  EXPECT_THAT(Labels({}, {-4e4, 1.4e5}), ElementsAre("-50k", "0", "50k", "100k", "150k"));
  EXPECT_THAT(Labels({}, {2007, 2009}),
              ElementsAre("2007.0", "2007.5", "2008.0", "2008.5", "2009.0"));
  EXPECT_THAT(Labels({"", Spacing::kWhole}, {1, 3}), ElementsAre("1", "2", "3"));
  EXPECT_THAT(Labels({"", Spacing::kLogarithmic}, {0.01, 70}),
              ElementsAre("0.01", "0.1", "1", "10", "100"));
  EXPECT_DOUBLE_EQ(Scale({"", Spacing::kLogarithmic}, {0.01, 100}).Position(1), 0.5);
  EXPECT_DOUBLE_EQ(Scale({"", Spacing::kLogarithmic}, {0, 100}).Position(20), 0.2);
}

TEST(Scale, AnyRangeGetsAFewTicksWhoseLabelsReadBack) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit(-1, 1);
  for (int round = 0; round < 3000; ++round) {
    const double low = unit(random) * std::pow(10, (round % 2 == 0 ? 280 : 12) * unit(random));
    const double high = low + std::abs(low) * std::pow(10, 10 * unit(random) - 7);
    const Scale scale({"", static_cast<Spacing>(round % 3)}, {low, high});
    SCOPED_TRACE(testing::PrintToString(std::pair(low, high)));
    const std::vector<Tick>& ticks = scale.ticks();
    ASSERT_GE(ticks.size(), 2);
    ASSERT_LE(ticks.size(), 8);
    ASSERT_LE(scale.Position(low), scale.Position(high));
    for (size_t i = 1; i < ticks.size(); ++i) {
      const char suffix = ticks[i].label.back();
      const double factor = suffix == 'k' ? 1e3 : suffix == 'M' ? 1e6 : suffix == 'G' ? 1e9 : 1;
      ASSERT_NEAR(std::stod(ticks[i].label) * factor, ticks[i].value,
                  (ticks[i].value - ticks[i - 1].value) / 1000);
    }
  }
}

TEST(Plot, MarksLieWhereTheirValuesBelong) {
  const Plot plot{{.includes = {0, 10}},
                  {.includes = {0, 1}},
                  {{"cluster 1", Mark::kDots, 11, {{2.5, 0.1}, {NAN, 0.5}}},
                   {"", Mark::kColumns, 0, {{4, 0.6}, {6, 0.2}}}}};
  EXPECT_THAT(Draw(plot).markup(),
              AllOf(HasSubstr(R"(c1 again"><circle cx="25.00%" cy="90.00%")"),
                    HasSubstr(R"(x="31.00%" y="40.00%" width="18.00%" height="60.00%")"),
                    HasSubstr("cluster 1"), Not(HasSubstr("nan"))));
  EXPECT_TRUE(Draw(Plot{{}, {}, {{"", Mark::kGuide, 0, {{0, 0}, {1, 1}}}}}).empty());
  EXPECT_THAT(
      Draw(std::vector<Bar>{{"up", 3}, {"down", -1}}).markup(),
      AllOf(HasSubstr(R"(x="25.00%" width="75.00%")"), HasSubstr(R"(x="0.00%" width="25.00%")")));
}

TEST(Plot, TheCurvesStartAtARecallOfZero) {
  const std::string page = ReportPage(SampleClassification(2), "rows.csv");
  EXPECT_THAT(page, HasSubstr("\"0.00,100.00 0.00,80.00 10.00,40.00 100.00,0.00 \""));
  EXPECT_THAT(page, HasSubstr("\"0.00,0.00 20.00,0.00 20.00,25.00 60.00,25.00 60.00,70.00 "
                              "100.00,70.00 \""));
}

TEST(Plot, NoNumberPutsAMarkNowhere) {
  for (const double odd : {0.0, 7.0, DBL_MAX, DBL_TRUE_MIN, HUGE_VAL, std::nan("")}) {
    for (const double flip : {1, -1}) {
      for (v1::ModelVersion version : {SampleVersion(SampleClassification(2)),
                                       SampleVersion(SampleRegression()), SampleLeaderboard()}) {
        double next = odd;
        ChangeNumbers(version, [&](double) { return next *= flip; });
        EXPECT_THAT(ReportPage(version),
                    Not(ContainsRegex(" (c?[xy][12]?|r|width|height|points)=\"[^\"]*(nan|inf)")))
            << odd;
      }
    }
  }
}

TEST(Plot, AnEmptyResultHasNoEmptyCards) {
  EXPECT_THAT(ReportPage(v1::Evaluation(), ""), HasSubstr("<main>\n</main>"));
  EXPECT_THAT(ReportPage(v1::CrossValidation()), HasSubstr("<main>\n</main>"));
  EXPECT_THAT(ReportPage(v1::ModelVersion()),
              AllOf(HasSubstr("no scores"), Not(HasSubstr("<svg"))));
}

}  // namespace
}  // namespace fitd::fitctl
