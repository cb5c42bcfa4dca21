#pragma once

#include <map>
#include "engine/evaluation/assessment.h"
#include "engine/evaluation/inspection/inspector.h"
#include "engine/features/category_index.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// Scores a pipeline, which it views, on rows that arrive in batches.
class Evaluator {
 public:
  static absl::StatusOr<Evaluator> Create(const Pipeline& pipeline,
                                          const v1::DecisionOptions& decision,
                                          const v1::InspectionOptions& inspection = {});

  // About the most memory that it takes for each row.
  static size_t BytesPerRow(const Pipeline& pipeline);
  // The part of that which cannot spill, with what the inspection takes.
  size_t bytes_per_row() const {
    return (pipeline_.output_spec.is_supervised() ? 0 : BytesPerRow(pipeline_)) +
           inspector_.bytes_per_row();
  }

  // The columns that Add() needs: the inputs, the targets, for a policy the rest of its log, and
  // those of the segments.
  const std::vector<Field>& fields() const { return inspector_.fields(); }

  absl::Status Add(const Table& table, Deadline deadline = {});

  // The ground truth in a table of fields(), as the pipeline numbers its labels.
  absl::StatusOr<Labels> ReadGroundTruth(const Table& table);
  // The same from the columns of target_fields() alone, and so without any exposures.
  absl::StatusOr<Labels> ReadTargets(std::span<const Column> columns);
  std::vector<Field> target_fields() const;
  // Refuses the rows so far if the model has none of their labels.
  absl::Status CheckLabels() const;

  // `warnings` are those from reading the rows.
  absl::StatusOr<v1::Evaluation> Finish(std::vector<Warning> warnings,
                                        Deadline deadline = {}) const;

 private:
  // The rows with a category that training never saw.
  struct Unseen {
    size_t rows = 0;
    std::vector<std::string> values;  // The first few.
  };

  Evaluator(const Pipeline& pipeline, const v1::DecisionOptions& decision, Inspector inspector);

  absl::Status AddBatch(const Table& table, Deadline deadline);
  absl::StatusOr<int32_t> AdmitLabel(std::string_view label, size_t row);

  const Pipeline& pipeline_;
  std::unique_ptr<Assessment> assessment_;
  Inspector inspector_;
  CategoryIndex labels_;
  std::vector<std::string> unknown_labels_;
  std::map<std::string, int32_t> unknown_ids_;  // By their folded spelling.
  size_t known_rows_ = 0;
  size_t unknown_rows_ = 0;
  size_t rows_scored_ = 0;
  size_t rows_seen_ = 0;
  std::vector<Unseen> unseen_;  // For each input.
};

}  // namespace fitd
