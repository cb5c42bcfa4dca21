#include "engine/learners/trees/cart/cart_search.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "engine/base/random.h"
#include "engine/learners/trees/cart/cart_criteria.h"
#include "engine/learners/trees/cart/node_order.h"

namespace fitd {
namespace {

constexpr size_t kBins = 256;
// A node whose rows lie in this few bins is searched value by value.
constexpr size_t kCrowdedBins = 8;

// The sums and marks are all 0 between searches. Whoever reads a bin clears it, so a small node
// pays only for the bins that it fills.
struct Scratch {
  std::array<BinMarks, kFeaturesPerSearch> marks{};
  std::vector<double> sums;
  std::array<uint32_t, kBins> counts{};  // Only kept if a child needs more than one row.
  RankSorter sorter;
};

template <typename Criterion>
class Search {
 public:
  Search(const CartNode& node, const Criterion& criterion, Scratch& scratch, CartSplit& best)
      : node_(node),
        criterion_(criterion),
        scratch_(scratch),
        best_(best),
        is_limited_(node.min_child_rows > 1 || node.min_child_weight > 0) {}

  void Run(std::span<const uint32_t> features) {
    std::array<uint32_t, kFeaturesPerSearch> binned{};
    size_t count = 0;
    for (const uint32_t feature : features) {
      if (!MustSort(feature)) binned[count++] = feature;
    }
    const size_t stride = kBins * criterion_.width();
    if (scratch_.sums.size() < count * stride) scratch_.sums.resize(count * stride);
    static constexpr std::array kFill = {&Search::Fill<1>, &Search::Fill<2>, &Search::Fill<3>,
                                         &Search::Fill<4>, &Search::Fill<5>, &Search::Fill<6>};
    static_assert(kFill.size() == kFeaturesPerSearch);
    if (count > 0) (this->*kFill[count - 1])(binned.data());

    // Listing all first lets the processor overlap the work on different features.
    std::array<BinList, kFeaturesPerSearch> lists;
    std::array<std::span<uint8_t>, kFeaturesPerSearch> filled;
    for (size_t i = 0; i < count; ++i) filled[i] = TakeMarked(scratch_.marks[i], lists[i]);
    size_t next = 0;
    for (const uint32_t feature : features) {
      if (next == count || binned[next] != feature) {
        SearchRanks(feature);
      } else {
        SearchBins(feature, filled[next], &scratch_.sums[next * stride]);
        ++next;
      }
    }
  }

 private:
  using Sums = typename Criterion::Sums;

  struct Cut {
    double gain;  // Below 0 if none is allowed.
    size_t last_left;
  };

  bool MustSort(uint32_t feature) const {
    return node_.exact && !node_.data.feature(feature).ranks.empty();
  }

  template <size_t kCount>
  void Fill(const uint32_t* chosen) {
    std::array<size_t, kCount> features;
    std::copy_n(chosen, kCount, features.begin());
    const size_t width = criterion_.width();
    const uint8_t* all_bins = node_.data.bins();
    const size_t row_bytes = node_.data.row_bytes();
    const auto* terms = criterion_.terms();
    double* sums = scratch_.sums.data();
    BinMarks* marks = scratch_.marks.data();
    for (const RowIndex row : node_.rows) {
      const uint8_t* bins = all_bins + row * row_bytes;
      const auto term = *terms++;
      for (size_t f = 0; f < kCount; ++f) {
        const size_t bin = bins[features[f]];
        Criterion::Add(term, sums + (f * kBins + bin) * width);
        marks[f][bin] = 1;
      }
    }
  }

  bool Allows(const Sums& left, size_t left_rows) const {
    const double weight = criterion_.Weight(left.data());
    const bool has_rows =
        std::min(left_rows, node_.rows.size() - left_rows) >= node_.min_child_rows;
    // Rounding may take the right child's weight below 0.
    return (node_.min_child_rows == 1 || has_rows) &&
           std::min(weight, std::max(0.0, criterion_.weight() - weight)) >= node_.min_child_weight;
  }

