// Ways to measure distance. Each maps rows to points whose plain squared or absolute differences
// give that distance.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/learners/neighbors/points.h"

namespace fitd {

class Metric {
 public:
  // Stored by number. With the features' weights w, the distances are:
  enum class Kind : uint8_t {
    kEuclidean,  // sqrt(sum w (a - b)^2)
    kManhattan,  // sum w |a - b|
    kCosine,     // 1 - sum w a b / (|a| |b|), or 1 if a length is 0
    kJaccard,    // Of the weight of features that are not 0 in a or b, the fraction that is in one
                 // only
  };

  Metric(Kind kind, std::span<const FeatureInfo> features);
  static absl::StatusOr<Metric> Load(const ArchiveReader& in,
                                     std::span<const FeatureInfo> features);
  void Save(ArchiveWriter out) const;

  Kind kind() const { return kind_; }
  Pairing pairing() const {
    return kind_ == Kind::kEuclidean || kind_ == Kind::kCosine ? Pairing::kSquaredDifference
                                                               : Pairing::kAbsoluteDifference;
  }

  // What Embed() multiplies a feature by.
  double FactorOf(size_t feature) const { return factors_.empty() ? 1 : factors_[feature]; }

  // Applies the weights. For kCosine, points get length 1; for kJaccard, values become 0 or 1
  // first.
  Points Embed(Points points) const;

 private:
  explicit Metric(Kind kind) : kind_(kind) {}

  Kind kind_;
  std::vector<double> factors_;  // For each feature; empty if all are 1.
};

}  // namespace fitd
