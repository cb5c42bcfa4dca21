// From the scores of pairs of classes to probabilities.
#pragma once

#include <span>

namespace fitd {

// The probability of the positive class is 1 / (1 + exp(-(slope score + intercept))).
struct Sigmoid {
  double slope = 1;
  double intercept = 0;

  double operator()(double score) const;
};

// The score of a row that the machine was not trained on.
struct HeldOutScore {
  double score;
  bool positive;
  double weight;
};

// Platt's method (1999): maximum likelihood, with labels drawn slightly towards 1/2 so that
// separated classes still give a finite slope.
Sigmoid FitSigmoid(std::span<const HeldOutScore> rows);

// The classes' probabilities that agree best with each pair's probability of its later class: the
// second method of Wu, Lin and Weng (2004).
void CouplePairs(std::span<const double> predicted, std::span<double> probabilities);

}  // namespace fitd
