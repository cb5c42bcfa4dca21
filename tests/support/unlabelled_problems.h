// Rows in three clusters, for the learners without labels.
#pragma once

#include <cmath>

#include "engine/learners/blocks.h"
#include "tests/support/problem.h"

namespace fitd {

using Numbers = std::vector<double>;

// Row i lies around corner i % 3, which is `apart` along that feature.
inline Problem Clouds(Task task, size_t rows, size_t features, double apart = 8,
                      uint64_t seed = 1) {
  Random random(seed);
  Problem problem;
  problem.task = task;
  problem.outputs = 0;
  for (size_t j = 0; j < features; ++j) {
    Numbers values(rows);
    for (size_t row = 0; row < rows; ++row)
      values[row] = random.Normal() + (row % 3 == j ? apart : 0);
    problem.Add({fmt::format("x{}", j)}, std::move(values));
  }
  return problem;
}

// The same numbers, made positive or 0, and sparse from the second feature on if asked.
inline Problem AsCounts(Problem problem, bool sparse) {
  for (size_t j = 0; j < problem.columns.size(); ++j) {
    for (double& value : problem.columns[j]) value = std::max(std::round(value), 0.0);
    problem.infos[j].sparse = sparse && j > 0;
  }
  problem.Compress();
  return problem;
}

inline Numbers Predictions(const Model& model, const Problem& problem) {
  return PredictInBlocks(model, problem, model.OutputColumns().size());
}

}  // namespace fitd
