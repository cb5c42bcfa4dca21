#pragma once

#include "engine/learners/trees/boosting/boosting_loss.h"

namespace fitd {

std::unique_ptr<BoostingLoss> MakeSquaredLoss(const TrainingData& data);

// `slope` times the pinball loss. With `alpha` 0.5 and `slope` 2 it is the absolute error.
std::unique_ptr<BoostingLoss> MakeQuantileLoss(const TrainingData& data, double alpha,
                                               double slope);
// It turns from squared to absolute at the quantile `alpha` of the residuals' sizes.
std::unique_ptr<BoostingLoss> MakeHuberLoss(const TrainingData& data, double alpha);
// The Tweedie deviance of `power`, from 1 to 2, where the score is the logarithm of the prediction.
// The targets are in its support, and their mean is above 0.
std::unique_ptr<BoostingLoss> MakeDevianceLoss(const TrainingData& data, double power);

}  // namespace fitd
