#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "engine/runtime/pipeline.h"
#include "engine/training/training_plan.h"
#include "fitd/v1/evaluation.pb.h"

namespace fitd {

// Rows to score, with all that is known of them. The ground truth and the log are for every row of
// the table.
struct KnownRows {
  const Table& table;
  const Labels& ground_truth;
  const TransitionLog& log;
  Rows rows;
};

// A model's predictions for at least one row. The decision's threshold overrides the spec's.
struct ScoredRows {
  const OutputSpec& spec;
  const Labels& ground_truth;
  Predictions predictions;
  const v1::DecisionOptions& decision;
};

enum class Depth { kMetrics, kFull };

// Measures a pipeline, which it views; see TaskEvaluation::NewAssessment(). Rows may come in
// batches, and how they are cut makes no difference.
class Assessment {
 public:
  virtual ~Assessment() = default;

  // `scores` are the pipeline's for the rows.
  virtual absl::Status Add(const KnownRows& known, std::span<const double> scores) = 0;
  // There must have been a row.
  virtual v1::Evaluation Finish(Depth depth) const = 0;
  // All rows so far, if the task is supervised.
  virtual std::optional<ScoredRows> scored_rows() const { return std::nullopt; }
};

// For some of the plan's rows. `scores`, if given, gets the pipeline's.
absl::StatusOr<v1::Evaluation> Assess(const TrainingPlan& plan, const Pipeline& pipeline,
                                      std::span<const RowIndex> rows, Depth depth,
                                      std::vector<double>* scores = nullptr);

}  // namespace fitd
