#pragma once

#include <string>
#include <vector>

#include <optional>
#include "engine/base/rows.h"
#include "engine/base/warning.h"
#include "engine/learners/model.h"
#include "engine/table/column_format.h"

namespace fitd {

// How a policy's log is read.
struct LogLayout {
  std::string reward;
  std::string terminal;  // May be empty.
  std::string next_prefix;
  double discount = 0;  // With 0, the log needs no next state.

  bool operator==(const LogLayout&) const = default;
};

// What a model answers. Without labels, it may still have a target, to which it is only compared.
struct OutputSpec {
  Task task = Task::kRegression;
  std::vector<std::string> targets;
  std::vector<std::string> labels;  // The target's, or the actions. Training sorts them.
  int32_t positive = -1;            // The positive class, if there are exactly two.
  bool has_probabilities = true;    // Else a classifier's scores only rank.
  std::optional<double> threshold;  // The least probability at which the answer is positive.

  std::vector<std::string> columns;  // Without labels: the model's OutputColumns().
  LogLayout log;
  // How each target is written, and then a policy's reward. Those that are not listed are open.
  std::vector<ColumnFormat> target_formats;

  TrainingLoss loss;
  std::vector<double> class_weights;  // What each class's rows counted for in training, or empty.

  bool classifies() const { return task == Task::kClassification; }
  const std::vector<std::string>& output_names() const {
    if (IsUnsupervised(task)) return columns;
    return task == Task::kRegression ? targets : labels;
  }
  size_t outputs() const { return output_names().size(); }
  // What the names of a target's columns end in, where there are several.
  std::string SuffixOf(size_t target) const {
    return task == Task::kRegression && targets.size() > 1 ? "_" + targets[target] : "";
  }
  // The class that a row's scores stand for. Without a threshold, the first of the most probable.
  int32_t Decide(std::span<const double> scores) const;
};

// Of the column "prediction" of a model of outliers.
constexpr const char* VerdictName(double flag) { return flag > 0 ? "outlier" : "inlier"; }

// Why there are no probabilities, and how to get them.
inline constexpr char kNoProbabilities[] =
    "the model ranks the classes but gives no probabilities; svm gives them with probability=true, "
    "and sgd with loss=log_loss";

Warning RowsDroppedWarning(const OutputSpec& output_spec, size_t rows);

// The right answers for some rows: classes, or a list of numbers for each target, or neither.
struct Labels {
  std::vector<int32_t> classes;
  std::vector<std::vector<double>> targets;
  // The labels of any classes past those of the model.
  std::vector<std::string> unknown_labels;
  // For each row, a number that it shares with its copies, or kNoCopies. Empty if no row has any.
  std::vector<int32_t> copy_sets;
  static constexpr int32_t kNoCopies = -1;

  size_t rows() const { return targets.empty() ? classes.size() : targets[0].size(); }
  // False if a target is a gap.
  bool IsKnown(size_t row) const;
  // Appends `rows` of `other`.
  void Append(const Labels& other, Rows rows);

  bool HasCopies(size_t row) const { return !copy_sets.empty() && copy_sets[row] != kNoCopies; }
  // For each of `some` rows, the position among them of the first of its copies, which may be its
  // own. Empty if copy_sets is.
  std::vector<RowIndex> FirstCopies(std::span<const RowIndex> some) const;
  // How many times larger the variance of a mean over these rows is than over as many independent
  // ones: the sum of m^2 over the sum of m, for sets of m copies (Kish, 1965).
  double DesignEffect() const;
};

}  // namespace fitd
