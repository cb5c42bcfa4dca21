// Segments, time, partial dependence and SHAP values as tables, each with its title.
#pragma once

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd::fitctl {

struct TitledTable {
  std::string title;
  TextTable table;
};

// One for each column that was asked for, and then the worst segments.
std::vector<TitledTable> SegmentTables(const v1::Evaluation& evaluation);
TitledTable TimeTable(const v1::TimeCurve& curve);
TitledTable DependenceTable(const v1::PartialDependence& curve);
TitledTable ShapTable(const v1::ShapSummary& summary);

}  // namespace fitd::fitctl
