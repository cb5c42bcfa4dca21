#include "client/fitctl/page/residual_cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {
namespace {

constexpr int kMostTargets = 10;

// The number of points in each of some equal ranges of y, at the middle of that range.
std::vector<Point> HistogramOfY(const std::vector<Point>& points) {
  const auto [least, greatest] = std::minmax_element(
      points.begin(), points.end(), [](const Point& a, const Point& b) { return a.y < b.y; });
  const double range = greatest->y - least->y;
  if (!std::isnormal(range)) return {{least->y, static_cast<double>(points.size())}};
  const int count = static_cast<int>(std::ceil(std::sqrt(points.size())));
  std::vector<Point> bins;
  for (int i = 0; i < count; ++i) bins.push_back({least->y + range / count * (i + 0.5), 0});
  for (const Point& point : points) {
    ++bins[std::min(count - 1, static_cast<int>((point.y - least->y) / range * count))].y;
  }
  return bins;
}

Html TargetCards(const v1::Residuals& residuals, size_t scored_rows) {
  std::vector<Point> predictions;
  std::vector<Point> errors;
  std::vector<double> values;
  for (int i = 0; i < std::min(residuals.actual_size(), residuals.predicted_size()); ++i) {
    const double actual = residuals.actual(i);
    const double predicted = residuals.predicted(i);
    if (!std::isfinite(actual - predicted)) continue;
    predictions.push_back({predicted, actual});
    errors.push_back({predicted, actual - predicted});
    values.insert(values.end(), {actual, predicted});
  }
  if (predictions.empty()) return {};
  const auto [low, high] = std::minmax_element(values.begin(), values.end());
  const std::string predicted = "predicted " + residuals.target();
  const Plot ground_truth{
      {predicted},
      {"actual " + residuals.target()},
      {{"", Mark::kGuide, 0, {{*low, *low}, {*high, *high}}}, {"", Mark::kDots, 0, predictions}}};
  const Plot pattern{{predicted},
                     {"actual − predicted"},
                     {{"", Mark::kLevel, 0, {{0, 0}}}, {"", Mark::kDots, 0, errors}}};
  const Plot sizes{{"actual − predicted"},
                   {"rows", Spacing::kWhole},
                   {{"", Mark::kColumns, 0, HistogramOfY(errors)}}};
  return Cards(
      {{"Actual against predicted", "A perfect prediction lies on the line.", Draw(ground_truth)},
       {"Residuals", "A curve or a funnel is a pattern that the model missed.", Draw(pattern)},
       {"Distribution of the residuals",
        predictions.size() < scored_rows
            ? fmt::format("These plots show {} of the {}.", Grouped(predictions.size()),
                          Count(scored_rows, "row"))
            : "Ideally narrow, and centred on 0.",
        Draw(sizes)}});
}

}  // namespace

Html ResidualCards(const v1::Evaluation& evaluation) {
  Html cards;
  const int shown = std::min(evaluation.residuals_size(), kMostTargets);
  for (int i = 0; i < shown; ++i) cards += TargetCards(evaluation.residuals(i), evaluation.rows());
  const int rest = evaluation.residuals_size() - shown;
  return cards + Notes({rest > 0 ? fmt::format("And {}.", Count(rest, "more target")) : ""});
}

}  // namespace fitd::fitctl
