#pragma once

#include "engine/features/level_index.h"
#include "engine/pipeline/pipeline.h"
#include "fitd/v1/model_service.pb.h"

namespace fitd {

// Scores a pipeline, which it views, on rows that arrive in batches.
class Evaluator {
 public:
  static absl::StatusOr<Evaluator> Create(const Pipeline& pipeline,
                                          const v1::DecisionOptions& decision);

  // The columns that Add() needs: the inputs, then the targets.
  std::vector<Field> fields() const;

  absl::Status Add(const Table& table);

  // `warnings` are those from reading the rows.
  absl::StatusOr<v1::Evaluation> Finish(std::vector<Warning> warnings) const;

 private:
  Evaluator(const Pipeline& pipeline, v1::DecisionOptions decision);
  absl::StatusOr<Truth> ReadTruth(const Table& table) const;

  const Pipeline& pipeline_;
  v1::DecisionOptions decision_;
  LevelIndex labels_;
  Truth truth_;
  std::vector<double> scores_;
  size_t rows_seen_ = 0;
  std::vector<size_t> unseen_;  // For each input.
};

}  // namespace fitd
