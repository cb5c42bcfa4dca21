#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/base/rows.h"
#include "engine/base/spill.h"

namespace fitd {

// The ground truth of some rows: classes, or a list of numbers for each target, or neither.
struct Labels {
  SpillVector<int32_t> classes;
  std::vector<SpillVector<double>> targets;
  // The labels of any classes past those of the model.
  std::vector<std::string> unknown_labels;
  // For each row, a number that it shares with its copies, or kNoCopies. Empty if no row has any.
  SpillVector<int32_t> copy_sets;
  SpillVector<double> exposures;  // For each row, if the model has an exposure.
  static constexpr int32_t kNoCopies = -1;

  size_t rows() const { return targets.empty() ? classes.size() : targets[0].size(); }
  // False if a target is missing.
  bool IsKnown(size_t row) const;
  // Appends `rows` of `other`.
  void Append(const Labels& other, Rows rows);

  bool HasCopies(size_t row) const { return !copy_sets.empty() && copy_sets[row] != kNoCopies; }
  // For each of `some` rows, the position among them of the first of its copies, which may be its
  // own. Empty if copy_sets is.
  SpillVector<RowIndex> FirstCopies(std::span<const RowIndex> some) const;
  // How many times larger the variance of a mean over these rows is than over as many independent
  // ones: the sum of m^2 over the sum of m, for sets of m copies (Kish, 1965).
  double DesignEffect() const;
};

}  // namespace fitd
