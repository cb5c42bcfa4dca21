#include "engine/evaluation/inspection/grouping.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <numeric>

#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/spelling.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

constexpr char kMissingGroup[] = "(missing)";

// The greatest value of each group but the last.
std::vector<double> GroupEdges(std::span<const double> numbers, const GroupLimits& limits) {
  std::vector<double> edges;
  for (size_t row = 0; row < numbers.size() && edges.size() <= limits.most_numbers; ++row) {
    const auto place = std::ranges::lower_bound(edges, numbers[row]);
    if (!std::isnan(numbers[row]) && (place == edges.end() || *place != numbers[row]))
      edges.insert(place, numbers[row]);
  }
  if (edges.size() <= limits.most_numbers) return edges;
  const std::vector<double> sorted =
      SortedValues(numbers, Rows::All(numbers.size()), 20 * limits.ranges * limits.ranges);
  edges.clear();
  for (size_t i = 1; i < limits.ranges && !sorted.empty(); ++i)
    edges.push_back(sorted[i * (sorted.size() - 1) / limits.ranges]);
  return edges;
}

Grouping GroupNumbers(ColumnType type, std::span<const double> numbers, const GroupLimits& limits) {
  const std::vector<double> edges = GroupEdges(numbers, limits);
  std::vector<std::pair<double, double>> spans(edges.size() + 1, {HUGE_VAL, -HUGE_VAL});
  Grouping grouping{.of_row = std::vector<uint32_t>(numbers.size(), spans.size())};
  for (size_t row = 0; row < numbers.size(); ++row) {
    const double value = numbers[row];
    if (std::isnan(value)) continue;
    uint32_t group = 0;
    for (const double edge : edges) group += edge < value ? 1 : 0;
    spans[group] = {std::min(spans[group].first, value), std::max(spans[group].second, value)};
    grouping.of_row[row] = group;
  }
  const auto end_text = [&](double value) {
    return type == ColumnType::kDatetime || value == std::floor(value)
               ? ValueText(type, value)
               : fmt::format("{:.6g}", value);
  };
  for (const auto& [low, high] : spans) {
    grouping.names.push_back(low > high    ? ""
                             : low == high ? ValueText(type, low)
                                           : end_text(low) + " to " + end_text(high));
  }
  grouping.names.emplace_back(kMissingGroup);
  return grouping;
}

// A column that is no input was read as it is written. Empty unless all of it is of `type`.
std::optional<std::vector<double>> ReadAs(ColumnType type, const Column& column) {
  std::vector<double> values;
  for (size_t code = 0; code < column.categories.size(); ++code) {
    const std::string_view cell = Trim(column.categories[code]);
    const std::optional<double> value = IsMissingMarker(cell)         ? kMissing
                                        : type == ColumnType::kNumber ? ParseNumber(cell)
                                                                      : ParseDate(cell, {});
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  std::vector<double> numbers;
  for (const int32_t code : column.codes)
    numbers.push_back(code == kMissingCode ? kMissing : values[code]);
  return numbers;
}

// Spellings that differ only in case or space are one group, under the most common of them.
Grouping GroupCategories(const Column& column, size_t most) {
  const SpillVector<size_t> counts = CountCategories(column, Rows::All(column.codes.size())).counts;
  std::vector<uint32_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](uint32_t code) { return counts[code]; });
  Grouping grouping;
  absl::flat_hash_map<std::string, uint32_t> group_of_key;
  std::vector<uint32_t> group_of_code(counts.size(), most);
  for (const uint32_t code : order) {
    std::string key = FoldSpelling(column.categories[code]);
    if (const auto known = group_of_key.find(key); known != group_of_key.end()) {
      group_of_code[code] = known->second;
    } else if (grouping.names.size() < most) {
      group_of_code[code] = group_of_key[std::move(key)] = grouping.names.size();
      grouping.names.push_back(Shorten(column.categories[code]));
    }
  }
  if (grouping.names.size() == most) grouping.names.emplace_back(kOtherGroup);
  for (const int32_t code : column.codes)
    grouping.of_row.push_back(code == kMissingCode ? grouping.names.size() : group_of_code[code]);
  grouping.names.emplace_back(kMissingGroup);
  return grouping;
}

}  // namespace

Grouping GroupRows(ColumnType type, const Column& column, const GroupLimits& limits) {
  if (HoldsNumbers(type)) return GroupNumbers(type, column.numbers, limits);
  if (type == ColumnType::kText && column.categories.size() > limits.most_numbers) {
    for (const ColumnType other : {ColumnType::kNumber, ColumnType::kDatetime}) {
      if (const auto numbers = ReadAs(other, column)) return GroupNumbers(other, *numbers, limits);
    }
  }
  return GroupCategories(column, limits.most_categories);
}

std::string ValueText(ColumnType type, double value) {
  using std::chrono::days;
  if (type != ColumnType::kDatetime || std::abs(value) > 1e12) return FormatNumber(value);
  const std::chrono::sys_seconds instant{
      std::chrono::seconds(static_cast<int64_t>(std::floor(value)))};
  const std::chrono::year_month_day date(std::chrono::floor<days>(instant));
  const std::string day =
      fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                  static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
  const int64_t second = (instant - std::chrono::floor<days>(instant)).count();
  return second == 0 ? day
                     : fmt::format("{} {:02}:{:02}:{:02}", day, second / 3600, second / 60 % 60,
                                   second % 60);
}

}  // namespace fitd
