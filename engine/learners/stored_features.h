#pragma once

#include "engine/features/feature_source.h"

namespace fitd {

// Features held in memory. It views their descriptions.
class StoredFeatures final : public FeatureSource {
 public:
  // Without rows.
  explicit StoredFeatures(std::span<const FeatureInfo> features);
  // From dense features, row after row.
  StoredFeatures(std::span<const FeatureInfo> features, std::vector<double> values);
  static StoredFeatures Copy(const FeatureSource& source, Rows rows);

  // `source` has the same features.
  void Append(const FeatureSource& source, Rows rows);

  size_t rows() const override { return rows_; }
  std::span<const FeatureInfo> features() const override { return features_; }
  void Read(size_t feature, Rows rows, double* out) const override;
  SparseRows sparse() const override {
    return {starts_.empty() ? nullptr : starts_.data(), entries_.data()};
  }

 private:
  std::span<const FeatureInfo> features_;
  size_t dense_;
  size_t rows_ = 0;
  std::vector<double> values_;
  std::vector<uint64_t> starts_;
  std::vector<SparseEntry> entries_;
};

}  // namespace fitd