  // Moves `bins` to the left child one by one, and tries a split after each from `first_cut` on.
  template <bool kClears>
  Cut Sweep(std::span<const uint8_t> bins, double* sums, size_t first_cut = 0) const {
    const size_t width = criterion_.width();
    Sums left = criterion_.Zero();
    size_t left_rows = 0;
    int64_t highest = -1;
    for (size_t i = 0; i < bins.size(); ++i) {
      double* bin = sums + bins[i] * width;
      for (size_t k = 0; k < width; ++k) left[k] += bin[k];
      if constexpr (kClears) std::fill_n(bin, width, 0);
      if (is_limited_) {
        left_rows += scratch_.counts[bins[i]];
        if (!Allows(left, left_rows)) continue;
      }
      if (i < first_cut) continue;
      // Gains are not negative, so their bits order them. With the place in the lowest byte, one
      // integer maximum finds both without a branch.
      const auto bits = std::bit_cast<int64_t>(criterion_.Gain(left.data()));
      highest = std::max(highest, (bits | 255) - static_cast<int64_t>(i));
    }
    if (highest < 0) return {-1, 0};
    return {std::bit_cast<double>(highest & ~int64_t{255}), static_cast<size_t>(~highest & 255)};
  }

  void Clear(std::span<const uint8_t> bins, double* sums) const {
    const size_t width = criterion_.width();
    for (const uint8_t bin : bins) std::fill_n(sums + bin * width, width, 0);
  }

  double Draw(uint32_t feature, double lowest, double highest) const {
    return std::lerp(lowest, highest, Random(node_.threshold_seed.value_or(0), feature).Uniform());
  }

  bool IsCrowded(const RankedFeatures::Feature& feature, std::span<const uint8_t> bins) const {
    if (bins.size() > kCrowdedBins || 2 * bins.size() > node_.rows.size()) return false;
    return std::ranges::any_of(bins, [&](uint8_t bin) {
      return bin != kMissingCategoryCode &&
             feature.ranges[bin].lowest < feature.ranges[bin].highest;
    });
  }

  // `bins` are those that hold a row, ascending.
  void SearchBins(uint32_t feature, std::span<uint8_t> bins, double* sums) {
    const RankedFeatures::Feature& info = node_.data.feature(feature);
    if (!info.ranks.empty() && IsCrowded(info, bins)) {
      Clear(bins, sums);
      return SearchRanks(feature);
    }
    if (node_.min_child_rows > 1) {
      for (const uint8_t bin : bins) scratch_.counts[bin] = 0;
      const uint8_t* column = node_.data.bins() + feature;
      for (const RowIndex row : node_.rows) ++scratch_.counts[column[row * node_.data.row_bytes()]];
    }
    if (info.is_category) return SearchCategories(feature, bins, sums);

    const bool has_missing = bins.back() == kMissingCategoryCode;
    double drawn = CartSplit().drawn;
    const auto offer = [&](Cut cut, bool missing_right) {
      if (cut.gain <= best_.gain) return;
      const uint8_t above = bins[cut.last_left + 1];
      best_ = {.gain = cut.gain,
               .feature = feature,
               .has_missing = has_missing,
               .missing_right = missing_right,
               .below = bins[cut.last_left],
               .above = above == kMissingCategoryCode ? CartSplit::kOnlyMissing : above,
               .drawn = drawn};
    };
    if (const auto numbers = bins.first(bins.size() - has_missing);
        node_.threshold_seed && numbers.size() > 1) {
      drawn =
          Draw(feature, info.ranges[numbers.front()].lowest, info.ranges[numbers.back()].highest);
      size_t left = 1;
      while (left + 1 < numbers.size() && info.ranges[numbers[left]].lowest <= drawn) ++left;
      offer(Sweep<false>(bins.first(left), sums, left - 1), has_missing);
      if (has_missing) {
        std::rotate(bins.begin(), bins.end() - 1, bins.end());
        offer(Sweep<false>(bins.first(left + 1), sums, left), /*missing_right=*/false);
      }
      return Clear(bins, sums);
    }
    const std::span<const uint8_t> all_but_last = bins.first(bins.size() - 1);
    if (has_missing) {
      offer(Sweep<false>(all_but_last, sums), /*missing_right=*/true);
      std::rotate(bins.begin(), bins.end() - 1, bins.end());
    }
    offer(Sweep<true>(all_but_last, sums, has_missing ? 1 : 0), /*missing_right=*/false);
    Clear(bins.last(1), sums);
  }

