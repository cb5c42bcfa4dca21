#include "engine/learners/trees/scoring/linear_terms.h"

#include <cmath>

namespace fitd {

LinearTerms::LinearTerms(const Forest& forest) : ranges_(forest.ranges), starts_(1) {
  std::vector<bool> is_used(ranges_.size());
  for (const Tree& tree : forest.trees) {
    first_leaves_.push_back(starts_.size() - 1);
    for (size_t leaf = 0; leaf < tree.leaves(); ++leaf)
      starts_.push_back(starts_.back() + tree.TermsOf(leaf).size());
    terms_.insert(terms_.end(), tree.terms.begin(), tree.terms.end());
    for (const LeafTerm& term : tree.terms) is_used[term.feature] = true;
  }
  for (uint32_t feature = 0; feature < is_used.size(); ++feature) {
    if (is_used[feature]) used_features_.push_back(feature);
  }
}

void LinearTerms::Add(const FeatureBlock& rows, size_t row, std::span<const uint32_t> leaves,
                      std::span<double> out) const {
  thread_local std::vector<double> storage;
  if (storage.size() < ranges_.size()) storage.resize(ranges_.size());
  double* positions = storage.data();
  for (const uint32_t feature : used_features_)
    positions[feature] = ranges_[feature].PositionOf(rows.feature(feature)[row]);
  // The leaves' terms lie far apart, so all are asked for before any is waited for.
  for (size_t tree = 0; tree < leaves.size(); ++tree)
    __builtin_prefetch(terms_.data() + starts_[first_leaves_[tree] + leaves[tree]]);
  for (size_t tree = 0, output = 0; tree < leaves.size(); ++tree) {
    const uint32_t* start = &starts_[first_leaves_[tree] + leaves[tree]];
    double sum = 0;
    for (const LeafTerm& term : std::span(terms_.data() + start[0], terms_.data() + start[1])) {
      const double position = positions[term.feature];
      sum += term.slope * (std::isnan(position) ? term.fill : position);
    }
    out[output] += sum;
    if (++output == out.size()) output = 0;
  }
}

}  // namespace fitd
