#pragma once

#include <cstdint>
#include <span>
#include <utility>

#include "engine/base/random.h"
#include "engine/learners/trees/forest.h"
#include "engine/learners/trees/growing/gradient_sum.h"

namespace fitd {

// These have the meanings of the boosting parameters of the same names.
struct SplitRules {
  size_t min_child_samples = 1;
  double min_child_weight = 0;
  double min_split_gain = 0;
  double reg_alpha = 0;
  double reg_lambda = 0;
  double max_delta_step = 0;
  double cat_smooth = 0;
  double cat_l2 = 0;
  size_t min_data_per_group = 1;
  size_t max_cat_threshold = kMaxCategories;
};

// The best way to divide a leaf by one feature.
struct Candidate {
  GradientSum left{};
  double gain = 0;  // In the scale's steps; 0 if no split is allowed or worth making.
  uint32_t feature = 0;
  uint32_t sparse_bin = 0;    // Of a sparse feature: the first that goes right.
  uint8_t last_left_bin = 0;  // Of a dense number.
  bool missing_right = false;
  CategorySet right_categories;  // For a categorical feature.
};

// Scores splits by the second-order gain (Chen and Guestrin, 2016). Rows whose gradients sum to G
// and hessians to H take the value -T(G) / (H + lambda), where T shrinks G towards 0 by alpha. That
// lowers the loss by half their score, T(G)^2 / (H + lambda). A split gains the scores of its
// children less that of their parent.
//
// Where the loss is nearly flat, as for a rare class, H says nothing about the loss a long step
// away. So H + lambda is raised to at least |T(G)| / max_delta_step, which bounds the value, and
// keeps the search from favouring such leaves for gains that they would never bring.
class SplitFinder {
 public:
  SplitFinder(const SplitRules& rules, const GradientScale& scale);

  // `bins` end with the one for missing values, and add up to `total`. If it has no missing values,
  // they are sent to the child with more rows. The right child's value less the left one's must
  // have the sign of a `direction` that is not 0. With `random`, it tries one of the allowed splits
  // and not all (Geurts, Ernst and Wehenkel, 2006).
  Candidate BestThreshold(std::span<const GradientSum> bins, GradientSum total, int direction = 0,
                          Random* random = nullptr) const;
  Candidate BestCategories(std::span<const GradientSum> bins, GradientSum total,
                           Random* random = nullptr) const;

  // The gain of the best of the splits that have these right children, and the place of the last
  // that gains as much. The gain is 0 if none is allowed or worth making.
  std::pair<double, size_t> BestRightChild(std::span<const GradientSum> rights,
                                           GradientSum total) const;

  bool MaySplit(GradientSum total) const;
  bool HasRowsForChild(GradientSum sum) const {
    return scale_.Count(sum) >= rules_.min_child_samples;
  }

  // These are in the units of the loss.
  double LeafValue(GradientSum sum) const;
  double Gain(const Candidate& candidate) const;

 private:
  double Shrunk(GradientSum sum) const;
  double Curvature(GradientSum sum, double shrunk, double lambda) const;
  double ChildrenScore(GradientSum left, GradientSum total, double lambda) const;
  // Like BestRightChild(), for the first of the best of at most 256, with `min_rows` on each side.
  std::pair<double, size_t> BestLeftChild(std::span<const GradientSum> lefts, GradientSum total,
                                          size_t min_rows, double lambda) const;
  double GainOver(GradientSum total, double children_score) const;
  bool MayBeChild(GradientSum sum) const;
  bool RightIsLarger(GradientSum left, GradientSum total) const;

  GradientScale scale_;
  SplitRules rules_;            // In steps.
  double least_curvature_ = 0;  // For each step of the gradient.
  size_t min_category_rows_;
};

}  // namespace fitd