  // Missing values are one more category.
  void SearchCategories(uint32_t feature, std::span<uint8_t> categories, double* sums) {
    const bool has_missing = categories.back() == kMissingCategoryCode;
    std::array<double, kBins> keys;
    const bool is_random = node_.threshold_seed && categories.size() > 1;
    Random random(node_.threshold_seed.value_or(0), feature);
    for (size_t order = 0; order < (is_random ? 1 : criterion_.category_orders()); ++order) {
      for (const uint8_t category : categories) {
        keys[category] = is_random
                             ? random.Uniform()
                             : criterion_.CategoryKey(sums + category * criterion_.width(), order);
      }
      std::ranges::sort(categories, {},
                        [&](uint8_t category) { return std::pair(keys[category], category); });
      const size_t first_cut = is_random ? random.Below(categories.size() - 1) : 0;
      const Cut cut = Sweep<false>(
          categories.first(is_random ? first_cut + 1 : categories.size() - 1), sums, first_cut);
      if (cut.gain <= best_.gain) continue;
      best_ = {.gain = cut.gain,
               .feature = feature,
               .kind = CartSplit::Kind::kCategories,
               .has_missing = has_missing};
      for (size_t i = 0; i < categories.size(); ++i) {
        (i <= cut.last_left ? best_.left_categories : best_.right_categories).Add(categories[i]);
      }
      best_.missing_right = best_.right_categories.Contains(kMissingCategoryCode);
    }
    Clear(categories, sums);
  }

  void SearchRanks(uint32_t feature) {
    const auto [numbers, missing] =
        scratch_.sorter.Sort(node_.data.feature(feature).ranks.data(), node_.rows);
    const auto* terms = criterion_.terms();
    double drawn = CartSplit().drawn;
    size_t first_cut = 0;
    size_t last_cut = numbers.size();
    if (node_.threshold_seed && !numbers.empty()) {
      const auto value_of = [&](const RankedPosition& number) {
        return node_.data.Value(feature, node_.rows[number.position]);
      };
      drawn = Draw(feature, value_of(numbers.front()), value_of(numbers.back()));
      const auto above = std::ranges::upper_bound(numbers, drawn, {}, value_of);
      first_cut = last_cut = std::max<size_t>(above - numbers.begin(), 1) - 1;
    }
    const auto sweep = [&](Sums left, size_t missing_left) {
      const bool missing_right = missing_left < missing.size();
      Cut cut{best_.gain, numbers.size()};
      for (size_t i = 0; i + (missing_right ? 0 : 1) < numbers.size() && i <= last_cut; ++i) {
        Criterion::Add(terms[numbers[i].position], left.data());
        if (i < first_cut) continue;
        if (i + 1 < numbers.size() && numbers[i].rank == numbers[i + 1].rank) continue;
        if (is_limited_ && !Allows(left, missing_left + i + 1)) continue;
        if (const double gain = criterion_.Gain(left.data()); gain > cut.gain) cut = {gain, i};
      }
      if (cut.last_left == numbers.size()) return;
      const auto row = [&](size_t i) {
        return i < numbers.size() ? node_.rows[numbers[i].position] : CartSplit::kOnlyMissing;
      };
      best_ = {.gain = cut.gain,
               .feature = feature,
               .kind = CartSplit::Kind::kRows,
               .has_missing = !missing.empty(),
               .missing_right = missing_right,
               .below = row(cut.last_left),
               .above = row(cut.last_left + 1),
               .drawn = drawn};
    };
    Sums left = criterion_.Zero();
    sweep(left, 0);
    if (missing.empty()) return;
    for (const RankedPosition& missing_value : missing)
      Criterion::Add(terms[missing_value.position], left.data());
    sweep(left, missing.size());
  }

  const CartNode& node_;
  const Criterion& criterion_;
  Scratch& scratch_;
  CartSplit& best_;
  bool is_limited_;
};

}  // namespace

template <typename Criterion>
void SearchSplits(const CartNode& node, const Criterion& criterion,
                  std::span<const uint32_t> features, CartSplit& best) {
  thread_local Scratch scratch;
  Search<Criterion>(node, criterion, scratch, best).Run(features);
}

template void SearchSplits(const CartNode&, const VarianceCriterion&, std::span<const uint32_t>,
                           CartSplit&);
template void SearchSplits(const CartNode&, const ClassCriterion&, std::span<const uint32_t>,
                           CartSplit&);

}  // namespace fitd
