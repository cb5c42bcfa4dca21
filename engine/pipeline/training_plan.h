// A spec applied to a dataset: everything that is settled before any rows are set aside.
#pragma once

#include "engine/pipeline/outcome.h"
#include "engine/pipeline/resolved_spec.h"
#include "engine/table/dataset.h"

namespace fitd {

struct TrainingPlan {
  ResolvedSpec resolved;  // Its spec also has the task, features and positive label filled in.
  Outcome outcome;
  Table table;                  // The inputs' columns.
  Truth truth;                  // For every row of the table.
  std::vector<double> weights;  // For every row of the table, or empty.
  std::vector<RowIndex> rows;   // Those with a target and a positive weight, ascending.
  std::vector<Warning> warnings;
};

absl::StatusOr<TrainingPlan> PlanTraining(const v1::Spec& spec, const Dataset& dataset);

}  // namespace fitd
