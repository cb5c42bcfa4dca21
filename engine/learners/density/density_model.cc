#include "engine/learners/density/density_model.h"

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"

namespace fitd {

DensityFrame::DensityFrame(std::span<const FeatureInfo> features)
    : means_(features.size()), deviations_(features.size()) {
  for (const FeatureInfo& feature : features) log_scale_ += std::log(feature.scale);
}

DensityFrame::DensityFrame(const Points& points, std::span<const FeatureInfo> features)
    : DensityFrame(features) {
  // Welford's update.
  for (size_t row = 0; row < points.size(); ++row) {
    const std::span<const double> point = points[row].dense;
    const double fraction = 1 / static_cast<double>(row + 1);
    for (size_t j = 0; j < dims(); ++j) {
      const double difference = point[j] - means_[j];
      means_[j] += difference * fraction;
      deviations_[j] += difference * (point[j] - means_[j]);
    }
  }
  for (double& sum : deviations_) sum = std::sqrt(sum / static_cast<double>(points.size()));
}

absl::StatusOr<DensityFrame> DensityFrame::Load(const ArchiveReader& in,
                                                std::span<const FeatureInfo> features) {
  DensityFrame frame(features);
  FITD_ASSIGN_OR_RETURN(frame.means_, in.GetFinite("overall_means", features.size()));
  FITD_ASSIGN_OR_RETURN(frame.deviations_, in.GetFinite("overall_deviations", features.size()));
  return frame;
}

void DensityFrame::Save(ArchiveWriter out) const {
  out.Put("overall_means", means_);
  out.Put("overall_deviations", deviations_);
}

double DensityFrame::typical_deviation() const {
  const double square =
      PairSum(Pairing::kProduct, deviations_, deviations_) / static_cast<double>(dims());
  return square > 1e-200 ? std::sqrt(square) : 1;
}

void DensityFrame::WriteLosses(std::span<const double> point, double log_density,
                               std::span<double> out) const {
  double baseline = 0;
  for (size_t j = 0; j < dims(); ++j) {
    const double deviation = deviations_[j] > 1e-50 ? deviations_[j] : 1;
    baseline -=
        (std::pow((point[j] - means_[j]) / deviation, 2) + kLogTwoPi) / 2 + std::log(deviation);
  }
  out[0] = -InOwnUnits(log_density);
  out[1] = -InOwnUnits(baseline);
}

void WarnOfIndicators(std::span<const FeatureInfo> features, FitReport& report) {
  const auto other = std::ranges::find_if(
      features, [](const FeatureInfo& feature) { return feature.kind != FeatureKind::kNumber; });
  if (other == features.end()) return;
  report.warnings.push_back(
      {"DENSITY_OF_INDICATORS",
       fmt::format("density estimation is for continuous features, but features such as {} take "
                   "few values, where a narrow peak can make the density arbitrarily high; leave "
                   "such columns out with `spec.ignored_columns`",
                   Quote(other->name))});
}

}  // namespace fitd
