// Offline reinforcement learning: a value for each action, of which the prediction is the best.
#include "engine/runtime/tasks/tasks.h"

namespace fitd {
namespace {

class PolicyTask final : public TaskDefinition {
 public:
  PolicyTask()
      : TaskDefinition({.needs_target = true,
                        .scores_unknown_labels = false,
                        .reads_transitions = true,
                        .target_column = "the column of the actions"}) {}

  const std::vector<std::string>& ScoreNames(const OutputSpec& spec) const override {
    return spec.labels;
  }

  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    AddPredictedLabels(spec, scores, out);
    out.AddMatrix("values", "value_", spec.labels, scores);
  }

  absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& /*spec*/) const override {
    return ExplainedScore{"value", "the value of the chosen action"};
  }

  size_t ScoreToExplain(const OutputSpec& spec, size_t /*prediction*/,
                        std::span<const double> scores) const override {
    return spec.Decide(scores);
  }

  std::optional<size_t> MonitoredScore(const OutputSpec& /*spec*/) const override {
    return std::nullopt;
  }
};

}  // namespace

const TaskDefinition* NewPolicyTask() { return new PolicyTask; }

}  // namespace fitd
