// The parts of a diagnosis that a spec has to ask for.
#pragma once

#include "engine/evaluation/model_selection.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd {

bool AsksForStudies(const v1::Spec& spec);

// Refuses, before any fit, studies that could not be made.
absl::Status CheckStudies(const TrainingPlan& plan, size_t held_out_rows);

// Adds those that succeed, and returns the first failure.
absl::Status AddStudies(const TrainingPlan& plan, const Selected& model,
                        std::span<const RowIndex> held_out, const WorkContext& context,
                        v1::Diagnosis& diagnosis);

}  // namespace fitd
