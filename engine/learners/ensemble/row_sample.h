#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "engine/learners/ensemble/members.h"
#include "engine/learners/learner.h"

namespace fitd {

// Some rows of the training data, as training data of their own. Dense features are not copied.
class RowSample : public FeatureSource {
 public:
  // `counts` says how often each row is in the sample. With `as_weights` a row appears once and its
  // count multiplies its weight; else it is repeated and has none. Samples that share `split_mutex`
  // take turns at the inner split of `all`.
  RowSample(const TrainingData& all, std::span<const double> counts, bool as_weights,
            std::mutex& split_mutex);

  TrainingData data() const;

  size_t rows() const override { return rows_.size(); }
  std::span<const FeatureInfo> features() const override { return all_.features.features(); }
  void Read(size_t feature, Rows rows, double* out) const override;
  SparseRows sparse() const override { return sparse_.view(); }

 private:
  RowSplit InnerSplit(double fraction) const;

  const TrainingData& all_;
  std::mutex& split_mutex_;
  std::vector<RowIndex> rows_;
  SparseCopy sparse_;
  std::vector<int32_t> classes_;
  std::vector<double> targets_;
  std::vector<double> weights_;
  std::vector<RowIndex> table_rows_;
  std::vector<RowIndex> first_copies_;
};

}  // namespace fitd
