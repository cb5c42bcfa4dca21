// How likely rows are to be equal by chance.
#pragma once

#include <absl/container/flat_hash_map.h>

#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// Equal for the equal cells of one column.
uint64_t CellKey(const Column& column, RowIndex row);

// The chance that a new row has a given cell, estimated from a sample. The rows in question are
// left out of it, since copies would vouch for one another.
class CellProbabilities {
 public:
  // `sample` is drawn from so many `rows`. It views the column.
  CellProbabilities(const Column& column, ColumnType type, std::span<const RowIndex> sample,
                    size_t rows);

  // Whether any value is apt to come again, as a category is and a measurement is not.
  bool values_recur() const { return values_recur_; }

  // Of the cell that the rows of `set` share, `sampled` of which are in the sample.
  double Of(std::span<const RowIndex> set, size_t sampled) const;

  // Of any one number, if the column's numbers were spread evenly over `width`.
  double OnGrid(double width) const;

  // That two rows at random differ.
  double Disagreement() const;

 private:
  const Column& column_;
  double sampled_rows_;
  double rows_;
  absl::flat_hash_map<uint64_t, size_t> counts_;
  double step_ = HUGE_VAL;
  double least_ = 1e-9;
  bool values_recur_;
};

// A bound on the chance of a set of `size` equal rows, where `expected` rows would have its cells:
// expected^(size - 1) / (size - 1)!.
double ProbabilityOfSet(size_t size, double expected);

// The largest of `probabilities` that counts as significant among so many `tests`, at a false
// discovery rate of 5% (Benjamini and Hochberg, 1995); -1 if none does. Many repeats, each possible
// alone, are thus significant together.
double SignificanceLevel(std::vector<double> probabilities, size_t tests);

}  // namespace fitd
