#include "engine/learners/feature_table.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace fitd {
namespace {

constexpr size_t kMaxColumns = 50;
constexpr size_t kTermsPerColumn = 8;

}  // namespace

LearnedTable FeatureTable(std::string title, std::span<const FeatureInfo> features,
                          const Matrix& values, std::string_view prefix, size_t first_number) {
  const size_t columns = std::min(values.columns(), kMaxColumns);
  const size_t dense = CountDense(features);
  std::vector<size_t> lines(std::min(dense, kMaxReportLines));
  std::iota(lines.begin(), lines.end(), 0);
  std::vector<size_t> terms(features.size() - dense);
  std::iota(terms.begin(), terms.end(), dense);
  for (size_t k = 0; k < columns; ++k) {
    std::vector<size_t> largest(std::min(kTermsPerColumn, terms.size()));
    const auto rank = [&](size_t j) { return std::pair(-std::abs(values(j, k)), j); };
    std::ranges::partial_sort_copy(terms, largest, {}, rank, rank);
    std::ranges::copy_if(largest, std::back_inserter(lines),
                         [&](size_t j) { return std::ranges::count(lines, j) == 0; });
  }
  if (lines.size() < features.size())
    title += fmt::format(" ({} of {} features)", lines.size(), features.size());
  if (columns < values.columns())
    title += fmt::format(" (the first {} of {})", columns, values.columns());
  LearnedTable table{std::move(title), {{"feature"}}};
  for (const size_t j : lines) table.columns[0].strings.push_back(features[j].name);
  for (size_t k = 0; k < columns; ++k) {
    LearnedTable::Column& column = table.columns.emplace_back(
        LearnedTable::Column{fmt::format("{}{}", prefix, first_number + k)});
    for (const size_t j : lines) column.numbers.push_back(values(j, k));
  }
  return table;
}

Matrix InOwnUnits(Matrix points, std::span<const FeatureInfo> features) {
  for (size_t k = 0; k < points.columns(); ++k) {
    for (size_t j = 0; j < features.size(); ++j)
      points(j, k) = features[j].center + features[j].scale * points(j, k);
  }
  return points;
}

}  // namespace fitd
