// A score for each class, which is its probability unless the model only ranks.
#include "engine/runtime/tasks/tasks.h"

namespace fitd {
namespace {

class ClassificationTask final : public SupervisedTask {
 public:
  ClassificationTask()
      : SupervisedTask({.needs_target = true,
                        .is_supervised = true,
                        .classifies = true,
                        .has_positive_label = true}) {}

  const std::vector<std::string>& ScoreNames(const OutputSpec& spec) const override {
    return spec.labels;
  }

  void AddPrediction(const OutputSpec& spec, std::span<const double> scores,
                     OutputTable& out) const override {
    AddPredictedLabels(spec, scores, out);
  }

  absl::Status CheckProbabilities(const OutputSpec& spec) const override {
    return spec.has_probabilities ? absl::OkStatus()
                                  : MakeError(reason::kInvalidRequest, kNoProbabilities);
  }

  absl::StatusOr<ExplainedScore> DescribeScore(const OutputSpec& spec) const override {
    if (spec.has_probabilities)
      return ExplainedScore{"probability", "the probability of " + ExplainedLabel(spec)};
    return ExplainedScore{"rank_score", "the score that ranks " + ExplainedLabel(spec)};
  }

  size_t ScoreToExplain(const OutputSpec& spec, size_t /*prediction*/,
                        std::span<const double> scores) const override {
    return spec.positive >= 0 ? spec.positive : spec.Decide(scores);
  }

  std::optional<size_t> MonitoredScore(const OutputSpec& /*spec*/) const override {
    return std::nullopt;
  }

  std::vector<double> Baseline(const TrainingData& data,
                               const TrainingLoss& /*loss*/) const override {
    return BaselinePrediction(data);
  }

  double Nonconformity(const OutputSpec& /*spec*/, std::span<const double> scores,
                       const Labels& labels, size_t row, size_t /*prediction*/) const override {
    return 1 - scores[labels.classes[row]];
  }

  // A prediction set, which always has the predicted class.
  void AddIntervals(const OutputSpec& spec, std::span<const double> bounds,
                    std::span<const double> scores, OutputTable& out) const override {
    const size_t width = spec.labels.size();
    std::vector<std::span<double>> columns;
    columns.reserve(width);
    for (const std::string& label : spec.labels)
      columns.push_back(out.AddNumbers("in_set_" + label));
    for (size_t row = 0; row < out.rows; ++row) {
      const std::span<const double> own = scores.subspan(row * width, width);
      for (size_t k = 0; k < width; ++k)
        columns[k][row] = 1 - own[k] <= bounds[row * width + k] ? 1 : 0;
      columns[spec.Decide(own)][row] = 1;
    }
  }
};

}  // namespace

const TaskDefinition* NewClassificationTask() { return new ClassificationTask; }

}  // namespace fitd
