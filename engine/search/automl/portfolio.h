// What AutoML tries. All that it knows of particular learners is here and in pacing.h.
#pragma once

#include "engine/base/random.h"
#include "engine/training/training_plan.h"

namespace fitd {

struct Candidate {
  std::string learner;
  ParamMap fixed;            // Keyed as a search's space is.
  ParamMap loose;            // Numeric parameters that a variation may move.
  std::vector<double> path;  // Ascending values of the learner's path parameter, or none.

  // With the learner.
  ParamMap Hyperparameters() const;
};

// Candidates for folds that train on `rows` of the plan's, in the order of their usual gain per
// second. Those that the task or the spec rules out are among them.
std::vector<Candidate> FirstCandidates(const TrainingPlan& plan, std::span<const RowIndex> rows);

// The same for the entries of `json`, which has the form of portfolio.inc. Empty for each that does
// not suit the table.
absl::StatusOr<std::vector<std::optional<Candidate>>> ReadPortfolio(const std::string& json,
                                                                    const TrainingPlan& plan,
                                                                    std::span<const RowIndex> rows);

bool HasInputOf(const TrainingPlan& plan, ColumnType type);

// The default model, and a linear one, which need no search.
Candidate PlainBoosting(const TrainingPlan& plan);
Candidate PlainLinear(const TrainingPlan& plan);

// `candidate` with what its learner chose for itself in a fit that reported `params`.
Candidate WithChosenParams(const TrainingPlan& plan, Candidate candidate, const ParamMap& params);
// About how many fits on one fold cost as much as that fit did.
double CostInFolds(const ParamMap& params);

// The parameter that says how long a learner that trains in stages goes on, or "".
std::string_view LengthParamOf(std::string_view learner);
// Whether that is left to the folds to choose.
bool StopsOnFolds(const Candidate& candidate);
bool IsForest(const Candidate& candidate);
// Whether its predictions can lie far outside the range of the training targets.
bool Extrapolates(const Candidate& candidate);

// Adapts the `hyperparameters` of a fit on a fold to one on `more_rows` times as many rows. Returns
// by what further factor that lengthens the fit.
double ScaleToAllRows(const Candidate& candidate, double more_rows, ParamMap& hyperparameters);

// Whether `variant` is explainable and exportable, if the spec asks for that, and has a log link,
// if a deviance is to judge it.
bool IsAllowed(const TrainingPlan& plan, const ResolvedSpec& variant);

// `parent` with its loose parameters moved a little.
Candidate Vary(Candidate parent, Random& random);

}  // namespace fitd
