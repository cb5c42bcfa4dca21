// All that serving and fitting need to know of a task: what its targets are, its output columns,
// what is explained, bounded and monitored, and its baseline. Each task defines these in one class
// of this folder, and its metrics and diagnosis in one of engine/evaluation/tasks. Other code names
// no task.
#pragma once

#include <optional>

#include "engine/learners/learner.h"
#include "engine/runtime/labels.h"
#include "engine/runtime/output_table.h"

namespace fitd {

struct OutputSpec;

struct TaskTraits {
  bool needs_target = false;
  // Whether its scores predict the target, so that they can be compared with it row by row.
  bool is_supervised = false;
  bool classifies = false;
  // Whether its targets are numbers, of which it may have several. Else it has one, of labels.
  bool has_numeric_targets = false;
  size_t max_labels = 1000;
  bool has_positive_label = false;  // Whether one of two labels is the one to detect.
  // Whether rows with a label that training never saw can be scored.
  bool scores_unknown_labels = true;
  bool reads_transitions = false;  // Whether each row is an action with its reward and next state.
  std::string_view target_column = "the column to predict";  // For messages.
};

// What the contributions of an explanation add up to.
struct ExplainedScore {
  std::string unit;     // For programs, as in "log_odds".
  std::string subject;  // For people.
};

// In all of this, `scores` are the model's, row after row.
class TaskDefinition {
 public:
  explicit TaskDefinition(const TaskTraits& own) : traits(own) {}
  virtual ~TaskDefinition() = default;

  virtual const std::vector<std::string>& ScoreNames(const OutputSpec& spec) const = 0;
  virtual void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                             OutputTable& out) const = 0;

  // For explanations of the model's own scores. Fails if it has no one score to explain.
  virtual absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& spec) const = 0;
  // Which of one row's scores stands for one of its predictions.
  virtual size_t ScoreToExplain(const OutputSpec& spec, size_t prediction,
                                std::span<const double> scores) const = 0;
  // The score whose drift is monitored; or none, if that of the predicted label is.
  virtual std::optional<size_t> MonitoredScore(const OutputSpec& spec) const = 0;

  // The scores that ignore the features, for a model that minimizes `loss`. Empty if there are
  // none.
  virtual std::vector<double> Baseline(const TrainingData& /*data*/,
                                       const TrainingLoss& /*loss*/) const {
    return {};
  }

  const TaskTraits traits;
};

// The tasks with the trait `is_supervised`, which have conformal prediction intervals or sets.
class SupervisedTask : public TaskDefinition {
 public:
  using TaskDefinition::TaskDefinition;

  virtual absl::Status CheckProbabilities(const OutputSpec& spec) const = 0;
  // How far one of a row's predictions is from its ground truth. `scores` are that row's.
  virtual double Nonconformity(const OutputSpec& spec, std::span<const double> scores,
                               const Labels& labels, size_t row, size_t prediction) const = 0;
  // `bounds` has the greatest nonconformity to allow for each of the `scores`.
  virtual void AddIntervals(const OutputSpec& spec, std::span<const double> bounds,
                            std::span<const double> scores, OutputTable& out) const = 0;
};

const TaskDefinition& DefinitionOf(Task task);
// Null for any other task.
inline const SupervisedTask* AsSupervised(const TaskDefinition& task) {
  return task.traits.is_supervised ? static_cast<const SupervisedTask*>(&task) : nullptr;
}

// Adds the column "prediction" with the label that each row's scores stand for.
void AddPredictedLabels(const OutputSpec& spec, std::span<const double> scores, OutputTable& out);
// The label whose score is explained, for a sentence.
std::string ExplainedLabel(const OutputSpec& spec);
// Of the column "prediction" of an anomaly detector.
constexpr const char* OutlierLabel(double flag) { return flag > 0 ? "outlier" : "inlier"; }

}  // namespace fitd
