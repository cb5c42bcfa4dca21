// Features that are learned from the target. A training row gets the value that the other folds
// give it. Its own target would otherwise be part of its feature, and a learner would trust that
// more than new rows deserve.
#pragma once

#include <optional>

#include "engine/features/column_encoder.h"

namespace fitd {

inline bool HasTargets(const EncoderTargets& targets) {
  return !targets.classes.empty() || !targets.numbers.empty();
}

// The training rows, by position.
struct CrossFitting {
  CrossFitting(const EncoderTargets& targets, size_t rows, size_t fold_count);

  size_t rows() const { return folds.size(); }
  double MeanOf(std::span<const double> values) const;

  size_t count;
  SpillVector<uint8_t> folds;
  SpillVector<double> weights;  // 0 for an unlabelled row.
};

// What is predicted: each target's numbers, or whether a row is of each class. Of two classes only
// the positive one counts.
std::vector<std::string> TargetSuffixes(const EncoderTargets& targets);
SpillVector<double> TargetValues(const EncoderTargets& targets, size_t index, size_t rows);

// Each group's mean target, shrunk towards the mean of all rows:
//
//   (sum of the group's targets + smooth * overall mean) / (its rows + smooth).
struct GroupMeans {
  double overall = 0;
  std::vector<double> of_group;
  SpillVector<double> cross_fitted;  // By position.
};

// A row without a group has the id `groups`, and gets the overall mean. Without `smooth`, that is
// estimated.
GroupMeans FitGroupMeans(const CrossFitting& rows, std::span<const int32_t> ids, size_t groups,
                         std::span<const double> target, std::optional<double> smooth = {});

// Forward selection among cross-fitted features, by weighted least squares on one target.
class Residuals {
 public:
  Residuals(const CrossFitting& rows, std::span<const double> target);

  // The part of `feature` that is not a linear function of those taken so far.
  std::vector<float> NewPartOf(std::span<const double> feature) const;
  // The same for a `part` that is up to date but for the last one taken.
  void Update(std::vector<float>& part) const;
  // The t statistic of a part's coefficient, robust to unequal variances (White, 1980).
  double Significance(std::span<const float> part) const;
  void Take(std::vector<float> part);

 private:
  // All are multiplied by the roots of the weights, and those taken have length 1.
  std::vector<double> roots_;
  std::vector<std::vector<float>> taken_;
  std::vector<float> residuals_;
};

}  // namespace fitd
