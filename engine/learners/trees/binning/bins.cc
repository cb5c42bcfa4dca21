#include "engine/learners/trees/binning/bins.h"

#include <algorithm>
#include <array>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/base/spill.h"
#include "engine/learners/trees/forest.h"

namespace fitd {
namespace {

constexpr size_t kBlockRows = 2048;

// The rows that choose the cuts: one from each of many equal runs. With 256 of them to a bin, the
// bins' sizes are right to about 6%.
std::vector<RowIndex> SampleRows(size_t rows) {
  std::vector<RowIndex> sample(std::min(rows, std::clamp<size_t>(rows / 16, 1 << 16, 1 << 18)));
  Random random(0);
  for (size_t i = 0; i < sample.size(); ++i) {
    const size_t begin = i * rows / sample.size();
    sample[i] = begin + random.Below((i + 1) * rows / sample.size() - begin);
  }
  return sample;
}

FeatureBins ChooseBins(const FeatureSource& source, size_t feature, Rows sample, size_t max_bins,
                       const Ranks& ranks) {
  const FeatureInfo& info = source.features()[feature];
  if (info.kind == FeatureKind::kCategory) {
    return {.is_category = true, .missing_bin = static_cast<uint8_t>(info.categories)};
  }
  std::vector<double> values(sample.size());
  source.Read(feature, sample, values.data());
  std::erase_if(values, [](double value) { return std::isnan(value); });
  values = ranks.Gather(std::move(values));
  boost::sort::pdqsort_branchless(values.begin(), values.end());
  FeatureBins bins{.cuts = ChooseCuts(values, max_bins)};
  bins.missing_bin = bins.cuts.size() + 1;
  return bins;
}

}  // namespace

void RankValues(std::span<const double> cuts, std::span<const double> values, uint8_t missing_rank,
                uint8_t* out) {
  constexpr size_t kTogether = 8;
  size_t i = 0;
  for (; i + kTogether <= values.size(); i += kTogether) {
    RankTogether<kTogether>(cuts, &values[i], out + i);
  }
  for (; i < values.size(); ++i) RankTogether<1>(cuts, &values[i], out + i);
  if (missing_rank == 0) return;  // NaN is above no cut.
  for (i = 0; i < values.size(); ++i) out[i] = std::isnan(values[i]) ? missing_rank : out[i];
}

void CopyToRows(const uint8_t* columns, size_t stride, size_t features, size_t rows, uint8_t* out) {
  const size_t row_bytes = RowBytes(features);
  for (size_t row = 0; row < rows; ++row, out += row_bytes) {
    for (size_t feature = 0; feature < features; ++feature)
      out[feature] = columns[feature * stride + row];
  }
}

std::vector<double> ChooseCuts(std::span<const double> values, size_t max_bins) {
  std::vector<size_t> starts;  // Of each run of equal values, and then the end.
  for (size_t i = 0; i < values.size(); ++i) {
    if (i == 0 || values[i] != values[i - 1]) starts.push_back(i);
  }
  const size_t runs = starts.size();
  starts.push_back(values.size());
  const auto length = [&](size_t run) { return starts[run + 1] - starts[run]; };

  // A value that would fill a bin gets its own; the light ones share out the other bins.
  const auto is_heavy = [&](size_t run) { return length(run) * max_bins >= values.size(); };
  size_t heavy_left = 0;
  size_t light_left = 0;
  for (size_t run = 0; run < runs; ++run) {
    heavy_left += is_heavy(run) ? 1 : 0;
    light_left += is_heavy(run) ? 0 : length(run);
  }

  std::vector<double> cuts;
  size_t filled = 0;  // Light values in the open bin.
  for (size_t run = 0; run + 1 < runs && cuts.size() + 1 < max_bins; ++run) {
    heavy_left -= is_heavy(run) ? 1 : 0;
    filled += is_heavy(run) ? 0 : length(run);
    const size_t bins_left = max_bins - cuts.size();
    const size_t light_bins = bins_left - std::min(bins_left, heavy_left);
    const bool closes = runs - run <= bins_left || is_heavy(run) ||
                        (is_heavy(run + 1) && light_bins > 1) || filled * light_bins >= light_left;
    if (!closes) continue;
    cuts.push_back(CutBetween(values[starts[run]], values[starts[run + 1]]));
    light_left -= filled;
    filled = 0;
  }
  return cuts;
}

BinnedFeatures::BinnedFeatures(const FeatureSource& source, size_t max_bins, size_t min_rows,
                               const Ranks& ranks)
    : ranks_(ranks),
      rows_(source.rows()),
      bins_(CountDense(source.features())),
      row_bytes_(RowBytes(features())),
      by_column_(SpillBuffer<uint8_t>(rows_ * features())),
      by_row_(SpillBuffer<uint8_t>(rows_ * row_bytes_ + kReadAhead)),
      sparse_(source, max_bins, min_rows),
      all_features_(source.features().size()) {
  const std::vector<RowIndex> sample = ranks.OwnRows(SampleRows(rows_ + ranks.other_rows), rows_);
  ranks.ForEach(features(), [&](size_t feature) {
    bins_[feature] = ChooseBins(source, feature, Rows::List(sample), max_bins, ranks);
  });
  ParallelBlocks(rows_, kBlockRows,
                 [&](size_t begin, size_t end) { EncodeRows(source, begin, end); });
}

void BinnedFeatures::EncodeRows(const FeatureSource& source, size_t begin, size_t end) {
  std::array<double, kBlockRows> storage;
  const std::span values(storage.data(), end - begin);
  for (size_t feature = 0; feature < features(); ++feature) {
    const FeatureBins& bins = bins_[feature];
    source.Read(feature, Rows::Range(begin, end), values.data());
    uint8_t* codes = &by_column_[feature * rows_ + begin];
    if (bins.is_category) {
      std::ranges::transform(values, codes, [&](double value) {
        return std::min(CategoryOf(value), bins.missing_bin);
      });
    } else {
      RankValues(bins.cuts, values, bins.missing_bin, codes);
    }
  }
  CopyToRows(by_column_.data() + begin, rows_, features(), end - begin,
             &by_row_[begin * row_bytes_]);
}

}  // namespace fitd
