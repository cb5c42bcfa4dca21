#include "client/fitctl/page/plot.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {
namespace {

constexpr int kColours = 10;

std::string Percentage(double fraction) { return fmt::format("{:.2f}%", 100 * fraction); }

std::string ColourClass(int colour) {
  return fmt::format("c{}{}", colour % kColours, colour / kColours % 2 == 1 ? " again" : "");
}

bool IsGuide(const Series& series) {
  return series.mark == Mark::kGuide || series.mark == Mark::kLevel;
}

std::string SeriesClass(const Series& series) {
  if (IsGuide(series)) return "guide";
  if (series.mark == Mark::kRings) return "rings";
  constexpr size_t kCrowd = 60;
  const bool crowded = series.mark == Mark::kDots && series.points.size() > kCrowd;
  return ColourClass(series.colour) + (crowded ? " crowd" : "");
}

Html Tooltip(const Point& point) {
  return point.note.empty() ? Html() : Html::Of("<title>{}</title>", point.note);
}

double ColumnWidth(const Series& series) {
  std::vector<double> places;
  for (const Point& point : series.points) places.push_back(point.x);
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  double width = places.size() < 2 ? 1 : places[1] - places[0];
  for (size_t i = 2; i < places.size(); ++i) width = std::min(width, places[i] - places[i - 1]);
  return width;
}

Scale HorizontalScale(const Plot& plot) {
  std::vector<double> values;
  for (const Series& series : plot.series) {
    if (series.mark == Mark::kLevel) continue;
    const double reach = series.mark == Mark::kColumns ? ColumnWidth(series) / 2 : 0;
    for (const Point& point : series.points) {
      values.insert(values.end(), {point.x - reach, point.x + reach});
    }
  }
  return {plot.x, values};
}

Scale VerticalScale(const Plot& plot) {
  std::vector<double> values;
  for (const Series& series : plot.series) {
    if (series.mark == Mark::kColumns) values.push_back(0);
    for (const Point& point : series.points) values.push_back(point.y);
  }
  return {plot.y, values};
}

// The area within the axes.
class Canvas {
 public:
  explicit Canvas(const Plot& plot) : x_(HorizontalScale(plot)), y_(VerticalScale(plot)) {}

  std::string WidestLabelOfY() const {
    return std::max_element(
               y_.ticks().begin(), y_.ticks().end(),
               [](const Tick& a, const Tick& b) { return Width(a.label) < Width(b.label); })
        ->label;
  }

  Html Grid() const {
    Html grid;
    for (const auto& [value, label] : y_.ticks()) {
      const std::string y = Percentage(Down(value));
      grid += Html::Of(R"(<line x2="100%" y1="{}" y2="{}"/>)"
                       R"(<text class="y" x="-8" y="{}" dy="4">{}</text>)",
                       y, y, y, label);
    }
    const size_t stride = LabelStride();
    for (size_t i = 0; i < x_.ticks().size(); ++i) {
      const double across = x_.Position(x_.ticks()[i].value);
      const std::string x = Percentage(across);
      const std::string& label = x_.ticks()[i].label;
      grid += Html::Of(R"(<line x1="{}" x2="{}" y2="100%"/>)", x, x);
      if (i % stride != 0) continue;
      // Half of a long label would not fit in the margin.
      const bool long_label = Width(label) > 6;
      grid += Html::Of(R"(<text class="{}" x="{}" y="100%" dy="18">{}</text>)",
                       long_label && across < 0.01   ? "first"
                       : long_label && across > 0.99 ? "last"
                                                     : "x",
                       x, label);
    }
    return Html::Of(R"(<g class="grid">{}</g>)", grid);
  }

  Html Marks(const Series& series) const {
    switch (series.mark) {
      case Mark::kLine:
      case Mark::kGuide:
        return series.points.size() == 1 ? Dots(series, 3) : Line(series);
      case Mark::kLineAndDots:
        return Line(series) + Dots(series, 3.2);
      case Mark::kDots:
        return Dots(series, 3.2);
      case Mark::kRings:
        return Dots(series, 6.5);
      case Mark::kColumns:
        return Columns(series);
      case Mark::kLevel:
        return Levels(series);
    }
    return {};
  }

