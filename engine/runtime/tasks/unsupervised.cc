// Clustering, projection, density estimation and anomaly detection. Their models name their own
// scores.
#include "engine/runtime/tasks/tasks.h"

namespace fitd {
namespace {

// The last score is the one to explain and to monitor: a distance, a log density or an anomaly
// score.
class UnsupervisedTask : public TaskDefinition {
 public:
  explicit UnsupervisedTask(const TaskTraits& own = {}) : TaskDefinition(own) {}

  const std::vector<std::string>& ScoreNames(const OutputSpec& spec) const override {
    return spec.columns;
  }

  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    out.AddMatrix({}, "", spec.columns, scores);
  }

  absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& spec) const override {
    return ExplainedScore{spec.columns.back(), "the " + spec.columns.back()};
  }

  size_t ScoreToExplain(const OutputSpec& /*spec*/, size_t /*prediction*/,
                        std::span<const double> scores) const override {
    return scores.size() - 1;
  }

  std::optional<size_t> MonitoredScore(const OutputSpec& spec) const override {
    return spec.columns.size() - 1;
  }
};

class ProjectionTask final : public UnsupervisedTask {
 public:
  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    out.AddMatrix("components", "", spec.columns, scores);
  }

  absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& /*spec*/) const override {
    return Error(reason::kInvalidRequest,
                 "a projection has no single score to explain; `GetVersion` shows its loadings");
  }

  std::optional<size_t> MonitoredScore(const OutputSpec& /*spec*/) const override { return 0; }
};

// The scores are 1 for an outlier or else 0, and the anomaly score.
class AnomalyDetectionTask final : public UnsupervisedTask {
 public:
  AnomalyDetectionTask()
      : UnsupervisedTask(
            {.max_labels = 2, .has_positive_label = true, .scores_unknown_labels = false}) {}

  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    const std::span<std::string> labels = out.AddTexts(spec.columns[0]);
    const std::span<double> numbers = out.AddNumbers(spec.columns[1]);
    for (size_t row = 0; row < out.rows; ++row) {
      labels[row] = OutlierLabel(scores[2 * row]);
      numbers[row] = scores[2 * row + 1];
    }
  }
};

}  // namespace

const TaskDefinition* NewClusteringTask() { return new UnsupervisedTask; }
const TaskDefinition* NewProjectionTask() { return new ProjectionTask; }
const TaskDefinition* NewDensityTask() { return new UnsupervisedTask; }
const TaskDefinition* NewAnomalyDetectionTask() { return new AnomalyDetectionTask; }

}  // namespace fitd
