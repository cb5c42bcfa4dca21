// The rows that k-means divides, in the layout that suits them. All coordinates are those that the
// metric embeds, and a cost is a squared Euclidean distance or a Manhattan one.
#pragma once

#include "engine/learners/learner.h"
#include "engine/learners/neighbors/metric.h"
#include "engine/math/matrix.h"

namespace fitd {

// Which cluster each row is in, and each cluster's totals.
struct Partition {
  Partition(size_t rows, size_t dims, size_t clusters)
      : labels(rows, -1), sums(dims, clusters), weights(clusters), sizes(clusters) {}

  std::vector<int32_t> labels;
  Matrix sums;  // A column for each cluster: of its rows less ClusterRows::origin(), weighted.
  std::vector<double> weights;
  std::vector<int64_t> sizes;
};

class ClusterRows {
 public:
  // It views `data`. Dense rows are read again for each pass if they do not fit in `memory_bytes`.
  static absl::StatusOr<std::unique_ptr<ClusterRows>> Create(const TrainingData& data,
                                                             const Metric& metric,
                                                             double memory_bytes);
  virtual ~ClusterRows() = default;

  const TrainingData& data() const { return data_; }
  const Metric& metric() const { return metric_; }
  std::span<const double> origin() const { return origin_; }
  double WeightOf(size_t row) const {
    return data_.weights.empty() ? 1 : data_.weights[row] / largest_weight_;
  }
  double weight_unit() const { return largest_weight_; }

  // Moves each row to the nearest of `centers`, a column for each. Returns how many moved.
  // `typical_cost` says how fine the differences between costs are.
  virtual size_t Assign(const Matrix& centers, double typical_cost, Partition& partition) const = 0;

  // Each row's cost at its own center, in full precision.
  virtual std::vector<double> Costs(const Matrix& centers,
                                    std::span<const int32_t> labels) const = 0;

  // How many rows Pick() may be asked for.
  size_t most_picked() const { return most_picked_; }
  Points Pick(std::span<const RowIndex> rows) const;

 protected:
  ClusterRows(const TrainingData& data, Metric metric);

  std::vector<double> origin_;

 private:
  const TrainingData& data_;
  Metric metric_;
  double largest_weight_ = 1;
  size_t most_picked_ = SIZE_MAX;
};

// The squared length of each of `centers`, from a coordinate on.
std::vector<double> SquaredLengths(const Matrix& centers, size_t first_coordinate);

// From a point to a center. `sparse_square` is that of the center's sparse coordinates.
double CostOf(Pairing pairing, const Point& point, std::span<const double> center,
              double sparse_square);

}  // namespace fitd
