#include "engine/learners/stored_features.h"

namespace fitd {

StoredFeatures::StoredFeatures(std::span<const FeatureInfo> features)
    : features_(features),
      dense_(CountDense(features)),
      starts_(dense_ < features.size() ? 1 : 0) {}

StoredFeatures::StoredFeatures(std::span<const FeatureInfo> features, std::vector<double> values)
    : features_(features),
      dense_(features.size()),
      rows_(values.size() / dense_),
      values_(std::move(values)) {}

StoredFeatures StoredFeatures::Copy(const FeatureSource& source, Rows rows) {
  StoredFeatures copy(source.features());
  copy.Append(source, rows);
  return copy;
}

void StoredFeatures::Append(const FeatureSource& source, Rows rows) {
  if (rows.size() == 0) return;
  values_.resize((rows_ + rows.size()) * dense_);
  std::vector<double> column(rows.size());
  for (size_t j = 0; j < dense_; ++j) {
    source.Read(j, rows, column.data());
    for (size_t i = 0; i < column.size(); ++i) values_[(rows_ + i) * dense_ + j] = column[i];
  }
  rows_ += rows.size();
  if (starts_.empty()) return;
  const SparseRows sparse = source.sparse();
  rows.ForEach([&](size_t, size_t row) {
    entries_.insert(entries_.end(), sparse[row].begin(), sparse[row].end());
    starts_.push_back(entries_.size());
  });
}

void StoredFeatures::Read(size_t feature, Rows rows, double* out) const {
  rows.ForEach([&](size_t i, size_t row) { out[i] = values_[row * dense_ + feature]; });
}

}  // namespace fitd
