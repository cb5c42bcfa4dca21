// A spec applied to a dataset: everything that is settled before any rows are set aside.
#pragma once

#include "engine/runtime/output_spec.h"
#include "engine/table/dataset.h"
#include "engine/training/spec/resolved_spec.h"
#include "engine/training/transition_log.h"

namespace fitd {

struct TrainedModel;

// The values of a column that gathers rows into sets. Empty without such a column.
struct RowSets {
  std::vector<std::string> names;  // Sorted.
  std::vector<int32_t> of_row;     // For every row of the table.
};

struct TrainingPlan {
  ResolvedSpec resolved;  // Its spec also has the task, features and positive label filled in.
  OutputSpec output_spec;
  Table table;                  // The inputs' columns.
  Labels ground_truth;          // For every row of the table.
  SpillVector<double> weights;  // For every row of the table, or empty.
  std::vector<RowIndex> rows;   // Those with a positive weight and any needed target, ascending.
  std::vector<Warning> warnings;
  RowSets folds;
  RowSets groups;
  SpillVector<double> times;             // For every row of the table, or empty.
  std::vector<Field> columns;            // All of the dataset's.
  std::vector<RowIndex> unlabelled;      // Rows without a target, for a learner that uses them.
  TransitionLog log;                     // Of a policy.
  const TrainedModel* parent = nullptr;  // The version to warm-start from, if any.
  std::vector<uint32_t> hashed_inputs;   // Those that tell rows apart. A policy has none.
  // The first so many of those already tell nearly all rows apart, and cost far less to read.
  size_t key_inputs = 0;
  SpillVector<uint64_t> row_keys;  // Their hash, for every row of the table.
  size_t duplicate_rows = 0;       // That repeat an earlier one. The ground truth says which.
};

// The plan views `parent`.
absl::StatusOr<TrainingPlan> PlanTraining(const v1::Spec& spec, const Dataset& dataset,
                                          const TrainedModel* parent = nullptr);

// Resolves a variant of the plan's spec: another learner, or other parameters, options or steps.
absl::StatusOr<ResolvedSpec> ResolveVariant(const TrainingPlan& plan, const v1::Spec& spec);

}  // namespace fitd
