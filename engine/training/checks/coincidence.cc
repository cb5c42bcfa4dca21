#include "engine/training/checks/coincidence.h"

#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <cmath>

#include "engine/table/row_hashes.h"

namespace fitd {
namespace {

constexpr size_t kFewValues = 32;  // A column with no more is as good as a category.
constexpr double kFalseDiscoveryRate = 0.05;

}  // namespace

uint64_t CellKey(const Column& column, RowIndex row) {
  return column.type == ColumnType::kNumber ? HashNumber(column.numbers[row]) : column.codes[row];
}

CellProbabilities::CellProbabilities(const Column& column, ColumnType type,
                                     std::span<const RowIndex> sample, size_t rows)
    : column_(column),
      sampled_rows_(static_cast<double>(sample.size())),
      rows_(static_cast<double>(rows)) {
  std::vector<double> values;
  for (const RowIndex row : sample) {
    if (++counts_[CellKey(column, row)] == 1 && HoldsNumbers(type) && !column.IsMissing(row))
      values.push_back(column.numbers[row]);
  }
  boost::sort::pdqsort_branchless(values.begin(), values.end());
  for (size_t i = 1; i < values.size(); ++i) step_ = std::min(step_, values[i] - values[i - 1]);
  if (values.size() > 1) least_ = OnGrid(values.back() - values.front());
  values_recur_ = type == ColumnType::kCategory || counts_.size() <= kFewValues;
}

double CellProbabilities::Of(std::span<const RowIndex> set, size_t sampled) const {
  const auto found = counts_.find(CellKey(column_, set[0]));
  const size_t others = found == counts_.end() ? 0 : std::max(found->second, sampled) - sampled;
  return static_cast<double>(others) / sampled_rows_ +
         (values_recur_ ? static_cast<double>(set.size()) / rows_ : least_);
}

// With the bound first, the minimum also catches the NaN of an infinite width and step.
double CellProbabilities::OnGrid(double width) const {
  return 1 / (std::min(1e12, width / step_) + 1);
}

double CellProbabilities::Disagreement() const {
  size_t same = 0;
  for (const auto& [key, count] : counts_) same += count * count;
  return 1 - static_cast<double>(same) / (sampled_rows_ * sampled_rows_);
}

double ProbabilityOfSet(size_t size, double expected) {
  double probability = 1;
  for (size_t further = 1; further < size && probability > 0 && probability < 1e100; ++further)
    probability *= expected / static_cast<double>(further);
  return probability;
}

double SignificanceLevel(std::vector<double> probabilities, size_t tests) {
  std::ranges::sort(probabilities);
  for (size_t rank = probabilities.size(); rank > 0; --rank) {
    const double level =
        kFalseDiscoveryRate * static_cast<double>(rank) / static_cast<double>(tests);
    if (probabilities[rank - 1] <= level) return probabilities[rank - 1];
  }
  return -1;
}

}  // namespace fitd
