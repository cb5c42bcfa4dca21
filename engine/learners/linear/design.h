// The design matrix of a linear model, in the units that its solvers work in.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include "engine/features/feature_source.h"

namespace fitd {

// Maps a column's typical values to about [-1, 1], so that large offsets do not cancel and squares
// do not overflow. Solvers undo it, so it changes the rounding but not the model.
struct Frame {
  double shift = 0;     // About the median, which leaves a rare indicator mostly 0.
  double factor = 1;    // A power of two, so that it loses nothing.
  bool sparse = false;  // Whether nearly all values seem to equal `shift`.

  double Apply(double value) const { return value * factor - shift * factor; }
};

struct FrameOptions {
  // Whether to read every row, which keeps all framed values below 2^31. Else only a sample is
  // read, and an outlier may have any size.
  bool bounded = true;
  double max_factor = 0x1p1000;
  bool identity = false;  // Leaves every value as it is.
};

Frame MeasureFrame(size_t rows, absl::FunctionRef<void(Rows, double*)> read,
                   const FrameOptions& options = {});

Frame MeasureFrame(std::span<const double> values);

// Term 0 is the intercept's column of ones; each other term is a framed feature. Sparse features
// come last, as they are. It holds no rows.
class Design {
 public:
  explicit Design(const FeatureSource& source, const FrameOptions& options = {});

  // The design with only these ascending terms, of which the first is 0. None may be sparse.
  Design Select(std::span<const size_t> terms) const;

  size_t rows() const { return source_->rows(); }
  size_t terms() const { return frames_.size(); }
  size_t dense_terms() const { return terms() - sparse_terms_; }
  SparseRows sparse() const { return source_->sparse(); }
  const Frame& frame(size_t term) const { return frames_[term]; }
  // Every feature of the source, and the place among them of a term other than 0.
  std::span<const FeatureInfo> features() const { return source_->features(); }
  size_t feature_of(size_t term) const { return features_[term - 1]; }
  std::string_view name(size_t term) const;

  // Writes a dense term's values, before or after its frame. Thread-safe.
  void ReadUnframed(size_t term, Rows rows, double* out) const;
  void Read(size_t term, Rows rows, double* out) const;

  // Each term's value in a row whose columns are all 0 in their own units.
  std::vector<double> Origin() const;

 private:
  const FeatureSource* source_;
  std::vector<size_t> features_;
  std::vector<Frame> frames_;
  size_t sparse_terms_;
};

}  // namespace fitd
