#include "engine/table/summary.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>
#include <cstring>

#include "engine/table/spread_rows.h"

namespace fitd {
namespace {

// Independent running sums, which the compiler keeps in vector registers.
constexpr size_t kLanes = 8;
constexpr size_t kBlockRows = 1024;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Moments {
  double count = 0;
  double mean = 0;
  double squares = 0;  // The sum of squared deviations from the mean.
  double min = kInfinity;
  double max = -kInfinity;

  // Chan, Golub and LeVeque's update, which does not cancel as a sum of raw squares would.
  void Merge(const Moments& other) {
    if (other.count == 0) return;
    const double shift = other.mean - mean;
    const double fraction = other.count / (count + other.count);
    squares += other.squares + shift * shift * count * fraction;
    mean += shift * fraction;
    count += other.count;
    min = std::min(min, other.min);
    max = std::max(max, other.max);
  }
};

// `size` is a multiple of kLanes. Missing values fail every comparison, and so drop out without a
// branch.
Moments BlockMoments(const double* values, size_t size) {
  using Lanes = double __attribute__((vector_size(kLanes / 2 * sizeof(double))));
  const auto load = [values](size_t vector) {
    Lanes lanes;
    std::memcpy(&lanes, values + vector * kLanes / 2, sizeof lanes);
    return lanes;
  };
  const size_t count = size / kLanes * 2;
  const Lanes zero = {};
  Lanes present = zero;
  Lanes sums[2] = {zero, zero};
  Lanes low[2] = {zero + kInfinity, zero + kInfinity};
  Lanes high[2] = {zero - kInfinity, zero - kInfinity};
  for (size_t i = 0; i < count; i += 2) {
    for (size_t k = 0; k < 2; ++k) {
      const Lanes v = load(i + k);
      present += v < kInfinity ? zero + 1 : zero;
      sums[k] += v < kInfinity ? v : zero;
      low[k] = v < low[k] ? v : low[k];
      high[k] = v > high[k] ? v : high[k];
    }
  }
  Moments moments;
  for (size_t lane = 0; lane < kLanes / 2; ++lane) {
    moments.count += present[lane];
    moments.mean += sums[0][lane] + sums[1][lane];
    moments.min = std::min({moments.min, low[0][lane], low[1][lane]});
    moments.max = std::max({moments.max, high[0][lane], high[1][lane]});
  }
  moments.mean /= std::max(moments.count, 1.0);
  sums[0] = sums[1] = zero;
  for (size_t i = 0; i < count; i += 2) {
    // This pass reads the cache, which leaves memory free to bring the next block.
    __builtin_prefetch(values + size + i * kLanes / 2);
    for (size_t k = 0; k < 2; ++k) {
      const Lanes v = load(i + k);
      const Lanes deviation = v < kInfinity ? v - moments.mean : zero;
      sums[k] += deviation * deviation;
    }
  }
  for (size_t lane = 0; lane < kLanes / 2; ++lane) moments.squares += sums[0][lane] + sums[1][lane];
  return moments;
}

// The moments of the values times `factor`.
Moments ScaledMoments(std::span<const double> numbers, Rows rows, double factor,
                      const Ranks& ranks) {
  static_assert(Ranks::kBlockRows % kBlockRows == 0);
  std::vector<Moments> blocks;
  double block[kBlockRows];
  for (size_t begin = 0; begin < rows.size(); begin += kBlockRows) {
    const Rows part = rows.Slice(begin, std::min(rows.size(), begin + kBlockRows));
    if (part.is_range() && part.size() == kBlockRows && factor == 1) {
      blocks.push_back(BlockMoments(&numbers[part[0]], kBlockRows));
      continue;
    }
    part.ForEach([&](size_t i, size_t row) { block[i] = numbers[row] * factor; });
    const size_t padded = (part.size() + kLanes - 1) / kLanes * kLanes;
    std::fill(block + part.size(), block + padded, kMissing);
    blocks.push_back(BlockMoments(block, padded));
  }
  Moments total;
  for (const Moments& own : ranks.Gather(std::move(blocks))) total.Merge(own);
  return total;
}

}  // namespace

NumberSummary SummarizeNumbers(std::span<const double> numbers, Rows rows, const Ranks& ranks) {
  Moments moments = ScaledMoments(numbers, rows, 1, ranks);
  const auto values = static_cast<size_t>(moments.count);
  NumberSummary summary{.values = values, .missing = rows.size() + ranks.other_rows - values};
  if (values == 0) return summary;
  summary.min = moments.min;
  summary.max = moments.max;
  summary.mean = moments.min;
  if (moments.min == moments.max) return summary;

  // Squares of huge or tiny values leave the range of a double; a power of two moves them exactly.
  const double largest = std::max(-moments.min, moments.max);
  const double factor = largest > 1e140 ? 0x1p-600 : largest < 1e-140 ? 0x1p600 : 1;
  if (factor != 1) moments = ScaledMoments(numbers, rows, factor, ranks);
  summary.mean = moments.mean / factor;
  summary.std_deviation = std::sqrt(moments.squares / moments.count) / factor;
  return summary;
}

CategoryCounts CountCodes(std::span<const int32_t> codes, size_t levels, Rows rows,
                          const Ranks& ranks) {
  CategoryCounts result{SpillVector<size_t>(levels)};
  rows.ForEach([&](size_t, size_t row) {
    ++(codes[row] == kMissingCode ? result.missing : result.counts[codes[row]]);
  });
  ranks.AddUp(result.counts);
  ranks.AddUp({&result.missing, 1});
  return result;
}

CategoryCounts CountCategories(const Column& column, Rows rows) {
  return CountCodes(column.codes, column.categories.size(), rows);
}

ColumnSummary Summarize(const Column& column, Rows rows) {
  if (column.type == ColumnType::kNumber)
    return {.numbers = SummarizeNumbers(column.numbers, rows)};
  return {.categories = CountCategories(column, rows)};
}

std::vector<double> SortedValues(std::span<const double> numbers, Rows rows, size_t limit) {
  const size_t count = std::min(rows.size(), limit);
  std::vector<double> values;
  if (count == rows.size()) {
    rows.ForEach([&](size_t, size_t row) {
      if (!std::isnan(numbers[row])) values.push_back(numbers[row]);
    });
  } else {
    values.resize(count);
    Random random(0);
    const std::vector<RowIndex> drawn = DrawSpread(rows, count, random);
    // In a loop of their own, many of these reads miss the cache at once.
    for (size_t i = 0; i < count; ++i) values[i] = numbers[drawn[i]];
  }
  std::erase_if(values, [](double value) { return std::isnan(value); });
  boost::sort::pdqsort_branchless(values.begin(), values.end());
  return values;
}

double Quantile(std::span<const double> sorted, double fraction) {
  const double position = fraction * static_cast<double>(sorted.size() - 1);
  const auto below = static_cast<size_t>(position);
  return std::lerp(sorted[below], sorted[std::min(below + 1, sorted.size() - 1)],
                   position - static_cast<double>(below));
}

}  // namespace fitd