 private:
  double Down(double y) const { return 1 - y_.Position(y); }

  // Labels every tick, or every second or third where they would touch under a narrow plot.
  size_t LabelStride() const {
    // In characters, which the labels of y share.
    const double room = std::max(15.0, 37 - static_cast<double>(Width(WidestLabelOfY())));
    size_t widest = 0;
    for (const Tick& tick : x_.ticks()) widest = std::max(widest, Width(tick.label));
    if (x_.ticks().size() < 3) return 1;
    const double apart = x_.Position(x_.ticks()[1].value) - x_.Position(x_.ticks()[0].value);
    const bool at_the_edge = widest > 6 && x_.Position(x_.ticks()[0].value) < 0.01;
    // A character more parts two labels. One at the edge lies wholly to one side of its tick.
    const auto needed =
        static_cast<double>((widest + (widest > 3 ? 1 : 0)) * (at_the_edge ? 2 : 1));
    return std::max<size_t>(1, static_cast<size_t>(std::ceil(needed / (apart * room))));
  }

  // A polyline takes no percentages, so it lies in a square that is stretched over the area.
  Html Line(const Series& series) const {
    std::string points;
    for (const Point& point : series.points) {
      points += fmt::format("{:.2f},{:.2f} ", 100 * x_.Position(point.x), 100 * Down(point.y));
    }
    return Html::Of(
        R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points="{}"/></svg>)",
        points);
  }

  Html Dots(const Series& series, double radius) const {
    Html dots;
    for (const Point& point : series.points) {
      dots += Html::Of(R"(<circle cx="{}" cy="{}" r="{}">{}</circle>)",
                       Percentage(x_.Position(point.x)), Percentage(Down(point.y)),
                       fmt::format("{:.1f}", radius * point.size), Tooltip(point));
    }
    return dots;
  }

  Html Columns(const Series& series) const {
    const double reach = 0.45 * ColumnWidth(series);
    Html columns;
    for (const Point& point : series.points) {
      const double left = x_.Position(point.x - reach);
      const double top = Down(std::max(point.y, 0.0));
      columns += Html::Of(R"(<rect x="{}" y="{}" width="{}" height="{}" rx="1.5">{}</rect>)",
                          Percentage(left), Percentage(top),
                          Percentage(x_.Position(point.x + reach) - left),
                          Percentage(Down(std::min(point.y, 0.0)) - top), Tooltip(point));
    }
    return columns;
  }

  Html Levels(const Series& series) const {
    Html levels;
    for (const Point& point : series.points) {
      const std::string y = Percentage(Down(point.y));
      levels += Html::Of(R"(<line x2="100%" y1="{}" y2="{}"/>)", y, y);
    }
    return levels;
  }

  Scale x_;
  Scale y_;
};

Html LegendEntry(const Series& series) {
  constexpr size_t kWidestName = 40;
  if (series.name.empty() || series.points.empty()) return {};
  const Html swatch = series.mark == Mark::kDots || series.mark == Mark::kRings
                          ? Html::Of(R"(<circle cx="8" cy="5" r="4"/>)")
                      : series.mark == Mark::kColumns
                          ? Html::Of(R"(<rect x="3" width="10" height="10" rx="2"/>)")
                          : Html::Of(R"(<line x2="16" y1="5" y2="5"/>)");
  return Html::Of(R"(<li><svg class="marks {}" width="16" height="10">{}</svg>{}</li>)",
                  SeriesClass(series), swatch, Shortened(series.name, kWidestName));
}

// Linear from the least to the greatest of some values and 0, with no rounding to ticks.
class Track {
 public:
  void Include(double value) {
    if (!std::isfinite(value)) return;
    half_low_ = std::min(half_low_, value / 2);
    half_high_ = std::max(half_high_, value / 2);
  }

