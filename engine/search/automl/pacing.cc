#include "engine/search/automl/pacing.h"

#include <algorithm>
#include <cmath>

namespace fitd {

void Pacing::Apply(Candidate& candidate) const {
  if (candidate.learner != "gradient_boosting" || !StopsOnFolds(candidate)) return;
  ParamValue& rate = candidate.fixed.try_emplace("learning_rate", 0.05).first->second;
  rate = std::max(std::get<double>(rate), least_learning_rate_);
}

// A network gains from every doubling of its time, and stops by itself where it does not.
double Pacing::SecondsFor(const Candidate& candidate) const {
  const bool is_network = candidate.learner == "tabular_mlp" || candidate.learner == "cnn";
  return (is_network ? 0.25 : 0.15) * seconds_;
}

// Boosting's rounds, and so its time, go as 1 / the rate.
void Pacing::Record(const Entry& entry, size_t folds) {
  constexpr double kAimForBoosting = 0.06;
  const auto rate = entry.hyperparameters.find("learning_rate");
  if (entry.learner != "gradient_boosting" || rate == entry.hyperparameters.end() ||
      entry.fold_seconds == 0)
    return;
  const double seconds = entry.fold_seconds * static_cast<double>(folds) / entry.lanes;
  const double affordable = std::get<double>(rate->second) * seconds / (kAimForBoosting * seconds_);
  const double mean =
      least_learning_rate_ == 0 ? affordable : std::sqrt(affordable * least_learning_rate_);
  least_learning_rate_ = std::min(std::ceil(1000 * mean) / 1000, 0.3);
}

}  // namespace fitd
