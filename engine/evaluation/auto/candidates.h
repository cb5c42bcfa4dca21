// What "auto" tries.
#pragma once

#include "engine/base/random.h"
#include "engine/pipeline/training_plan.h"

namespace fitd {

struct Candidate {
  std::string learner;
  ParamMap fixed;            // Keyed as a search's space is.
  ParamMap loose;            // Numeric parameters that a variation may move.
  std::vector<double> path;  // Ascending values of the learner's path parameter, or none.

  // With the learner.
  ParamMap Hyperparameters() const;
  bool boosts() const { return learner == "gradient_boosting"; }
};

// Candidates for folds that train on `rows` of the plan's, cheap and likely ones first. Those that
// the task or the spec rules out are among them.
std::vector<Candidate> FirstCandidates(const TrainingPlan& plan, std::span<const RowIndex> rows);

bool HasText(const TrainingPlan& plan);

// A linear model that needs no search.
Candidate PlainLinear(const TrainingPlan& plan);

// `candidate` with what its learner chose for itself in a fit that reported `params`.
Candidate WithChosenParams(Candidate candidate, const ParamMap& params);

// Whether the spec's wish for an explainable model, if it has one, admits `variant`.
bool IsAllowed(const TrainingPlan& plan, const ResolvedSpec& variant);

// `parent` with its loose parameters moved a little.
Candidate Vary(Candidate parent, Random& random);

}  // namespace fitd
