#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/learners/model.h"
#include "engine/runtime/tasks/task_definition.h"
#include "engine/table/column_format.h"

namespace fitd {

// The columns of a log of transitions, from which offline reinforcement learning fits a policy.
struct LogLayout {
  std::string reward;
  std::string terminal;  // May be empty.
  std::string next_prefix;
  double discount = 0;  // With 0, the log needs no next state.

  bool operator==(const LogLayout&) const = default;
};

// What a model predicts. An unsupervised one may still have a target, to which it is only compared.
struct OutputSpec {
  Task task = Task::kRegression;
  std::vector<std::string> targets;
  std::vector<std::string> labels;   // The target's, or the actions. Training sorts them.
  int32_t positive = -1;             // The positive class, if there are exactly two.
  bool has_probabilities = true;     // Else a classifier's scores only rank.
  std::optional<double> threshold;   // The least probability at which the prediction is positive.
  std::vector<std::string> columns;  // Of an unsupervised model: its OutputColumns().
  std::optional<LogLayout> log;      // If the task reads transitions.
  // How each target is written, and then a log's reward. Those that are not listed are open.
  std::vector<ColumnFormat> target_formats;
  TrainingLoss loss;
  std::vector<double> class_weights;  // What each class's rows counted for in training, or empty.
  bool log_target = false;  // Whether the learners were fitted to the targets' logarithms.
  // The input that multiplies the models' outputs and the baseline, which are then rates.
  std::optional<size_t> exposure;
  std::vector<uint8_t> never_negative;  // For each numeric target, or empty if that is unknown.

  const TaskDefinition& definition() const { return DefinitionOf(task); }
  const TaskTraits& traits() const { return definition().traits; }
  bool is_supervised() const { return traits().is_supervised; }
  bool needs_target() const { return traits().needs_target; }
  bool classifies() const { return traits().classifies; }
  bool predicts_probabilities() const { return classifies() && has_probabilities; }
  // The model gives one score for each of these.
  const std::vector<std::string>& output_names() const { return definition().ScoreNames(*this); }
  size_t outputs() const { return output_names().size(); }
  // What the names of a target's columns end in, where there are several.
  std::string SuffixOf(size_t target) const {
    return targets.size() > 1 ? "_" + targets[target] : "";
  }
  // A row has so many predictions, each with its own explanation and interval.
  size_t predictions_per_row() const { return std::max<size_t>(targets.size(), 1); }
  // The class that a row's scores stand for. Without a threshold, the first of the most probable.
  int32_t Decide(std::span<const double> scores) const;

  // `columns` and `has_probabilities` are the model's, and are not saved.
  void Save(ArchiveWriter out) const;
  static absl::StatusOr<OutputSpec> Load(const ArchiveReader& in);
};

// Refuses names that are not valid text.
absl::StatusOr<std::vector<std::string>> LoadNames(const ArchiveReader& in, std::string_view name);

// Why there are no probabilities, and how to get them.
inline constexpr char kNoProbabilities[] =
    "the model ranks the classes but gives no probabilities; svm gives them with probability=true, "
    "sgd with loss=log_loss, and any learner with `spec.decision.calibrate`";

}  // namespace fitd
