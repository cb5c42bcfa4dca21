// Where values fall along an axis, and which of them to label.
#pragma once

#include <string>
#include <vector>

namespace fitd::fitctl {

enum class Spacing {
  kLinear,
  kWhole,        // Linear, with ticks at whole numbers only.
  kLogarithmic,  // Linear after all, unless every value is above 0 and they span a factor of 10.
};

struct Axis {
  std::string title;
  Spacing spacing = Spacing::kLinear;
  // Values to make room for, beside those that are plotted.
  std::vector<double> includes;
  // If given, the values 0, 1, ... stand for these.
  std::vector<std::string> names;
};

// Logarithmic for positive values that span so much that the small ones would run together.
Spacing SpacingFor(const std::vector<double>& values);

struct Tick {
  double value;
  std::string label;
};

// Covers the finite ones of any values: none, all equal, or as large as a double gets.
class Scale {
 public:
  Scale(const Axis& axis, std::vector<double> values);

  // From 0 at the low end to 1 at the high end.
  double Position(double value) const;
  // Ascending, with labels that differ.
  const std::vector<Tick>& ticks() const { return ticks_; }

 private:
  void FitNames(const std::vector<std::string>& names);
  void FitLogarithms(double low, double high);
  void FitLine(double low, double high, bool whole);

  bool logarithmic_ = false;
  double low_ = 0;  // Of the logarithms, if the scale is logarithmic.
  double high_ = 1;
  std::vector<Tick> ticks_;
};

}  // namespace fitd::fitctl
