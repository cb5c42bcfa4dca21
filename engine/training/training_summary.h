// What a version keeps of its training rows, for explanations, drift and the promotion gate.
#pragma once

#include "engine/training/trained_model.h"
#include "engine/training/training_plan.h"

namespace fitd {

// `rows` are those that the model was fitted on, and `sample` is an ascending part of them. The
// record must have the inputs' profiles.
void SummarizeTraining(const TrainingPlan& plan, std::span<const RowIndex> rows, Rows sample,
                       std::span<const double> held_out_scores, TrainedModel& model);

// The part of that which drift is measured from. `sample` are rows of `table`.
DriftBaseline DriftBaselineOf(const TrainedModel& model, const Table& table, Rows sample,
                              std::span<const double> held_out_scores);

}  // namespace fitd
