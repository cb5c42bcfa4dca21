#pragma once

#include "engine/pipeline/pipeline.h"
#include "engine/pipeline/training_plan.h"

namespace fitd {

struct FitOptions {
  // Divides the positions of `rows` (rows of the plan's table), for TrainingData::inner_split.
  std::function<RowSplit(std::span<const RowIndex> rows, double fraction)> split;
  std::function<void(double)> progress = [](double) {};
  double memory_bytes = std::numeric_limits<double>::infinity();
};

struct FittedPipeline {
  Pipeline pipeline;
  FitReport report;  // Its warnings include those of the columns.
  std::vector<ColumnReport> columns;
  std::vector<RowIndex> kept_rows;  // Empty, unless impute=drop left some of the rows out.
};

// Fits preprocessing and model on `rows`, an ascending part of the plan's. No other row affects it.
absl::StatusOr<FittedPipeline> FitPipeline(const TrainingPlan& plan, std::span<const RowIndex> rows,
                                           const FitOptions& options);

}  // namespace fitd
