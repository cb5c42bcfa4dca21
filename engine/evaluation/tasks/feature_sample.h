#pragma once

#include "engine/learners/stored_features.h"

namespace fitd {

// A random sample of rows that arrive in batches: all of them, or else nearly `capacity`.
// Which are kept depends only on their numbers, so two samples of one capacity keep the same.
class FeatureSample {
 public:
  FeatureSample(std::span<const FeatureInfo> features, size_t capacity)
      : kept_(features), capacity_(capacity) {}

  void Add(const FeatureSource& batch);

  const FeatureSource& features() const { return kept_; }
  // Among all rows that arrived, from 0.
  std::span<const size_t> numbers() const { return numbers_; }

 private:
  StoredFeatures kept_;
  size_t capacity_;
  std::vector<size_t> numbers_;
  size_t seen_ = 0;
  uint64_t bound_ = ~uint64_t{0};  // A row is kept if its hash is at most this.
};

}  // namespace fitd
