#include "engine/runtime/labels.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>

namespace fitd {

bool Labels::IsKnown(size_t row) const {
  if (targets.empty()) return classes[row] >= 0;
  return std::none_of(targets.begin(), targets.end(),
                      [row](std::span<const double> target) { return std::isnan(target[row]); });
}

void Labels::Append(const Labels& other, Rows rows) {
  const auto append = [&](auto& to, const auto& from) {
    const size_t start = to.size();
    to.resize(start + rows.size());
    rows.ForEach([&](size_t i, size_t row) { to[start + i] = from[row]; });
  };
  if (!other.classes.empty()) append(classes, other.classes);
  targets.resize(other.targets.size());
  for (size_t k = 0; k < targets.size(); ++k) append(targets[k], other.targets[k]);
  if (!other.copy_sets.empty()) append(copy_sets, other.copy_sets);
  if (!other.exposures.empty()) append(exposures, other.exposures);
  unknown_labels = other.unknown_labels;
}

SpillVector<RowIndex> Labels::FirstCopies(std::span<const RowIndex> some) const {
  if (copy_sets.empty()) return {};
  absl::flat_hash_map<int32_t, RowIndex> first_of_set;
  SpillVector<RowIndex> firsts(some.size());
  for (RowIndex position = 0; position < some.size(); ++position) {
    const int32_t set = copy_sets[some[position]];
    firsts[position] =
        set == kNoCopies ? position : first_of_set.try_emplace(set, position).first->second;
  }
  return firsts;
}

double Labels::DesignEffect() const {
  absl::flat_hash_map<int32_t, double> sizes;
  double pairs = 0;
  for (const int32_t set : copy_sets) {
    if (set != kNoCopies) pairs += 2 * sizes[set]++;
  }
  return 1 + pairs / std::max(1.0, static_cast<double>(copy_sets.size()));
}

}  // namespace fitd
