// How much a split lowers the impurity of a node, times the node's weight.
//
// A criterion is prepared for one node. Each of the node's rows then has a term, the terms of some
// rows add up to width() doubles, and those of the left child are enough to score a split.
#pragma once

#include <absl/container/inlined_vector.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <span>
#include <vector>

#include "engine/base/rows.h"

namespace fitd {

struct Example {
  double weight;  // Above 0.
  double target;  // Or the class.
};

struct NodeSummary {
  double weight;
  bool is_pure;
};

// With d the left child's weighted sum of deviations from the node's mean, a split lowers the sum
// of squares by d^2 W / (W_left W_right). Unlike a difference of squares, that does not cancel.
inline double SquaresGain(double d_squared, double left_weight, double weight) {
  // A right child that weighs less than the total's rounding error must not divide by 0.
  return d_squared * weight / (left_weight * std::max(weight - left_weight, 1e-15 * weight));
}

// Squared error. It also serves two classes, whose Gini impurity is twice the variance of 0 and 1.
class VarianceCriterion {
 public:
  using Term = double __attribute__((vector_size(16), aligned(8), may_alias));
  using Sums = std::array<double, 2>;  // Of the weights, and of the weighted deviations.

  explicit VarianceCriterion(size_t rows) : terms_(rows) {}

  // Writes the node's mean to `value`.
  NodeSummary Prepare(const Example* examples, std::span<const RowIndex> rows, double* value) {
    // Deviations from one of the targets keep the digits that a large offset would take.
    const double first = examples[rows[0]].target;
    double weight = 0, moment = 0, lowest = first, highest = first;
    Sums* terms = terms_.data();
    for (size_t i = 0; i < rows.size(); ++i) {
      const Example example = examples[rows[i]];
      terms[i] = {example.weight, example.target - first};
      weight += example.weight;
      moment += example.weight * (example.target - first);
      lowest = std::min(lowest, example.target);
      highest = std::max(highest, example.target);
    }
    const double offset = moment / weight;
    *value = std::clamp(first + offset, lowest, highest);
    weight_ = weight;
    if (lowest == highest) return {weight, true};
    for (size_t i = 0; i < rows.size(); ++i) terms[i][1] = terms[i][0] * (terms[i][1] - offset);
    return {weight, false};
  }

  static constexpr size_t width() { return 2; }
  static Sums Zero() { return {}; }
  const Sums* terms() const { return terms_.data(); }
  static void Add(Sums term, double* sums) {
    *reinterpret_cast<Term*>(sums) += Term{term[0], term[1]};
  }
  static double Weight(const double* sums) { return sums[0]; }
  double weight() const { return weight_; }
  double Gain(const double* left) const { return SquaresGain(left[1] * left[1], left[0], weight_); }

  // The best group of a feature's categories is a run of them by their means (Fisher, 1958).
  static constexpr size_t category_orders() { return 1; }
  static double CategoryKey(const double* sums, size_t /*order*/) { return sums[1] / sums[0]; }

 private:
  std::vector<Sums> terms_;
  double weight_ = 0;
};

// Gini impurity, or entropy in bits. Sums hold only the classes that the node has, which deep in a
// tree are few.
class ClassCriterion {
 public:
  struct Term {
    double weight;
    size_t slot;
  };
  using Sums = absl::InlinedVector<double, 16>;

  ClassCriterion(size_t rows, size_t classes, bool entropy)
      : terms_(rows), slot_of_(classes, kAbsent), entropy_(entropy) {}

  // Writes each class's fraction to `value`; of two classes, only the second one's.
  NodeSummary Prepare(const Example* examples, std::span<const RowIndex> rows, double* value);

  size_t width() const { return totals_.size(); }
  Sums Zero() const { return Sums(width()); }
  const Term* terms() const { return terms_.data(); }
  static void Add(Term term, double* sums) { sums[term.slot] += term.weight; }
  double Weight(const double* sums) const { return std::accumulate(sums, sums + width(), 0.0); }
  double weight() const { return weight_; }

  double Gain(const double* left) const {
    const double left_weight = Weight(left);
    if (entropy_) return InformationGain(left, left_weight);
    double squares = 0;
    for (size_t k = 0; k < width(); ++k) {
      const double deviation = left[k] - left_weight * fractions_[k];
      squares += deviation * deviation;
    }
    return SquaresGain(squares, left_weight, weight_);
  }

  // Categories are ordered by their fraction of each class in turn. With two classes that finds the
  // best group (Breiman et al., 1984); with more it may not.
  size_t category_orders() const { return width() == 2 ? 1 : width(); }
  double CategoryKey(const double* sums, size_t order) const { return sums[order] / Weight(sums); }

 private:
  static constexpr size_t kAbsent = -1;

  double InformationGain(const double* left, double left_weight) const;

  std::vector<Term> terms_;
  std::vector<size_t> slot_of_;  // For each class; all kAbsent between calls.
  bool entropy_;
  std::vector<double> totals_;
  std::vector<double> fractions_;
  double weight_ = 0;
  double information_ = 0;  // The node's entropy times its weight.
};

}  // namespace fitd
