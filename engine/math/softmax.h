#pragma once

#include <span>

namespace fitd {

// Turns scores into probabilities in place: p_k = exp(s_k) / sum_j exp(s_j). The largest score is
// subtracted first, so no finite scores overflow.
void Softmax(std::span<double> scores);

}  // namespace fitd
