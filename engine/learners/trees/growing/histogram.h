#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/base/buffer.h"
#include "engine/learners/trees/binning/bins.h"
#include "engine/learners/trees/growing/gradient_sum.h"
#include "engine/learners/trees/growing/row_cursor.h"
#include "engine/learners/trees/growing/row_partition.h"

namespace fitd {

// The sum for each bin of each chosen feature, one feature after the other.
using Histogram = Buffer<GradientSum>;

// Sums the gradients of a leaf's rows by bin, which is most of the work of growing a tree.
class HistogramBuilder {
 public:
  explicit HistogramBuilder(const BinnedFeatures& data);

  // `features` are ascending. From here on, a position in this list names a feature.
  void ChooseFeatures(std::span<const uint32_t> features);

  // Room for any choice of features.
  Histogram Allocate() const { return Histogram(capacity_); }
  size_t histogram_bytes() const { return capacity_ * sizeof(GradientSum); }
  size_t chosen_bins() const { return starts_.back(); }
  std::span<GradientSum> BinsOf(size_t position, Histogram& histogram) const {
    return histogram.span().subspan(starts_[position], starts_[position + 1] - starts_[position]);
  }

  // Threads leave partial sums, so Complete() must follow for each feature before the next Build().
  // That lets the caller merge a feature on the thread that goes on to read it.
  void Build(const RowPartition& rows, size_t leaf, const GradientSum* gradients, Histogram& out);
  // Every feature must be chosen.
  void Build(const RowPartition& rows, size_t leaf, const NarrowSum* gradients,
             const GradientScale& scale, Histogram& out);
  void Complete(size_t position, Histogram& out) const;
  size_t partials_to_merge() const { return partials_in_use_; }

  // Features whose bins fit the first-level cache together, and that lie in 16 bytes of a row.
  struct Group {
    static constexpr size_t kMaxWidth = 8;

    // A byte shuffle that widens the features' bins to 16 bits, and where each one's sums start.
    alignas(16) std::array<uint8_t, 2 * kMaxWidth> shuffle;
    alignas(16) std::array<uint16_t, kMaxWidth> starts;
    size_t window;  // Where in a row the 16 bytes start.
    size_t first_bin;
    size_t width;
    size_t bins;
  };

 private:
  // Has add(slab, rows, sums) write the sums of a slab of the features over a part of the leaf's
  // rows. There are several parts if threads are left over. Then it adds the other ranks' sums.
  void Divide(const RowPartition& rows, size_t leaf, size_t slabs, Histogram& out,
              absl::FunctionRef<void(size_t, RowCursor, GradientSum*)> add);

  const BinnedFeatures& data_;
  size_t capacity_ = 0;
  std::vector<size_t> starts_;
  std::vector<Group> groups_;
  std::vector<Histogram> partials_;
  size_t partials_in_use_ = 0;
};

}  // namespace fitd
