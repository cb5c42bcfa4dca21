// What AutoML tries. All that it knows of particular learners is here.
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

// Candidates for folds that train on `rows` of the plan's, cheap and likely ones first. Those that
// the task or the spec rules out are among them.
std::vector<Candidate> FirstCandidates(const TrainingPlan& plan, std::span<const RowIndex> rows);

bool HasText(const TrainingPlan& plan);

// The default model, and a linear one, which need no search.
Candidate PlainBoosting(const TrainingPlan& plan);
Candidate PlainLinear(const TrainingPlan& plan);

// `candidate` with what its learner chose for itself in a fit that reported `params`.
Candidate WithChosenParams(Candidate candidate, const ParamMap& params);

// Adapts `hyperparameters`, which took `iterations` on average on the folds, to a fit on
// `more_rows` times as many rows. Returns by what further factor that lengthens the fit.
double ScaleToAllRows(const Candidate& candidate, double iterations, double more_rows,
                      ParamMap& hyperparameters);

// Divides a search's time among the candidates, and sets the hyperparameters that trade time for
// accuracy.
class Pacing {
 public:
  explicit Pacing(double seconds) : seconds_(seconds) {}

  void Apply(Candidate& candidate) const;
  double SecondsFor(const Candidate& candidate) const;
  // `in_time` is false if the candidate was cancelled after `seconds`.
  void Record(const Candidate& candidate, double seconds, bool in_time);

 private:
  double seconds_;
  double learning_rate_ = 0.1;
  bool has_boosted_ = false;
};

// Whether `variant` is explainable, if the spec asks for that, and has a log link, if a deviance is
// to judge it.
bool IsAllowed(const TrainingPlan& plan, const ResolvedSpec& variant);

// `parent` with its loose parameters moved a little.
Candidate Vary(Candidate parent, Random& random);

}  // namespace fitd