  std::string At(double value) const { return Percentage(Position(value)); }
  std::string Between(double low, double high) const {
    return Percentage(std::max(0.0, Position(high) - Position(low)));
  }

 private:
  double Position(double value) const {
    if (half_high_ == half_low_) return 0;
    return ((std::isfinite(value) ? value / 2 : 0) - half_low_) / (half_high_ - half_low_);
  }

  // Halves, whose difference cannot overflow.
  double half_low_ = 0;
  double half_high_ = 0;
};

}  // namespace

Html Draw(const Plot& plot) {
  Plot finite = plot;
  bool has_data = false;
  for (Series& series : finite.series) {
    std::erase_if(series.points,
                  [](const Point& p) { return !std::isfinite(p.x) || !std::isfinite(p.y); });
    has_data |= !IsGuide(series) && !series.points.empty();
  }
  if (!has_data) return {};
  const Canvas canvas(finite);
  Html marks;
  Html legend;
  Html guides_legend;
  for (const Series& series : finite.series) {
    marks += Html::Of("<g class=\"marks {}\">{}</g>\n", SeriesClass(series), canvas.Marks(series));
    (IsGuide(series) ? guides_legend : legend) += LegendEntry(series);
  }
  legend += guides_legend;
  // The gutter is unseen, and only makes room for the labels that hang out of the picture.
  return Html::Of(R"(<div class="plot"><p class="y-title">{}</p><span class="gutter">{}</span>)"
                  R"(<svg role="img" aria-label="{} against {}">{}{}</svg>)"
                  R"(<p class="x-title">{}</p></div>{})",
                  plot.y.title, canvas.WidestLabelOfY(), plot.y.title, plot.x.title, canvas.Grid(),
                  marks, plot.x.title,
                  legend.empty() ? Html() : Html::Of(R"(<ul class="legend">{}</ul>)", legend));
}

Html Draw(const std::vector<Bar>& bars) {
  if (bars.empty()) return {};
  Track track;
  for (const Bar& bar : bars) {
    track.Include(bar.value - bar.spread);
    track.Include(bar.value + bar.spread);
  }
  Html rows;
  for (const Bar& bar : bars) {
    const double left = std::min(bar.value, 0.0);
    Html marks = Html::Of(R"(<rect x="{}" width="{}" height="14" rx="3"/>)", track.At(left),
                          track.Between(left, std::max(bar.value, 0.0)));
    if (bar.spread > 0) {
      marks += Html::Of(R"(<line class="whisker" x1="{}" x2="{}" y1="7" y2="7"/>)",
                        track.At(bar.value - bar.spread), track.At(bar.value + bar.spread));
    }
    rows += Html::Of("<dt>{}</dt><dd><svg class=\"marks {}\">{}</svg></dd><dd>{}</dd>\n", bar.label,
                     ColourClass(bar.colour), marks, bar.text);
  }
  return Html::Of(R"(<dl class="bars">{}</dl>)", rows);
}

Html Draw(const Gauge& gauge) {
  Track track;
  for (const double value : gauge.includes) track.Include(value);
  for (const double value : {gauge.value, gauge.low, gauge.high, gauge.reference.value_or(0)}) {
    track.Include(value);
  }
  Html reference;
  if (gauge.reference) {
    const std::string x = track.At(*gauge.reference);
    reference = Html::Of(R"(<line x1="{}" x2="{}" y2="14"/>)", x, x);
  }
  return Html::Of(R"(<svg class="gauge" aria-hidden="true">)"
                  R"(<rect y="5" width="100%" height="4" rx="2"/>)"
                  R"(<rect class="range" x="{}" y="2" width="{}" height="10" rx="5"/>)"
                  R"({}<circle cx="{}" cy="7" r="4"/></svg>)",
                  track.At(gauge.low), track.Between(gauge.low, gauge.high), reference,
                  track.At(gauge.value));
}

}  // namespace fitd::fitctl
