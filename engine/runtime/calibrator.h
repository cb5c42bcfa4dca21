// Corrects a classifier's probabilities, and keeps their order within each class.
#pragma once

#include <span>
#include <vector>

#include "engine/base/archive.h"

namespace fitd {

class Tensor;

// A class's new score is a rising, piecewise linear curve of its evidence, plus its own bias; the
// softmax of those scores is the result. With one piece that is Platt scaling for two classes, and
// temperature scaling with biases for more.
struct Calibrator {
  double limit = 0;            // The greatest size of evidence, so that a probability of 0 has one.
  std::vector<double> knots;   // Where the pieces meet, ascending.
  std::vector<double> slopes;  // Of each piece.
  std::vector<double> biases;  // Of each class.

  // The log probability of a class. Of two, class 1 has its log-odds and class 0 has 0.
  double Evidence(std::span<const double> probabilities, size_t label) const;
  // How much of the way from 0 to `evidence` lies within a piece.
  double Reach(size_t piece, double evidence) const;
  double Score(size_t label, double evidence) const;

  // `probabilities` are row after row.
  void Apply(std::span<double> probabilities) const;
  // For two classes: what becomes of the log-odds of `label`.
  double LogOdds(size_t label, double log_odds) const;

  Tensor Export(const Tensor& probabilities) const;

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<Calibrator> Load(const ArchiveReader& in, size_t classes);
};

}  // namespace fitd
