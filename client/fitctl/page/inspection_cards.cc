#include "client/fitctl/page/inspection_cards.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>

#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/report/inspection_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

Card TimeCard(const v1::TimeCurve& curve) {
  if (curve.periods().empty()) return {};
  Plot plot{{"period of " + curve.column(), Spacing::kWhole},
            {curve.subject()},
            {{"actual", Mark::kLineAndDots, 1}, {"predicted", Mark::kLineAndDots, 0}}};
  for (const v1::Period& period : curve.periods()) {
    const auto x = static_cast<double>(plot.series[0].points.size() + 1);
    plot.series[0].points.push_back(
        {x, period.actual(), period.start() + ": " + Figure(period.actual())});
    plot.series[1].points.push_back(
        {x, period.predicted(), period.start() + ": " + Figure(period.predicted())});
  }
  return {"Actual against predicted over time",
          "The first period starts at " + curve.periods(0).start() + ", and the last at " +
              curve.periods().rbegin()->start() + ".",
          Draw(plot)};
}

// A line for numbers, and else bars.
Card DependenceCard(const v1::PartialDependence& curve) {
  Series line{"", Mark::kLineAndDots};
  std::vector<Bar> bars;
  for (const v1::DependencePoint& point : curve.points()) {
    bars.push_back({point.value(), point.mean(), Figure(point.mean())});
    double x = 0;
    const bool is_number = absl::SimpleAtod(point.value(), &x) && std::isfinite(x);
    if (is_number && (line.points.empty() || x > line.points.back().x))
      line.points.push_back({x, point.mean(), point.value() + ": " + Figure(point.mean())});
  }
  return {DependenceTable(curve).title, "The mean prediction if all rows had this value.",
          line.points.size() == bars.size()
              ? Draw(Plot{{curve.column()}, {"mean prediction"}, {line}})
              : Draw(bars)};
}

Card ShapCard(const v1::ShapSummary& summary) {
  constexpr int kMostColumns = 20;
  std::vector<Bar> bars;
  for (int i = 0; i < std::min(summary.columns_size(), kMostColumns); ++i) {
    const v1::ShapColumn& column = summary.columns(i);
    bars.push_back({column.column(), column.mean_absolute(), Figure(column.mean_absolute())});
  }
  return {"SHAP summary", ShapTable(summary).title + ", by their mean size.", Draw(bars)};
}

}  // namespace

Html InspectionCards(const v1::Evaluation& evaluation) {
  Html cards;
  for (const auto& [title, table] : SegmentTables(evaluation))
    cards += Cards({{title, "", TableOf(table)}});
  std::vector<Card> plots = {TimeCard(evaluation.over_time()), ShapCard(evaluation.shap_summary())};
  for (const v1::PartialDependence& curve : evaluation.partial_dependence())
    plots.push_back(DependenceCard(curve));
  return cards + Cards(plots);
}

}  // namespace fitd::fitctl
