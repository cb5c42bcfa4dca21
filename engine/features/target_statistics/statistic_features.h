// All of a table's target statistics, as one more column of scaled features.
#pragma once

#include "engine/features/target_statistics/target_statistic.h"

namespace fitd {

class StatisticFeatures {
 public:
  // Null if there is none. Else `training` gets the training rows' values.
  static std::shared_ptr<const StatisticFeatures> Fit(const StatisticInput& input,
                                                      FeatureValues& training);
  static absl::StatusOr<std::shared_ptr<const StatisticFeatures>> Load(
      const ArchiveReader& in, std::span<const Field> fields);
  void Save(ArchiveWriter out) const;

  std::vector<FeatureInfo> Features(std::span<const Field> fields) const;
  void Encode(std::span<const BoundColumn> columns, Rows rows, FeatureValues& values) const;
  absl::StatusOr<Tensor> Export(std::span<const Field> fields, std::span<const Tensor> cells) const;

 private:
  void Scale(FeatureValues& values) const;

  std::vector<std::unique_ptr<const TargetStatistic>> statistics_;
  std::vector<Scaling> scalings_;  // Of each feature.
};

}  // namespace fitd
