#include "engine/runtime/tasks/task_definition.h"

#include "engine/base/wording.h"
#include "engine/runtime/output_spec.h"
#include "engine/runtime/tasks/tasks.h"

namespace fitd {

const TaskDefinition& DefinitionOf(Task task) {
  static const TaskDefinition* const definitions[] = {
      NewClassificationTask(), NewRegressionTask(),       NewClusteringTask(), NewProjectionTask(),
      NewDensityTask(),        NewAnomalyDetectionTask(), NewPolicyTask()};
  static_assert(std::size(definitions) == std::size(kTasks));
  return *definitions[static_cast<size_t>(task)];
}

void AddPredictedLabels(const OutputSpec& spec, std::span<const double> scores, OutputTable& out) {
  const size_t width = spec.labels.size();
  const std::span<std::string> column = out.AddTexts("prediction");
  for (size_t row = 0; row < out.rows; ++row)
    column[row] = spec.labels[spec.Decide(scores.subspan(row * width, width))];
}

std::string ExplainedLabel(const OutputSpec& spec) {
  return spec.positive >= 0 ? Quote(spec.labels[spec.positive]) : "the predicted label";
}

}  // namespace fitd
