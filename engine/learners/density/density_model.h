#pragma once

#include "engine/learners/learner.h"
#include "engine/learners/neighbors/points.h"

namespace fitd {

// What every density has besides its own: the way back to the columns' units, and a baseline of
// independent normal features.
class DensityFrame {
 public:
  DensityFrame(const Points& points, std::span<const FeatureInfo> features);
  static absl::StatusOr<DensityFrame> Load(const ArchiveReader& in,
                                           std::span<const FeatureInfo> features);
  void Save(ArchiveWriter out) const;

  size_t dims() const { return means_.size(); }
  // The root of the features' mean variance, or 1 if none varies.
  double typical_deviation() const;

  // Takes the log of a density of the features to that of the columns.
  double InOwnUnits(double log_density) const { return log_density - log_scale_; }

  // Writes a row's two values of AuxiliaryOutput::kLosses: negative log densities.
  void WriteLosses(std::span<const double> point, double log_density, std::span<double> out) const;

 private:
  explicit DensityFrame(std::span<const FeatureInfo> features);

  std::vector<double> means_;
  std::vector<double> deviations_;  // 0 for a constant.
  double log_scale_ = 0;
};

inline constexpr double kLogTwoPi = 1.8378770664093453;

// Warns if some features are not numeric.
void WarnOfIndicators(std::span<const FeatureInfo> features, FitReport& report);

}  // namespace fitd
