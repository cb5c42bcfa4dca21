#pragma once

#include "engine/search/automl/entry.h"
#include "engine/search/automl/portfolio.h"

namespace fitd {

// Divides a search's time among the candidates, and sets the hyperparameters that trade time for
// accuracy.
class Pacing {
 public:
  explicit Pacing(double seconds) : seconds_(seconds) {}

  void Apply(Candidate& candidate) const;
  double SecondsFor(const Candidate& candidate) const;
  // The entry was fitted on so many `folds`.
  void Record(const Entry& entry, size_t folds);

 private:
  double seconds_;
  double least_learning_rate_ = 0;
};

}  // namespace fitd
