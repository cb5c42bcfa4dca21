#include "client/fitctl/page/projection_cards.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "client/fitctl/page/layout.h"
#include "client/fitctl/page/plot.h"

namespace fitd::fitctl {
namespace {

constexpr size_t kMostNamedGroups = 20;

Html Scatter(const v1::Projection& projection) {
  // Shorter names first, so that cluster 2 comes before cluster 10.
  std::map<std::pair<size_t, std::string>, std::vector<Point>> groups;
  for (int i = 0;
       i < std::min({projection.x_size(), projection.y_size(), projection.groups_size()}); ++i) {
    const std::string& group = projection.groups(i);
    groups[{group.size(), group}].push_back({projection.x(i), projection.y(i), group});
  }
  Plot plot{{"first principal axis"}, {"second principal axis"}};
  for (auto& [key, points] : groups) {
    plot.series.push_back({groups.size() <= kMostNamedGroups ? key.second : "", Mark::kDots,
                           static_cast<int>(plot.series.size()), std::move(points)});
  }
  return Draw(plot);
}

Html Scree(const google::protobuf::RepeatedField<double>& fractions) {
  Series own{"per component", Mark::kColumns, 0};
  Series together{"cumulative", Mark::kLineAndDots, 1};
  double total = 0;
  for (const double fraction : fractions) {
    const auto number = static_cast<double>(own.points.size() + 1);
    total += fraction;
    own.points.push_back(
        {number, fraction, fmt::format("component {}: {:.1f}%", number, 100 * fraction)});
    together.points.push_back({number, total, fmt::format("{:.1f}%", 100 * total)});
  }
  return Draw(Plot{{"component", Spacing::kWhole},
                   {"explained variance", Spacing::kLinear, {0, 1}},
                   {own, together}});
}

}  // namespace

Html ProjectionCards(const v1::Projection& projection,
                     const google::protobuf::RepeatedField<double>& fractions) {
  return Cards({{"The rows in two dimensions",
                 fmt::format("The two axes show {:.0f}% of these rows' variance; what overlaps "
                             "here may differ in the rest.",
                             100 * projection.explained_variance()),
                 Scatter(projection)},
                {"Scree plot", "Components past the elbow add little.", Scree(fractions)}});
}

}  // namespace fitd::fitctl
