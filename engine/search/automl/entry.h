#pragma once

#include "engine/evaluation/metrics/losses.h"
#include "engine/training/fit.h"

namespace fitd {

// A candidate that ran.
struct Entry {
  std::string learner;
  Explainability explainability = Explainability::kLow;
  ParamMap hyperparameters;                 // For its fit on all rows.
  std::vector<std::vector<double>> scores;  // For each fold that it was fitted on.
  std::optional<Mean> score;                // Set if it may be chosen.
  std::string error;                        // Else why not.
  bool dropped = false;
  bool is_bounded = false;  // These two are as in Choice::Part, and `scores` have had them.
  double sharpness = 1;

  // The folds' models, if their average stands in for a fit on all rows; and the first one's
  // report.
  std::vector<ModelGraph::Member> fold_models;
  FitReport report;
  bool is_fitted = false;  // Whether its fit on all rows is done. Only the first entry's can be.

  double fold_seconds = 0;  // How long one fit took, beside the others that ran with it.
  double lanes = 1;         // How many ran at a time.
  double growth = 1;        // How many times as long its fit on all rows should take.
  double microseconds = 0;  // For one fold's model, or the fitted one, to score one row.
  // With `fold_models`: the part of that which the encoder takes, and a hash of the first one.
  // Entries with equal hashes share their encoders in an ensemble.
  double encoder_microseconds = 0;
  uint64_t encoder_hash = 0;
  double encoder_bytes = 0;  // Saved. A model file has them for every member, shared or not.

  std::vector<double> JoinedScores() const;  // Fold after fold.
  bool needs_fit() const { return !is_fitted && fold_models.empty(); }
  // Those of the model that would be stored.
  double ServingMicroseconds() const;
  double ServingBytes() const;

  // For another machine.
  void Save(ArchiveWriter out) const;
  static absl::StatusOr<Entry> Load(const ArchiveReader& in, const TrainingPlan& plan);
};

}  // namespace fitd
