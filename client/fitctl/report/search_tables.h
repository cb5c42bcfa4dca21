// A search, or the learner "auto", as tables and sentences.
#pragma once

#include <string>
#include <vector>

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

using Trials = google::protobuf::RepeatedPtrField<v1::Trial>;

// The hyperparameters of the trial that has a weight, or the learners of an ensemble with their
// weights.
std::string ChoiceText(const Trials& trials, const v1::Spec& spec);

// "30 trials, compared by log_loss over 5 folds of the training rows".
std::string SearchText(const v1::ModelVersion& version);
// What was chosen, and how many trials have no score.
std::vector<std::string> SearchNotes(const v1::ModelVersion& version);
// The chosen trials first, then the others from the best down.
TextTable TrialsTable(const v1::ModelVersion& version);

// "high", or empty if it is not set.
std::string ExplainabilityText(v1::Explainability level);
// As it would be written after --space KEY=.
std::string RangeText(const v1::Dimension& dimension);

}  // namespace fitd::fitctl
