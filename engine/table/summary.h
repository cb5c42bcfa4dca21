// Statistics of some rows of a column.
#pragma once

#include <span>
#include <vector>

#include "engine/base/ranks.h"
#include "engine/base/rows.h"
#include "engine/table/table.h"

namespace fitd {

// All zero but `missing` if there is no value.
struct NumberSummary {
  size_t values = 0;
  size_t missing = 0;
  double min = 0;
  double max = 0;
  double mean = 0;
  double std_deviation = 0;  // Of the population.
};

struct CategoryCounts {
  SpillVector<size_t> counts;  // For each code.
  size_t missing = 0;
};

// Whichever of the two suits the column's type.
struct ColumnSummary {
  NumberSummary numbers;
  CategoryCounts categories;
};

// With `ranks`, these two are of the rows of all of them.
NumberSummary SummarizeNumbers(std::span<const double> numbers, Rows rows, const Ranks& ranks = {});
CategoryCounts CountCodes(std::span<const int32_t> codes, size_t levels, Rows rows,
                          const Ranks& ranks = {});

CategoryCounts CountCategories(const Column& column, Rows rows);
ColumnSummary Summarize(const Column& column, Rows rows);

// The values that are not missing, ascending: all, or those of `limit` rows spread over `rows`.
std::vector<double> SortedValues(std::span<const double> numbers, Rows rows,
                                 size_t limit = kMaxRows);

// The quantile of a sorted, non-empty list, interpolated between its neighbours.
double Quantile(std::span<const double> sorted, double fraction);

}  // namespace fitd
