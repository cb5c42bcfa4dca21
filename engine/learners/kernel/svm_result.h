// Joins trained machines into one scorer, and describes them.
#pragma once

#include <memory>
#include <span>

#include "engine/learners/kernel/scorer.h"
#include "engine/learners/kernel/svm_trainer.h"

namespace fitd {

// `machines` has one for the target, or one for each pair of classes. With the linear kernel, they
// were trained on dense features less `center`.
absl::StatusOr<std::unique_ptr<const Scorer>> JoinMachines(
    const TrainingData& data, const Points& points, const Kernel& kernel,
    std::span<const double> center, std::span<const Machine> machines, FitReport& report);

}  // namespace fitd
