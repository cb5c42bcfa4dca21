#pragma once

#include <span>
#include <vector>

#include "engine/learners/learner.h"

namespace fitd {

// Scores each training row by the mean of the members whose samples left it out (Breiman, 1996).
class OutOfBag {
 public:
  // `data` must outlive it.
  explicit OutOfBag(const TrainingData& data);

  // `counts` says how often each row was in the member's sample.
  void Add(const Model& member, std::span<const double> counts);

  // Adds the statistic "oob_score": the weighted accuracy, or the mean r2 of the targets. Warns of
  // rows that every member saw, which the score leaves out.
  void Report(FitReport& report) const;

 private:
  long double Weight(size_t row) const;
  double Accuracy() const;
  double RSquared(size_t target) const;

  const TrainingData& data_;
  std::vector<double> means_;  // Row after row.
  std::vector<uint32_t> votes_;
};

}  // namespace fitd
