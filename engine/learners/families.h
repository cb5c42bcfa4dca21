// The distributions of a target that is never negative, which learners fit with a log link.
#pragma once

#include "engine/learners/learner.h"

namespace fitd {

inline constexpr ParamRange kTweediePowers{
    .low = 1, .high = 2, .excludes_low = true, .excludes_high = true};

// The deviance of "poisson", "gamma" or "tweedie". Empty for any other name.
std::optional<TrainingLoss> DevianceNamed(std::string_view family, double tweedie_power = 1.5);
std::string_view FamilyOf(const TrainingLoss& deviance);

// Refuses a value that the family cannot give. `row` counts from 1.
absl::Status CheckInSupport(const TrainingLoss& deviance, double value, size_t row,
                            std::string_view column);
// The same for all training rows, of which one must also be above 0.
absl::Status CheckInSupport(const TrainingLoss& deviance, const TrainingData& data);

// Pearson's estimate of the dispersion about the weighted mean, for targets divided by that mean.
double RelativeDispersion(const TrainingData& data);

}  // namespace fitd
