// The evidence beside a supervised model's scores: segments, time, partial dependence and SHAP.
#pragma once

#include "engine/evaluation/assessment.h"
#include "engine/evaluation/inspection/row_store.h"

namespace fitd {

// Keeps what it needs of the scored rows, which may come in batches.
class Inspector {
 public:
  // `fields` are those that the batches have anyway, starting with the model's `inputs`. `time` is
  // the place among them of the time column.
  static absl::StatusOr<Inspector> Create(const OutputSpec& spec, std::vector<Field> fields,
                                          size_t inputs, std::optional<size_t> time,
                                          const v1::InspectionOptions& options);

  // Those, and then any other columns that segments were asked for.
  const std::vector<Field>& fields() const { return fields_; }
  // About the memory that it takes for each row.
  size_t bytes_per_row() const { return 3 * sizeof(double) * asked_.columns().size(); }

  void Add(const Table& table, Rows rows);
  // `scored` are all those rows. Only partial dependence and the SHAP summary need a `pipeline`.
  absl::Status Finish(const ScoredRows& scored, std::span<const double> baseline,
                      const Pipeline* pipeline, Deadline deadline, v1::Evaluation& out) const;

 private:
  Inspector() = default;

  std::vector<Field> fields_;
  size_t segment_columns_ = 0;
  std::vector<size_t> dependence_inputs_;
  bool summarizes_shap_ = false;
  RowStore asked_{{}, 0};     // All rows of the segment columns, and then of the time column.
  RowStore searched_{{}, 0};  // The inputs in which the worst segments are sought.
  RowStore whole_{{}, 0};     // All inputs, to predict again.
};

// An Inspector of some rows of a plan, which it views.
class PlanInspector {
 public:
  static absl::StatusOr<PlanInspector> Create(const TrainingPlan& plan, const Dataset& dataset);

  // `scores` are those of `rows`, which ascend.
  absl::Status Inspect(std::span<const RowIndex> rows, const OutputSpec& spec,
                       std::span<const double> scores, std::span<const double> baseline,
                       const Pipeline* pipeline, v1::Evaluation& out) &&;

 private:
  PlanInspector(const TrainingPlan& plan, Inspector inspector, Table table)
      : plan_(plan), inspector_(std::move(inspector)), table_(std::move(table)) {}

  const TrainingPlan& plan_;
  Inspector inspector_;
  Table table_;  // Of the inspector's fields.
};

}  // namespace fitd
