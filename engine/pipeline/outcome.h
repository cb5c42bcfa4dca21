#pragma once

#include <string>
#include <vector>

#include <optional>
#include "engine/base/rows.h"
#include "engine/base/warning.h"
#include "engine/learners/model.h"

namespace fitd {

// What a model answers.
struct Outcome {
  Task task = Task::kRegression;
  std::vector<std::string> targets;
  std::vector<std::string> labels;  // A classifier's, sorted.
  int32_t positive = -1;            // The positive class, if there are exactly two.
  bool has_probabilities = true;    // Else a classifier's scores only rank.
  std::optional<double> threshold;  // The least probability at which the answer is positive.

  bool classifies() const { return task == Task::kClassification; }
  const std::vector<std::string>& output_names() const { return classifies() ? labels : targets; }
  size_t outputs() const { return output_names().size(); }
  // The class that a row's scores stand for. Without a threshold, the first of the most probable.
  int32_t Decide(std::span<const double> scores) const;
};

// Why there are no probabilities, and how to get them.
inline constexpr char kNoProbabilities[] =
    "the model ranks the classes but gives no probabilities; svm gives them with probability=true, "
    "and sgd with loss=log_loss";

Warning RowsDroppedWarning(const Outcome& outcome, size_t rows);

// The right answers for some rows: classes, or a list of numbers for each target.
struct Truth {
  std::vector<int32_t> classes;
  std::vector<std::vector<double>> targets;

  size_t rows() const { return targets.empty() ? classes.size() : targets[0].size(); }
  // False if a target is a gap.
  bool IsKnown(size_t row) const;
  // Appends `rows` of `other`.
  void Append(const Truth& other, Rows rows);
};

}  // namespace fitd
