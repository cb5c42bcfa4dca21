#include "engine/learners/neighbors/metric.h"

#include <algorithm>
#include <cmath>

namespace fitd {

Metric::Metric(Kind kind, std::span<const FeatureInfo> features) : kind_(kind) {
  if (std::ranges::all_of(features, [](const FeatureInfo& info) { return info.weight == 1; })) {
    return;
  }
  for (const FeatureInfo& info : features) {
    factors_.push_back(pairing() == Pairing::kSquaredDifference ? std::sqrt(info.weight)
                                                                : info.weight);
  }
}

absl::StatusOr<Metric> Metric::Load(const ArchiveReader& in,
                                    std::span<const FeatureInfo> features) {
  FITD_ASSIGN_OR_RETURN(const uint8_t kind, in.GetScalar<uint8_t>("metric"));
  if (kind > static_cast<uint8_t>(Kind::kJaccard)) return in.Damaged("metric", "is out of range");
  FITD_ASSIGN_OR_RETURN(const auto factors, in.Get<double>("factors"));
  if ((!factors.empty() && factors.size() != features.size()) ||
      !std::ranges::all_of(factors, [](double factor) { return factor >= 0 && factor <= 1e20; })) {
    return in.Damaged("factors", "does not suit the features");
  }
  Metric metric(static_cast<Kind>(kind));
  metric.factors_.assign(factors.begin(), factors.end());
  return metric;
}

void Metric::Save(ArchiveWriter out) const {
  out.PutScalar("metric", static_cast<uint8_t>(kind_));
  out.Put("factors", factors_);
}

Points Metric::Embed(Points points) const {
  for (size_t row = 0; row < points.size(); ++row) {
    if (kind_ == Kind::kJaccard) {
      points.Transform(row, [](size_t, double value) { return value != 0 ? 1.0 : 0.0; });
    }
    if (!factors_.empty()) {
      points.Transform(row, [&](size_t feature, double x) { return x * factors_[feature]; });
    }
    if (kind_ == Kind::kCosine) {
      const double length = std::sqrt(PairSum(Pairing::kProduct, points[row], points[row]));
      points.Transform(row, [=](size_t, double value) { return length > 0 ? value / length : 0; });
    }
  }
  return points;
}

}  // namespace fitd
