// What to try next. Nothing is proposed that the spec already has, or that would have no effect.
#pragma once

#include "engine/evaluation/model_selection.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd {

enum class Fault { kOverfit, kUnderfit };

// The learner's own remedies, as one piece of advice if any applies.
void AdviseOnLearner(const TrainingPlan& plan, const Selected& model, Fault fault,
                     v1::Diagnosis& out);

// Those, and what may help any classifier or regressor.
void Advise(const TrainingPlan& plan, const Selected& model, Fault fault, v1::Diagnosis& out);

}  // namespace fitd
