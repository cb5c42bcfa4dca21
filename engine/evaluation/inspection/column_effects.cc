#include "engine/evaluation/inspection/column_effects.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/evaluation/inspection/grouping.h"
#include "engine/evaluation/metrics/losses.h"
#include "engine/runtime/explanations/explanation.h"
#include "engine/table/gather.h"
#include "engine/table/spelling.h"
#include "engine/table/spread_rows.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

constexpr size_t kMostPoints = 20;
constexpr size_t kMostCurves = 20;

// Rows that have the values to try: all distinct numbers or evenly spaced quantiles, or else the
// most common categories.
std::vector<RowIndex> RowsWithGridValues(const Column& column, size_t rows) {
  std::vector<RowIndex> filled;
  for (RowIndex row = 0; row < rows; ++row) {
    if (!column.IsMissing(row)) filled.push_back(row);
  }
  const bool has_numbers = column.type == ColumnType::kNumber;
  const auto value_of = [&](RowIndex row) {
    return has_numbers ? column.numbers[row] : column.codes[row];
  };
  const auto without_repeats = [&](std::vector<RowIndex> sorted) {
    sorted.erase(std::ranges::unique(sorted, {}, value_of).begin(), sorted.end());
    return sorted;
  };
  std::ranges::stable_sort(filled, {}, value_of);
  std::vector<RowIndex> grid = without_repeats(filled);
  if (!has_numbers) {
    const SpillVector<size_t> counts = CountCategories(column, Rows::All(rows)).counts;
    std::ranges::stable_sort(grid, std::greater(),
                             [&](RowIndex row) { return counts[column.codes[row]]; });
  } else if (grid.size() > kMostPoints) {
    for (size_t i = 0; i < kMostPoints; ++i)
      grid[i] = filled[(2 * i + 1) * filled.size() / (2 * kMostPoints)];
  }
  grid.resize(std::min(grid.size(), kMostPoints));
  return without_repeats(std::move(grid));
}

}  // namespace

absl::Status AddPartialDependence(const Pipeline& pipeline, Table table, size_t input,
                                  Deadline deadline, v1::Evaluation& out) {
  const OutputSpec& spec = pipeline.output_spec;
  const Field& field = pipeline.inputs[input];
  std::vector<std::pair<size_t, v1::PartialDependence*>> curves;
  for (size_t k = 0; k < std::min(spec.outputs(), kMostCurves); ++k) {
    if (spec.positive >= 0 && k != static_cast<size_t>(spec.positive)) continue;
    v1::PartialDependence& curve = *curves.emplace_back(k, out.add_partial_dependence()).second;
    curve.set_column(field.name);
    curve.set_output(spec.output_names()[k]);
  }

  const Column column = table.columns[input];
  for (const RowIndex source : RowsWithGridValues(column, table.rows)) {
    table.columns[input] = Gather(column, std::vector(table.rows, source));
    table.columns[input].spelled_by_fitd = column.spelled_by_fitd;
    FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                          pipeline.Score(table, Rows::All(table.rows), nullptr, deadline));
    for (const auto& [output, curve] : curves) {
      long double sum = 0;
      for (size_t at = output; at < scores.size(); at += spec.outputs()) sum += scores[at];
      v1::DependencePoint& point = *curve->add_points();
      point.set_value(HoldsNumbers(field.type) ? ValueText(field.type, column.numbers[source])
                                               : Shorten(column.categories[column.codes[source]]));
      point.set_mean(static_cast<double>(sum / table.rows));
    }
  }
  return absl::OkStatus();
}

absl::Status AddShapSummary(const Pipeline& pipeline, const Table& table, Deadline deadline,
                            v1::Evaluation& out) {
  constexpr size_t kMostValues = size_t{1} << 23;
  constexpr std::string_view kPrefix = "contribution_";
  FITD_ASSIGN_OR_RETURN(const ExplanationInfo info, DescribeExplanation(pipeline));
  Random random(0);
  const std::vector<RowIndex> rows =
      DrawSpread(Rows::All(table.rows),
                 std::clamp<size_t>(kMostValues / ExplanationCellsPerRow(pipeline), 1,
                                    info.budget == 0 ? 1000 : 100),
                 random);
  FITD_ASSIGN_OR_RETURN(const std::vector<double> scores,
                        pipeline.Score(table, Rows::Ascending(rows), nullptr, deadline));
  OutputTable explained{rows.size()};
  FITD_RETURN_IF_ERROR(
      AddExplanations(pipeline, table, Rows::Ascending(rows), scores, deadline, explained));

  std::vector<v1::ShapColumn> columns;
  for (OutputColumn& values : explained.columns) {
    if (!values.name.starts_with(kPrefix)) continue;
    std::vector<double> sizes;
    for (const double value : values.numbers) sizes.push_back(std::abs(value));
    const double mean = Mean::Of(sizes).value;
    if (!std::isfinite(mean))
      return Error(reason::kMalformedValue,
                   "a row holds numbers so large that its explanation overflows");
    std::ranges::sort(values.numbers);
    v1::ShapColumn& column = columns.emplace_back();
    column.set_column(values.name.substr(kPrefix.size()));
    column.set_mean_absolute(mean);
    column.set_low(Quantile(values.numbers, 0.05));
    column.set_high(Quantile(values.numbers, 0.95));
  }
  std::ranges::stable_sort(columns, std::greater(), &v1::ShapColumn::mean_absolute);
  v1::ShapSummary& summary = *out.mutable_shap_summary();
  summary.set_subject(info.score.subject);
  summary.set_rows(rows.size());
  summary.mutable_columns()->Assign(columns.begin(), columns.end());
  return absl::OkStatus();
}

}  // namespace fitd
