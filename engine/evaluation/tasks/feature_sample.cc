#include "engine/evaluation/tasks/feature_sample.h"

#include "engine/base/random.h"

namespace fitd {

void FeatureSample::Add(const FeatureSource& batch) {
  const auto is_dropped = [&](size_t number) { return Random(0, number).Next() > bound_; };
  const std::vector<size_t> before = numbers_;
  const size_t first = seen_;
  for (; seen_ < first + batch.rows(); ++seen_) {
    if (!is_dropped(seen_)) numbers_.push_back(seen_);
    while (numbers_.size() > capacity_) {
      bound_ -= bound_ / 4;
      std::erase_if(numbers_, is_dropped);
    }
  }
  std::vector<RowIndex> old;
  for (RowIndex i = 0; i < before.size(); ++i) {
    if (!is_dropped(before[i])) old.push_back(i);
  }
  if (old.size() < before.size()) kept_ = StoredFeatures::Copy(kept_, Rows::List(old));
  std::vector<RowIndex> added;
  for (const size_t number : std::span(numbers_).subspan(old.size()))
    added.push_back(number - first);
  kept_.Append(batch, Rows::List(added));
}

}  // namespace fitd
