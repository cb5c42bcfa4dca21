#include "engine/learners/learner.h"

#include <algorithm>

namespace fitd {

std::vector<double> BaselinePrediction(const TrainingData& data) {
  const size_t rows = data.rows();
  if (data.task == Task::kClassification && data.weights.empty()) {
    std::vector<size_t> counts(data.outputs + 1);  // First those without a class.
    for (const int32_t label : data.classes) ++counts[std::max(label + 1, 0)];
    std::vector<double> fractions(counts.begin() + 1, counts.end());
    for (double& fraction : fractions) fraction /= static_cast<double>(rows - counts[0]);
    return fractions;
  }
  // The wider type keeps sums of huge targets finite.
  std::vector<long double> sums(data.outputs);
  long double total = 0;
  for (size_t row = 0; row < rows; ++row) {
    if (!data.classes.empty() && data.classes[row] < 0) continue;
    const long double weight = data.weight(row);
    total += weight;
    if (data.task == Task::kClassification) {
      sums[data.classes[row]] += weight;
    } else {
      for (size_t k = 0; k < data.outputs; ++k) sums[k] += weight * data.targets[k * rows + row];
    }
  }
  std::vector<double> prediction;
  for (const long double sum : sums) prediction.push_back(static_cast<double>(sum / total));
  return prediction;
}

}  // namespace fitd
