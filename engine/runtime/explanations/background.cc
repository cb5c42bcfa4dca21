// The synthetic rows follow a Gaussian copula. Each variable's sorted values are cut into equal
// strata, which give its distribution. The rows are also dealt into as many groups, whose means
// have the rows' correlations. The group with the k-th lowest mean of a variable gets its k-th
// stratum.
#include "engine/runtime/explanations/background.h"

#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/random.h"
#include "engine/table/table.h"

namespace fitd {
namespace {

constexpr size_t kFewestGroupRows = 5;
constexpr size_t kMostGroupRows = 32;

bool IsDiscrete(const FeatureInfo& feature) {
  return feature.kind == FeatureKind::kIndicator || feature.kind == FeatureKind::kCategory;
}

// A variable is one numeric feature, or the indicators of one column, which make sense only
// together. Returns the first feature of each, and then the end.
std::vector<size_t> VariableStarts(std::span<const FeatureInfo> dense) {
  std::vector<size_t> starts;
  for (size_t i = 0; i < dense.size(); ++i) {
    if (i == 0 || !IsDiscrete(dense[i]) || !IsDiscrete(dense[i - 1]) ||
        dense[i].column != dense[i - 1].column) {
      starts.push_back(i);
    }
  }
  starts.push_back(dense.size());
  return starts;
}

std::vector<size_t> OrderOf(std::span<const double> keys) {
  std::vector<size_t> order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](size_t i) { return keys[i]; });
  return order;
}

// For each stratum, its group. `order` sorts `keys`; equal keys share their mean rank.
std::vector<size_t> GroupsByMeanRank(std::span<const double> keys, std::span<const size_t> order,
                                     size_t groups) {
  std::vector<double> rank_sums(groups);
  for (size_t begin = 0, end = 0; begin < order.size(); begin = end) {
    while (end < order.size() && keys[order[end]] == keys[order[begin]]) ++end;
    for (size_t i = begin; i < end; ++i)
      rank_sums[order[i] % groups] += static_cast<double>(begin + end);
  }
  return OrderOf(rank_sums);
}

double TypicalValue(const FeatureInfo& feature, std::span<const double> values,
                    std::span<const size_t> stratum) {
  const double middle = values[stratum[stratum.size() / 2]];
  if (IsDiscrete(feature) || std::isnan(middle)) return middle;
  double mean = 0;
  double count = 0;
  for (const size_t row : stratum) {
    if (std::isnan(values[row])) continue;
    ++count;
    mean += values[row] / count - mean / count;
  }
  return mean;
}

}  // namespace

std::vector<double> DenseMeans(const FeatureSource& source) {
  std::vector<double> means(CountDense(source.features()));
  ParallelFor(means.size(), [&](size_t feature) {
    std::vector<double> column(source.rows());
    source.Read(feature, Rows::All(column.size()), column.data());
    double mean = 0;
    for (const double value : column) mean += value / static_cast<double>(column.size());
    means[feature] = source.features()[feature].kind == FeatureKind::kCategory ? kMissing : mean;
  });
  return means;
}

std::vector<double> SyntheticRows(const FeatureSource& source) {
  const auto dense = source.features().first(CountDense(source.features()));
  const size_t groups = std::clamp<size_t>(source.rows() / kFewestGroupRows, 1, kBackgroundRows);
  const size_t group_rows = std::min(source.rows() / groups, kMostGroupRows);
  std::vector<RowIndex> sample(source.rows());
  std::iota(sample.begin(), sample.end(), 0);
  Random(0).Shuffle(std::span(sample));
  sample.resize(groups * group_rows);

  std::vector<double> rows(groups * dense.size());
  const std::vector<size_t> starts = VariableStarts(dense);
  ParallelFor(starts.size() - 1, [&](size_t variable) {
    const size_t first = starts[variable];
    const size_t end = starts[variable + 1];
    std::vector<double> values(sample.size());
    // The value of a number, or the position of the indicator that is set. Missing values go last.
    std::vector<double> keys(sample.size());
    for (size_t feature = first; feature < end; ++feature) {
      source.Read(feature, Rows::List(sample), values.data());
      for (size_t i = 0; i < keys.size(); ++i)
        keys[i] += static_cast<double>(feature - first + 1) * values[i];
    }
    std::ranges::replace_if(keys, [](double key) { return std::isnan(key); }, HUGE_VAL);
    const std::vector<size_t> order = OrderOf(keys);
    const std::vector<size_t> group_of = GroupsByMeanRank(keys, order, groups);
    for (size_t feature = first; feature < end; ++feature) {
      source.Read(feature, Rows::List(sample), values.data());
      for (size_t stratum = 0; stratum < groups; ++stratum) {
        rows[group_of[stratum] * dense.size() + feature] = TypicalValue(
            dense[feature], values, std::span(order).subspan(stratum * group_rows, group_rows));
      }
    }
  });
  return rows;
}

}  // namespace fitd
