// The learner name "auto", which asks for AutoML: a search among the learners.
#pragma once

#include "engine/learners/learner.h"

namespace fitd {

// What the API lists of a learner, or of AutoML.
struct LearnerListing {
  std::string name;
  std::string summary;
  LearnerTraits traits;
  std::vector<ParamSpec> params;
};

const LearnerListing& AutoMlListing();

// The learners and AutoML, sorted by name.
std::vector<LearnerListing> ListedLearners();

struct AutoMlOptions {
  bool blend = true;
  bool explainable = false;
  bool exportable = false;
  std::optional<double> max_prediction_microseconds;

  // `params` were resolved from `given`.
  static absl::StatusOr<AutoMlOptions> From(const Params& params, const ParamMap& given);
};

}  // namespace fitd
