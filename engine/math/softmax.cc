#include "engine/math/softmax.h"

#include <algorithm>
#include <cmath>

namespace fitd {

void Softmax(std::span<double> scores) {
  const double largest = *std::max_element(scores.begin(), scores.end());
  double total = 0;
  for (double& score : scores) {
    score = std::exp(score - largest);
    total += score;
  }
  for (double& score : scores) score /= total;
}

}  // namespace fitd
