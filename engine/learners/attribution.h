// Exact Shapley values, from the models whose form gives them.
#pragma once

#include <optional>

#include "engine/learners/model.h"

namespace fitd {

// What is divided among the features.
enum class ScoreUnit {
  kOutput,   // The output itself.
  kLogOdds,  // Of the class, against the other of two.
  kSoftmax,  // The class's score, before the softmax.
  kRank,     // A score that only ranks.
  kLog,      // The logarithm of the output.
  kLogit,    // The log-odds of an output that is a fraction.
};

struct RowToExplain {
  std::span<const FeatureInfo> features;
  std::span<const double> dense;
  std::span<const SparseEntry> sparse;
  std::span<const double> means;  // Of the dense features in training.
  size_t output = 0;

  double operator[](size_t feature) const {
    if (feature < dense.size()) return dense[feature];
    const auto entry =
        std::ranges::lower_bound(sparse, feature - dense.size(), {}, &SparseEntry::index);
    return entry != sparse.end() && entry->index == feature - dense.size() ? entry->value : 0;
  }
};

// A Model may also be this.
class Attributable {
 public:
  virtual ~Attributable() = default;

  // Empty if it cannot, after all.
  virtual std::optional<ScoreUnit> score_unit() const = 0;

  // Adds `weight` times each feature's part to `parts`, and returns `weight` times the rest of the
  // score. The dense features of a column count as one, so only their sum has a meaning.
  virtual double Attribute(const RowToExplain& row, double weight,
                           std::span<double> parts) const = 0;
};

inline std::optional<ScoreUnit> ScoreUnitOf(const Model& model) {
  const auto* attributable = dynamic_cast<const Attributable*>(&model);
  return attributable == nullptr ? std::nullopt : attributable->score_unit();
}

// The model must have a ScoreUnitOf().
inline double AttributeTo(const Model& model, const RowToExplain& row, double weight,
                          std::span<double> parts) {
  return dynamic_cast<const Attributable&>(model).Attribute(row, weight, parts);
}

}  // namespace fitd
