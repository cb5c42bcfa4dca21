// Plots as inline SVG. They know nothing of models. Positions are percentages, so a plot fills any
// width while its text and strokes keep their size. Points that are not finite are left out.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/fitctl/page/html.h"
#include "client/fitctl/page/scale.h"

namespace fitd::fitctl {

struct Point {
  double x;
  double y;
  std::string note;  // Shown when the pointer rests on its dot or column.
  double size = 1;   // Of its dot, relative to the usual radius.
};

enum class Mark {
  kLine,
  kLineAndDots,
  kDots,     // Translucent where there are many.
  kColumns,  // Up from 0, each as wide as the least distance between two.
  kRings,    // To point something out.
  kGuide,    // A grey, dashed line to compare with.
  kLevel,    // A guide across the whole plot, at each point's y.
};

struct Series {
  std::string name;  // For the legend; none if empty.
  Mark mark = Mark::kLine;
  // From 0 up. After ten, the colours return with dashed lines and hollow dots.
  int colour = 0;
  std::vector<Point> points;
};

struct Plot {
  Axis x;
  Axis y;
  std::vector<Series> series;  // The later ones lie on top.
};

// Empty if there is nothing but guides to draw.
Html Draw(const Plot& plot);

struct Bar {
  std::string label;
  double value;
  std::string text;   // The value, as it is to be read.
  double spread = 0;  // Half the length of a whisker.
  int colour = 0;
};

// Labelled bars, one below the other, from 0 to either side.
Html Draw(const std::vector<Bar>& bars);

// One value on a track, with a range around it and another value to compare with.
struct Gauge {
  double value;
  double low;
  double high;
  std::optional<double> reference;
  // Values that the track must reach.
  std::vector<double> includes;
};

Html Draw(const Gauge& gauge);

}  // namespace fitd::fitctl
