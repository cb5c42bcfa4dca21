#include "engine/learners/trees/growing/split_finder.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

namespace fitd {
namespace {

constexpr size_t kMaxBins = 256;
// A gain below this fraction of the scores that it is the difference of is only their rounding
// error.
constexpr double kRounding = 1e-13;

// Writes `categories`, which ascend, in the order of their ratios. Dealing them into as many equal
// ranges first leaves an insertion sort little to move, which is several times as fast as
// std::sort with its unpredictable branches.
void RankCategories(std::span<const uint8_t> categories, const double* ratios, uint8_t* ranked) {
  double low = std::numeric_limits<double>::max();
  double high = -low;
  for (const uint8_t category : categories) {
    low = std::min(low, ratios[category]);
    high = std::max(high, ratios[category]);
  }
  const double width = (high - low) / static_cast<double>(categories.size());
  const double per_ratio = std::isnormal(width) ? 1 / width : 0;
  std::array<uint16_t, kMaxBins> range_of;
  std::array<uint16_t, kMaxBins + 2> starts{};
  for (const uint8_t category : categories) {
    range_of[category] = static_cast<uint16_t>((ratios[category] - low) * per_ratio);
    ++starts[range_of[category] + 1];
  }
  std::partial_sum(starts.begin(), starts.begin() + categories.size() + 1, starts.begin());
  for (const uint8_t category : categories) ranked[starts[range_of[category]]++] = category;
  for (size_t i = 1; i < categories.size(); ++i) {
    const uint8_t category = ranked[i];
    size_t at = i;
    for (; at > 0 && ratios[ranked[at - 1]] > ratios[category]; --at) ranked[at] = ranked[at - 1];
    ranked[at] = category;
  }
}

}  // namespace

SplitFinder::SplitFinder(const SplitRules& rules, const GradientScale& scale)
    : scale_(scale),
      rules_(rules),
      min_category_rows_(static_cast<size_t>(std::clamp(std::ceil(rules.cat_smooth), 1.0, 1e18))) {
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
  if (rules.max_delta_step > 0)
    least_curvature_ = steps(1 / rules.max_delta_step, scale.per_hessian() / scale.per_gradient());
}

inline double SplitFinder::Shrunk(GradientSum sum) const {
  const double excess = std::abs(GradientScale::Gradient(sum)) - rules_.reg_alpha;
  return 0.5 * (excess + std::abs(excess));  // max(excess, 0), in a form that vectorizes.
}

inline double SplitFinder::Curvature(GradientSum sum, double shrunk, double lambda) const {
  // Neither is negative, so their bits order them, and an integer maximum vectorizes.
  return std::bit_cast<double>(std::max(std::bit_cast<int64_t>(scale_.Hessian(sum) + lambda),
                                        std::bit_cast<int64_t>(shrunk * least_curvature_)));
}

inline double SplitFinder::ChildrenScore(GradientSum left, GradientSum total, double lambda) const {
  const GradientSum right = total - left;
  const double g_left = Shrunk(left);
  const double g_right = Shrunk(right);
  const double h_left = Curvature(left, g_left, lambda);
  const double h_right = Curvature(right, g_right, lambda);
  return (g_left * g_left * h_right + g_right * g_right * h_left) / (h_left * h_right);
}

double SplitFinder::GainOver(GradientSum total, double children_score) const {
  const double g = Shrunk(total);
  const double gain = children_score - g * g / Curvature(total, g, rules_.reg_lambda);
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
  const double step = Shrunk(sum) / Curvature(sum, Shrunk(sum), rules_.reg_lambda);
  return std::copysign(step, -GradientScale::Gradient(sum)) *
         (scale_.per_hessian() / scale_.per_gradient());
}

double SplitFinder::Gain(const Candidate& candidate) const {
  return candidate.gain * (scale_.per_hessian() / scale_.per_gradient()) / scale_.per_gradient();
}

Candidate SplitFinder::BestThreshold(std::span<const GradientSum> bins, GradientSum total,
                                     int direction, Random* random) const {
  // The running sum at each bin that holds a row. In a small leaf most do not.
  std::array<GradientSum, kMaxBins> below;
  std::array<uint8_t, kMaxBins> bin_of;
  const size_t missing_bin = bins.size() - 1;
  size_t filled = 0;
  GradientSum running{};
  for (size_t bin = 0; bin < missing_bin; ++bin) {
    running += bins[bin];
    below[filled] = running;
    bin_of[filled] = bin;
    filled += !bins[bin].empty();
  }

  Candidate best;
  const double draw = random == nullptr ? 0 : random->Uniform();
  const auto scan = [&](GradientSum left_missing, bool missing_right) {
    // The left child only grows, so the allowed thresholds are one run.
    const GradientSum* begin =
        std::partition_point(below.data(), below.data() + filled,
                             [&](GradientSum sum) { return !MayBeChild(sum + left_missing); });
    const GradientSum* end = std::partition_point(
        begin, std::as_const(below).data() + filled,
        [&](GradientSum sum) { return MayBeChild(total - sum - left_missing); });
    if (random != nullptr && begin < end) {
      begin += static_cast<ptrdiff_t>(draw * static_cast<double>(end - begin));
      end = begin + 1;
    }
    // Scores are not negative, so their bits order them, and an integer maximum vectorizes.
    std::array<int64_t, kMaxBins> scores;
    int64_t highest = 0;
    for (ptrdiff_t i = 0; i < end - begin; ++i) {
      scores[i] =
          std::bit_cast<int64_t>(ChildrenScore(begin[i] + left_missing, total, rules_.reg_lambda));
      highest = std::max(highest, scores[i]);
    }
    if (direction != 0) {
      highest = 0;
      for (ptrdiff_t i = 0; i < end - begin; ++i) {
        const GradientSum left = begin[i] + left_missing;
        if (direction * (LeafValue(total - left) - LeafValue(left)) <= 0) scores[i] = 0;
        highest = std::max(highest, scores[i]);
      }
    }
    const double gain = GainOver(total, std::bit_cast<double>(highest));
    if (gain <= best.gain) return;
    const size_t at =
        (begin - below.data()) + (std::ranges::find(scores, highest) - scores.begin());
    // Empty bins between the children are shared out evenly.
    const size_t last = at + 1 < filled ? (bin_of[at] + bin_of[at + 1] - 1) / 2 : missing_bin - 1;
    best = {.left = below[at] + left_missing,
            .gain = gain,
            .last_left_bin = static_cast<uint8_t>(last),
            .missing_right = missing_right};
  };
  scan(GradientSum{}, /*missing_right=*/true);
  if (scale_.Count(bins[missing_bin]) > 0) {
    scan(bins[missing_bin], /*missing_right=*/false);
  } else {
    best.missing_right = RightIsLarger(best.left, total);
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

std::pair<double, size_t> SplitFinder::BestLeftChild(std::span<const GradientSum> lefts,
                                                     GradientSum total, size_t min_rows,
                                                     double lambda) const {
  const auto rows = static_cast<int64_t>(std::max(min_rows, rules_.min_child_samples));
  const auto allows = [&](GradientSum sum) {
    return -static_cast<int64_t>(static_cast<int64_t>(scale_.Count(sum)) >= rows) &
           -static_cast<int64_t>(scale_.Hessian(sum) >= rules_.min_child_weight);
  };
  // As in BestThreshold(), with masks for branches.
  std::array<int64_t, kMaxBins> scores;
  int64_t highest = 0;
  for (size_t i = 0; i < lefts.size(); ++i) {
    scores[i] = std::bit_cast<int64_t>(ChildrenScore(lefts[i], total, lambda)) & allows(lefts[i]) &
                allows(total - lefts[i]);
    highest = std::max(highest, scores[i]);
  }
  return {GainOver(total, std::bit_cast<double>(highest)),
          std::find(scores.data(), scores.data() + lefts.size(), highest) - scores.data()};
}

// Tries each category against the rest, and then groups. The best of all groups is a run from one
// end of the categories sorted by G / H (Fisher, 1958). That much freedom overfits, so the ratios
// are smoothed, rare categories join no group, and groups pay an extra penalty. Missing values are
// one more category.
Candidate SplitFinder::BestCategories(std::span<const GradientSum> bins, GradientSum total,
                                      Random* random) const {
  Candidate best;
  CategorySet left_categories;
  // The best of `lefts`, or one at random of those that hold a row.
  const auto choose = [&](std::span<const GradientSum> lefts, size_t min_rows, double lambda) {
    if (random == nullptr) return BestLeftChild(lefts, total, min_rows, lambda);
    std::array<uint8_t, kMaxBins> filled;
    size_t count = 0;
    for (size_t i = 0; i < lefts.size(); ++i) {
      filled[count] = i;
      count += !lefts[i].empty();
    }
    if (count == 0) return std::pair<double, size_t>();
    const size_t drawn = filled[random->Below(count)];
    return std::pair(BestLeftChild(lefts.subspan(drawn, 1), total, min_rows, lambda).first, drawn);
  };
  if (const auto [gain, category] = choose(bins, 1, rules_.reg_lambda); gain > 0) {
    best = {.left = bins[category], .gain = gain};
    left_categories.Add(category);
  }

  std::array<double, kMaxBins> ratios;
  for (size_t category = 0; category < bins.size(); ++category) {
    ratios[category] = GradientScale::Gradient(bins[category]) /
                       (scale_.Hessian(bins[category]) + rules_.cat_smooth);
  }
  std::array<uint8_t, kMaxBins> categories;
  size_t common = 0;
  for (size_t category = 0; category < bins.size(); ++category) {
    categories[common] = category;
    common += scale_.Count(bins[category]) >= min_category_rows_;
  }
  std::array<uint8_t, kMaxBins> ranked;
  RankCategories({categories.data(), common}, ratios.data(), ranked.data());

  const size_t most = std::min(rules_.max_cat_threshold, (common + 1) / 2);
  for (const bool from_top : {false, true}) {
    const auto category_at = [&](size_t i) { return ranked[from_top ? common - 1 - i : i]; };
    std::array<GradientSum, kMaxBins / 2> groups;
    GradientSum left{};
    for (size_t i = 0; i < most; ++i) groups[i] = left += bins[category_at(i)];
    const auto [gain, last] =
        choose({groups.data(), most}, rules_.min_data_per_group, rules_.reg_lambda + rules_.cat_l2);
    if (gain <= best.gain) continue;
    best = {.left = groups[last], .gain = gain};
    left_categories = {};
    for (size_t i = 0; i <= last; ++i) left_categories.Add(category_at(i));
  }
  if (best.gain == 0) return best;

  const bool right_is_larger = RightIsLarger(best.left, total);
  const auto goes_right = [&](size_t category) {
    return bins[category].empty() ? right_is_larger : !left_categories.Contains(category);
  };
  for (size_t category = 0; category + 1 < bins.size(); ++category) {
    if (goes_right(category)) best.right_categories.Add(category);
  }
  best.missing_right = goes_right(bins.size() - 1);
  return best;
}

}  // namespace fitd
