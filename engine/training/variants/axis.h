#pragma once

#include "engine/base/params.h"

namespace fitd {

// One hyperparameter, with the values that it may take.
struct Axis {
  std::string key;
  std::vector<ParamValue> values;  // Empty for a range.
  double low = 0;
  double high = 0;
  bool log_scale = false;
  bool whole = false;
  bool fractions = false;  // Whether 1, at the top of the range, stands for "all".

  // The value at a place from 0 to 1.
  ParamValue At(double place) const;
  // The middle of the places that have the same value as `place`.
  double Snap(double place) const;
  // The list, or up to `count` evenly spaced values of the range.
  std::vector<ParamValue> Grid(size_t count) const;
  // Whether near places have like values.
  bool IsOrdered() const;
};

}  // namespace fitd
