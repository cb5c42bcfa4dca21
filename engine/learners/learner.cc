#include "engine/learners/learner.h"

#include <algorithm>

namespace fitd {

std::vector<double> BaselinePrediction(const TrainingData& data) {
  const size_t rows = data.rows();
  if (data.task == Task::kClassification && data.weights.empty()) {
    std::vector<uint64_t> counts(data.outputs + 1);  // First those without a class.
    for (const int32_t label : data.classes) ++counts[std::max(label + 1, 0)];
    data.ranks.AddUp(counts);
    std::vector<double> fractions(counts.begin() + 1, counts.end());
    for (double& fraction : fractions) fraction /= static_cast<double>(data.all_rows() - counts[0]);
    return fractions;
  }
  // The wider type keeps sums of huge targets finite. The last is of the weights.
  const auto add_rows = [&](std::vector<long double>& sums) {
    long double total = sums.back();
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
    sums.back() = total;
  };
  const auto sums = data.ranks.InTurn(std::vector<long double>(data.outputs + 1), add_rows);
  std::vector<double> prediction(data.outputs);
  for (size_t k = 0; k < data.outputs; ++k)
    prediction[k] = static_cast<double>(sums[k] / sums.back());
  return prediction;
}

}  // namespace fitd
