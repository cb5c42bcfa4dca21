#include "engine/learners/target_scale.h"

#include <algorithm>
#include <cmath>

namespace fitd {

double TargetDeviation(const TrainingData& data) {
  if (data.task != Task::kRegression) return 1;
  const std::vector<double> means = BaselinePrediction(data);
  double smallest = HUGE_VAL;
  for (size_t k = 0; k < data.outputs; ++k) {
    const std::span<const double> target = data.targets.subspan(k * data.rows(), data.rows());
    if (std::ranges::min(target) == std::ranges::max(target)) continue;
    // The wider type keeps the squares of huge or tiny targets within range.
    long double squares = 0;
    long double total = 0;
    for (size_t row = 0; row < target.size(); ++row) {
      const long double error = static_cast<long double>(target[row]) - means[k];
      squares += error * error * data.weight(row);
      total += data.weight(row);
    }
    smallest = std::min(smallest, static_cast<double>(std::sqrt(squares / total)));
  }
  return std::isnormal(smallest) ? smallest : 1;
}

}  // namespace fitd
