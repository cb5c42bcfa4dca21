#pragma once

#include "engine/base/archive.h"
#include "engine/learners/learner.h"
#include "engine/learners/neural/network.h"

namespace fitd {

// A value as a network sees it: (value - center) / scale.
struct Standard {
  static constexpr double kLimit = 1e4;

  double center = 0;
  double scale = 1;

  // Gives `values`, which it overwrites, mean 0 and standard deviation 1, whatever their size.
  static Standard Of(std::span<double> values);
  // Far past anything that training saw it stops growing, so that floats cannot overflow.
  float Apply(double value) const {
    return static_cast<float>(std::clamp((value - center) / scale, -kLimit, kLimit));
  }
};

// Of each of the targets.
std::vector<Standard> TargetStandards(const TrainingData& data);
std::array<std::vector<double>, 2> CentersAndScales(std::span<const Standard> standards);
void SaveStandards(std::span<const Standard> standards, ArchiveWriter out);
absl::StatusOr<std::vector<Standard>> LoadStandards(const ArchiveReader& in, size_t count);

// Turns rows of features into a network's input, standardized.
class InputScaler {
 public:
  // An image of `main`'s shape starts at the feature `first`; a sequence is the sparse features.
  static InputScaler Fit(const FeatureSource& rows, Shape main, size_t first);
  // For a feature embedding: categories and missing values pass. A number is centered on its
  // median, divided by its interquartile range, and bent smoothly to stay between -3 and 3.
  static InputScaler FitRobust(const FeatureSource& rows);
  static absl::StatusOr<InputScaler> Load(const ArchiveReader& in,
                                          std::span<const FeatureInfo> features);
  void Save(ArchiveWriter out) const;

  NetworkInput input() const { return {main_, side()}; }
  // The floats that stand for a row's dense features.
  size_t dense() const { return dense_; }
  size_t StepsOf(std::span<const SparseEntry> sequence) const {
    return main_.has_steps() ? std::max<size_t>(sequence.size() / main_.size(), 1) : 1;
  }

  // Writes one feature's values for `count` rows to its place in each row's dense() floats.
  void Pack(size_t feature, const double* values, size_t count, float* rows) const;

  struct Row {
    const float* dense;
    std::span<const SparseEntry> sequence;
  };
  void Feed(std::span<const Row> rows, Workspace& room) const;

  // The same as tensor operations, unless there is an image or a sequence.
  std::optional<Tensor> Export(const Tensor& features) const;

 private:
  size_t side() const { return dense_ - (main_.has_steps() ? 0 : main_.size()); }
  void FeedSequences(std::span<const Row> rows, Workspace& room) const;

  void ListCodes(std::span<const FeatureInfo> features);

  Shape main_;  // With codes if the scaling is robust.
  size_t first_ = 0;
  size_t dense_ = 0;
  std::vector<Standard> standards_;  // For each dense feature, and then each channel of a sequence.
};

}  // namespace fitd
