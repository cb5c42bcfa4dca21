#pragma once

#include "engine/learners/bayes/bayes_model.h"
#include "engine/learners/learner.h"

namespace fitd {

// Each class's distribution of the dense features, and its most indicative words.
std::vector<LearnedTable> DescribeBayes(const TrainingData& data, const BayesModel& model);

}  // namespace fitd
