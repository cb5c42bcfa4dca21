// Trains single machines: one for a numeric target, or one for a pair of classes.
#pragma once

#include <span>
#include <vector>

#include "engine/learners/kernel/calibration.h"
#include "engine/learners/kernel/svm_dual.h"
#include "engine/learners/learner.h"
#include "engine/learners/neighbors/points.h"
#include "engine/math/kernel_function.h"

namespace fitd {

struct Machine {
  std::vector<RowIndex> support;     // The rows whose coefficient is not 0.
  std::vector<double> coefficients;  // Of those.
  std::vector<double> slopes;        // For the linear kernel: of each feature.
  DualResult result;
};

// It refers to all that it is given.
struct SvmTrainer {
  const TrainingData& data;
  const Points& points;
  Kernel kernel;
  double c;
  DualOptions options;  // A max_steps of 0 leaves the limit to the trainer.
  int32_t positive;     // The class that a score above 0 favours.

  Machine Train(std::span<const RowIndex> rows) const;

  // Fitted to the scores that each of `rows` gets from a machine trained on the other inner folds.
  Sigmoid Calibrate(std::span<const RowIndex> rows) const;
};

}  // namespace fitd
