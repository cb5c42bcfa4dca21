#include "client/fitctl/report/inspection_tables.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/fitctl/report/score_tables.h"
#include "client/fitctl/text/wording.h"

namespace fitd::fitctl {

std::vector<TitledTable> SegmentTables(const v1::Evaluation& evaluation) {
  constexpr size_t kMostMetrics = 4;
  std::vector<std::string> names =
      MetricNames(evaluation.metrics(), Detail::kSummary, evaluation.main_metric());
  if (names.empty()) return {};
  names.resize(std::min(names.size(), kMostMetrics));
  // A classifier's worst segments are those with the highest loss.
  if (evaluation.metrics().contains("log_loss") && std::ranges::count(names, "log_loss") == 0)
    names.back() = "log_loss";

  std::vector<std::string> headings = {"column", "value", ">rows"};
  for (const std::string& name : names) headings.push_back(">" + name);
  headings.push_back(">baseline " + names[0]);
  const auto cells = [&](const std::string& column, const std::string& value, const auto& scores) {
    std::vector<std::string> row = {column, value, Grouped(scores.rows())};
    for (const std::string& name : names) row.push_back(ScoreText(scores.metrics(), name));
    row.push_back(ScoreText(scores.baseline(), names[0]));
    return row;
  };

  std::vector<TitledTable> tables;
  for (const v1::Segment& segment : evaluation.segments()) {
    const std::string title = "Scores by " + segment.column();
    if (tables.empty() || tables.back().title != title)
      tables.push_back({title, TextTable(headings)});
    tables.back().table.AddRow(cells("", segment.value(), segment));
  }
  if (evaluation.worst_segments().empty()) return tables;
  TextTable worst(headings);
  for (const v1::Segment& segment : evaluation.worst_segments())
    worst.AddRow(cells(segment.column(), segment.value(), segment));
  worst.AddRow(cells("", "(all rows)", evaluation));
  tables.push_back({"Segments with the largest errors", std::move(worst)});
  return tables;
}

TitledTable TimeTable(const v1::TimeCurve& curve) {
  TextTable table({"from", ">rows", ">actual", ">predicted"});
  for (const v1::Period& period : curve.periods())
    table.AddRow({period.start(), Grouped(period.rows()), Figure(period.actual()),
                  Figure(period.predicted())});
  return {fmt::format("Over {}, {}", curve.column(), curve.subject()), std::move(table)};
}

TitledTable DependenceTable(const v1::PartialDependence& curve) {
  TextTable table({"<" + curve.column(), ">mean prediction"});
  for (const v1::DependencePoint& point : curve.points())
    table.AddRow({point.value(), Figure(point.mean())});
  return {fmt::format("Partial dependence of \"{}\" on {}", curve.output(), curve.column()),
          std::move(table)};
}

TitledTable ShapTable(const v1::ShapSummary& summary) {
  TextTable table({"column", ">mean size", ">5th percentile", ">95th percentile"});
  for (const v1::ShapColumn& column : summary.columns())
    table.AddRow({column.column(), Figure(column.mean_absolute()), Figure(column.low()),
                  Figure(column.high())});
  return {fmt::format("Contributions (SHAP values) to {}, in {}", summary.subject(),
                      Count(summary.rows(), "row")),
          std::move(table)};
}

}  // namespace fitd::fitctl
