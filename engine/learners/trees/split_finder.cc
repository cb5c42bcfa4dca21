#include "engine/learners/trees/split_finder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

namespace fitd {
namespace {

constexpr size_t kMaxBins = 256;
// A gain below this share of the scores that it is the difference of is only their rounding error.
constexpr double kRounding = 1e-13;

}  // namespace

SplitFinder::SplitFinder(const SplitRules& rules, const GradientScale& scale)
    : scale_(scale), rules_(rules), min_level_rows_(std::max(1.0, rules.cat_smooth)) {
  // Beyond this a penalty already forbids every split, and products of two could overflow.
  const auto steps = [](double value, double per_unit) {
    return std::min(value * per_unit, 1e100);
  };
  rules_.min_child_weight = steps(rules.min_child_weight, scale.per_hessian());
  rules_.reg_alpha = steps(rules.reg_alpha, scale.per_gradient());
  rules_.reg_lambda = steps(rules.reg_lambda, scale.per_hessian());
  rules_.cat_smooth = steps(rules.cat_smooth, scale.per_hessian());
  rules_.cat_l2 = steps(rules.cat_l2, scale.per_hessian());
  rules_.min_split_gain =
      rules.min_split_gain * scale.per_gradient() / scale.per_hessian() * scale.per_gradient();
}

inline double SplitFinder::Shrunk(GradientSum sum) const {
  const double excess = std::abs(GradientScale::Gradient(sum)) - rules_.reg_alpha;
  return 0.5 * (excess + std::abs(excess));  // max(excess, 0), in a form that vectorizes.
}

inline double SplitFinder::ChildrenScore(GradientSum left, GradientSum total, double lambda) const {
  const GradientSum right = total - left;
  const double g_left = Shrunk(left);
  const double g_right = Shrunk(right);
  const double h_left = scale_.Hessian(left) + lambda;
  const double h_right = scale_.Hessian(right) + lambda;
  return (g_left * g_left * h_right + g_right * g_right * h_left) / (h_left * h_right);
}

double SplitFinder::GainOver(GradientSum total, double children_score) const {
  const double g = Shrunk(total);
  const double gain = children_score - g * g / (scale_.Hessian(total) + rules_.reg_lambda);
  return gain > std::max(rules_.min_split_gain, kRounding * children_score) ? gain : 0;
}

bool SplitFinder::MayBeChild(GradientSum sum) const {
  return HasRowsForChild(sum) && scale_.Hessian(sum) >= rules_.min_child_weight;
}

bool SplitFinder::MaySplit(GradientSum total) const {
  return scale_.Count(total) >= 2 * rules_.min_child_samples &&
         scale_.Hessian(total) >= 2 * rules_.min_child_weight;
}

bool SplitFinder::RightIsLarger(GradientSum left, GradientSum total) const {
  return 2 * scale_.Count(left) < scale_.Count(total);
}

double SplitFinder::LeafValue(GradientSum sum) const {
  const double step = Shrunk(sum) / (scale_.Hessian(sum) + rules_.reg_lambda);
  return std::copysign(step, -GradientScale::Gradient(sum)) *
         (scale_.per_hessian() / scale_.per_gradient());
}

double SplitFinder::Gain(const Candidate& candidate) const {
  return candidate.gain * (scale_.per_hessian() / scale_.per_gradient()) / scale_.per_gradient();
}

Candidate SplitFinder::BestThreshold(std::span<const GradientSum> bins, GradientSum total) const {
  // The running sum at each bin that holds a row. In a small leaf most do not.
  std::array<GradientSum, kMaxBins> below;
  std::array<uint8_t, kMaxBins> bin_of;
  const size_t gap_bin = bins.size() - 1;
  size_t filled = 0;
  GradientSum running{};
  for (size_t bin = 0; bin < gap_bin; ++bin) {
    running += bins[bin];
    below[filled] = running;
    bin_of[filled] = bin;
    filled += !bins[bin].empty();
  }

  Candidate best;
  const auto scan = [&](GradientSum left_gaps, bool gaps_right) {
    // The left child only grows, so the allowed thresholds are one run.
    const GradientSum* begin =
        std::partition_point(below.data(), below.data() + filled,
                             [&](GradientSum sum) { return !MayBeChild(sum + left_gaps); });
    const GradientSum* end =
        std::partition_point(begin, std::as_const(below).data() + filled,
                             [&](GradientSum sum) { return MayBeChild(total - sum - left_gaps); });
    // Scores are not negative, so their bits order them, and an integer maximum vectorizes.
    std::array<int64_t, kMaxBins> scores;
    int64_t highest = 0;
    for (ptrdiff_t i = 0; i < end - begin; ++i) {
      scores[i] =
          std::bit_cast<int64_t>(ChildrenScore(begin[i] + left_gaps, total, rules_.reg_lambda));
      highest = std::max(highest, scores[i]);
    }
    const double gain = GainOver(total, std::bit_cast<double>(highest));
    if (gain <= best.gain) return;
    const size_t at =
        (begin - below.data()) + (std::ranges::find(scores, highest) - scores.begin());
    // Empty bins between the children are shared out evenly.
    const size_t last = at + 1 < filled ? (bin_of[at] + bin_of[at + 1] - 1) / 2 : gap_bin - 1;
    best = {.left = below[at] + left_gaps,
            .gain = gain,
            .last_left_bin = static_cast<uint8_t>(last),
            .gaps_right = gaps_right};
  };
  scan(GradientSum{}, /*gaps_right=*/true);
  if (scale_.Count(bins[gap_bin]) > 0) {
    scan(bins[gap_bin], /*gaps_right=*/false);
  } else {
    best.gaps_right = RightIsLarger(best.left, total);
  }
  return best;
}

std::pair<double, size_t> SplitFinder::BestRightChild(std::span<const GradientSum> rights,
                                                      GradientSum total) const {
  double highest = 0;
  size_t at = 0;
  for (size_t i = 0; i < rights.size(); ++i) {
    const GradientSum left = total - rights[i];
    const double score = ChildrenScore(left, total, rules_.reg_lambda);
    // Gains are compared, since different scores can round to one gain.
    if (score < highest * (1 - kRounding) || !MayBeChild(left) || !MayBeChild(rights[i])) continue;
    if (GainOver(total, score) >= GainOver(total, highest)) {
      highest = score;
      at = i;
    }
  }
  return {GainOver(total, highest), at};
}

// Tries each level against the rest, and then groups. The best of all groups is a run from one end
// of the levels sorted by G / H (Fisher, 1958). That much freedom overfits, so the ratios are
// smoothed, rare levels join no group, and groups pay an extra penalty. Gaps are one more level.
Candidate SplitFinder::BestLevels(std::span<const GradientSum> bins, GradientSum total) const {
  Candidate best;
  const auto improves = [&](GradientSum left, double lambda) {
    if (!MayBeChild(left) || !MayBeChild(total - left)) return false;
    const double gain = GainOver(total, ChildrenScore(left, total, lambda));
    if (gain <= best.gain) return false;
    best = {.left = left, .gain = gain};
    return true;
  };

  using Ranked = std::pair<double, uint8_t>;
  std::array<Ranked, kMaxBins> storage;
  size_t common = 0;
  LevelSet left_levels;
  for (size_t level = 0; level < bins.size(); ++level) {
    const GradientSum sum = bins[level];
    if (improves(sum, rules_.reg_lambda)) {
      left_levels = {};
      left_levels.Add(level);
    }
    if (static_cast<double>(scale_.Count(sum)) >= min_level_rows_) {
      storage[common++] = {GradientScale::Gradient(sum) / (scale_.Hessian(sum) + rules_.cat_smooth),
                           level};
    }
  }
  const std::span ranked(storage.data(), common);
  std::ranges::sort(ranked);
  for (int end = 0; end < 2; ++end, std::ranges::reverse(ranked)) {
    GradientSum left{};
    LevelSet group;
    for (size_t i = 0; i < std::min(rules_.max_cat_threshold, (common + 1) / 2); ++i) {
      left += bins[ranked[i].second];
      group.Add(ranked[i].second);
      const size_t smaller = std::min(scale_.Count(left), scale_.Count(total - left));
      if (smaller >= rules_.min_data_per_group &&
          improves(left, rules_.reg_lambda + rules_.cat_l2)) {
        left_levels = group;
      }
    }
  }
  if (best.gain == 0) return best;

  const auto goes_right = [&](size_t level) {
    return scale_.Count(bins[level]) == 0 ? RightIsLarger(best.left, total)
                                          : !left_levels.Contains(level);
  };
  for (size_t level = 0; level + 1 < bins.size(); ++level) {
    if (goes_right(level)) best.right_levels.Add(level);
  }
  best.gaps_right = goes_right(bins.size() - 1);
  return best;
}

}  // namespace fitd
