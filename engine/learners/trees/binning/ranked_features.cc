#include "engine/learners/trees/binning/ranked_features.h"

#include <algorithm>
#include <bit>
#include <boost/sort/spreadsort/integer_sort.hpp>
#include <cmath>
#include <functional>

#include "engine/base/parallel.h"
#include "engine/learners/trees/binning/bins.h"
#include "engine/learners/trees/forest.h"

namespace fitd {
namespace {

struct RowValue {
  double value;
  RowIndex row;

  bool operator<(const RowValue& other) const { return value < other.value; }
};

// Ordered as the values are. Boost's float_sort takes signed keys, whose range can overflow.
uint64_t OrderedBits(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  return std::signbit(value) ? ~bits : bits | uint64_t{1} << 63;
}

std::vector<RowValue> SortedWithoutMissing(std::span<const double> values) {
  std::vector<RowValue> sorted;
  sorted.reserve(values.size());
  for (RowIndex row = 0; row < values.size(); ++row) {
    // Adding 0 turns -0 into 0, so that equal values have equal bits.
    if (!std::isnan(values[row])) sorted.push_back({values[row] + 0.0, row});
  }
  boost::sort::spreadsort::integer_sort(
      sorted.begin(), sorted.end(),
      [](const RowValue& item, unsigned shift) { return OrderedBits(item.value) >> shift; },
      std::less<>());
  return sorted;
}

// Uses up `values`.
void RankNumbers(std::vector<double>& values, RankedFeatures::Feature& feature, uint8_t* bins) {
  std::fill_n(bins, values.size(), kMissingCategoryCode);
  std::vector<uint32_t> ranks(values.size(), RankedFeatures::kMissingRank);
  const std::vector<RowValue> sorted = SortedWithoutMissing(values);
  values.resize(sorted.size());
  std::ranges::transform(sorted, values.begin(), &RowValue::value);
  const std::vector<double> cuts = ChooseCuts(values, kMaxCategories);

  uint32_t rank = 0;
  size_t i = 0;
  for (size_t bin = 0; i < sorted.size(); ++bin) {
    const size_t end = bin < cuts.size()
                           ? std::ranges::upper_bound(values, cuts[bin]) - values.begin()
                           : values.size();
    feature.ranges.push_back({values[i], values[end - 1]});
    for (; i < end; ++i) {
      rank += i > 0 && values[i] != values[i - 1];
      ranks[sorted[i].row] = rank;
      bins[sorted[i].row] = bin;
    }
  }
  if (!sorted.empty() && rank >= feature.ranges.size()) feature.ranks = std::move(ranks);
}

}  // namespace

RankedFeatures::RankedFeatures(const FeatureSource& source)
    : source_(source),
      rows_(source.rows()),
      features_(source.features().size()),
      row_bytes_(RowBytes(features())),
      bins_(rows_ * row_bytes_) {
  Buffer<uint8_t> by_column(rows_ * features());
  ParallelFor(features(), [&](size_t index) {
    std::vector<double> values(rows_);
    source.Read(index, Rows::All(rows_), values.data());
    Feature& feature = features_[index];
    feature.is_category = source.features()[index].kind == FeatureKind::kCategory;
    feature.categories = feature.is_category ? source.features()[index].categories : 0;
    uint8_t* bins = &by_column[index * rows_];
    if (feature.is_category) {
      std::ranges::transform(values, bins, CategoryOf);
    } else {
      RankNumbers(values, feature, bins);
    }
    feature.has_missing = std::find(bins, bins + rows_, kMissingCategoryCode) != bins + rows_;
  });
  ParallelBlocks(rows_, 2048, [&](size_t begin, size_t end) {
    CopyToRows(by_column.data() + begin, rows_, features(), end - begin,
               &bins_[begin * row_bytes_]);
  });
}

double RankedFeatures::Value(size_t feature, RowIndex row) const {
  double value = 0;
  source_.Read(feature, Rows::Range(row, size_t{row} + 1), &value);
  return value;
}

}  // namespace fitd
