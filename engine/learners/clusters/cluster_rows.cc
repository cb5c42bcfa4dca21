#include "engine/learners/clusters/cluster_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/learners/stored_features.h"
#include "engine/math/nearest_center.h"
#include "engine/math/ordered_sum.h"

namespace fitd {
namespace {

constexpr size_t kStripRows = 256;

// Floats, about their mean and scaled into [-1, 1], in chunks that each stay with one thread.
class DenseRows final : public ClusterRows {
 public:
  DenseRows(const TrainingData& data, const Metric& metric)
      : ClusterRows(data, metric),
        dims_(data.features.features().size()),
        chunk_rows_(kStripRows * std::clamp<size_t>(256 / dims_, 1, 8)) {}

  absl::Status Prepare(double memory_bytes) {
    const size_t rows = data().rows();
    origin_.resize(dims_);
    std::vector<double> reaches(dims_);
    std::vector<double> variances(dims_);
    ParallelFor(dims_, [&](size_t j) { Survey(j, reaches[j], variances[j]); });
    for (size_t j = 0; j < dims_; ++j) {
      if (reaches[j] + std::abs(origin_[j]) <= Points::kLargest) continue;
      return Error(reason::kUnsuitableData,
                   "the feature {} is too large to measure distances in; scale it",
                   Quote(data().features.features()[j].name));
    }
    unit_ = std::max(std::ranges::max(reaches), 1e-150);
    spread_ = std::reduce(variances.begin(), variances.end());
    if (2 * static_cast<double>(rows * dims_ * sizeof(float)) > memory_bytes)
      return absl::OkStatus();
    panels_ = Panels<float>(rows, dims_);
    is_kept_ = true;
    ParallelBlocks(rows, chunk_rows_,
                   [&](size_t begin, size_t end) { Fill(begin, end, panels_, begin); });
    return absl::OkStatus();
  }

  size_t Assign(const Matrix& centers, double typical_cost, Partition& partition) const override {
    // |x - c|^2 ranks as |c|^2 - 2 x.c, at half the work, but only to about 1e-6 of the spread.
    const bool by_product =
        metric().pairing() == Pairing::kSquaredDifference && typical_cost > 1e-3 * spread_;
    const size_t count = centers.columns();
    std::vector<float> coordinates(dims_ * count);
    std::vector<float> offsets(count);
    for (size_t k = 0; k < count; ++k) {
      double square = 0;
      for (size_t j = 0; j < dims_; ++j) {
        const double value = (centers(j, k) - origin_[j]) / unit_;
        square += value * value;
        coordinates[k * dims_ + j] = static_cast<float>(by_product ? -2 * value : value);
      }
      offsets[k] = by_product ? static_cast<float>(square) : 0;
    }
    // For each cluster: the change in its sums, its weight and its size. Last, the rows that moved.
    const size_t stride = dims_ + 2;
    const std::vector<double> changes = OrderedSum(
        BlockCount(data().rows(), chunk_rows_), count * stride + 1,
        [&](size_t first, size_t last, std::span<double> own) {
          for (size_t chunk = first; chunk < last; ++chunk) {
            AssignChunk(chunk, by_product ? Pairing::kProduct : metric().pairing(),
                        {coordinates.data(), offsets.data(), count}, partition.labels, own);
          }
        });
    for (size_t k = 0; k < count; ++k) {
      for (size_t j = 0; j < dims_; ++j) partition.sums(j, k) += unit_ * changes[k * stride + j];
      partition.weights[k] += changes[k * stride + dims_];
      partition.sizes[k] += std::llround(changes[k * stride + dims_ + 1]);
    }
    return static_cast<size_t>(changes.back());
  }

  std::vector<double> Costs(const Matrix& centers, std::span<const int32_t> labels) const override {
    std::vector<double> costs(labels.size());
    const bool squares = metric().pairing() == Pairing::kSquaredDifference;
    ParallelBlocks(costs.size(), 8 * kStripRows, [&](size_t begin, size_t end) {
      double values[8 * kStripRows];
      for (size_t j = 0; j < dims_; ++j) {
        data().features.Read(j, Rows::Range(begin, end), values);
        const double factor = metric().FactorOf(j);
        for (size_t row = begin; row < end; ++row) {
          const double difference = factor * values[row - begin] - centers(j, labels[row]);
          costs[row] += squares ? difference * difference : std::abs(difference);
        }
      }
    });
    return costs;
  }

 private:
  // Finds a feature's mean, its farthest distance from it, and its variance.
  void Survey(size_t j, double& reach, double& variance) {
    const size_t rows = data().rows();
    double first = 0;
    data().features.Read(j, Rows::All(1), &first);
    // Four of each let the compiler use vectors without changing the order of any sum.
    double sums[4] = {};
    double squares[4] = {};
    double farthest[4] = {};
    double values[8 * kStripRows];
    for (size_t begin = 0; begin < rows; begin += std::size(values)) {
      const size_t count = std::min(rows - begin, std::size(values));
      data().features.Read(j, Rows::Range(begin, begin + count), values);
      std::fill(values + count, values + BlockCount(count, 4) * 4, first);
      for (size_t i = 0; i < count; i += 4) {
        for (size_t lane = 0; lane < 4; ++lane) {
          const double difference = values[i + lane] - first;
          sums[lane] += difference;
          squares[lane] += difference * difference;
          farthest[lane] = std::max(farthest[lane], std::abs(difference));
        }
      }
    }
    const double factor = metric().FactorOf(j);
    const double shift = std::reduce(sums, sums + 4) / static_cast<double>(rows);
    origin_[j] = factor * (first + shift);
    reach = factor * (std::ranges::max(farthest) + std::abs(shift));
    variance = factor * factor *
               (std::reduce(squares, squares + 4) / static_cast<double>(rows) - shift * shift);
  }

  void Fill(size_t begin, size_t end, Panels<float>& panels, size_t place) const {
    constexpr size_t kWidth = Panels<float>::kWidth;
    double values[kStripRows];
    for (size_t first = begin; first < end; first += kStripRows, place += kStripRows) {
      const size_t count = std::min(kStripRows, end - first);
      for (size_t j = 0; j < dims_; ++j) {
        data().features.Read(j, Rows::Range(first, first + count), values);
        const double factor = metric().FactorOf(j);
        const double origin = origin_[j];
        const double scale = 1 / unit_;
        for (size_t i = 0; i < count; i += kWidth) {
          float* out = &panels.at(place + i, j);
          for (size_t lane = 0; lane < std::min(kWidth, count - i); ++lane) {
            out[lane] = static_cast<float>((factor * values[i + lane] - origin) * scale);
          }
        }
      }
    }
  }

  void AssignChunk(size_t chunk, Pairing pairing, CenterList centers, std::span<int32_t> labels,
                   std::span<double> changes) const {
    constexpr size_t kWidth = Panels<float>::kWidth;
    const size_t end = std::min(data().rows(), (chunk + 1) * chunk_rows_);
    Panels<float> strip = is_kept_ ? Panels<float>() : Panels<float>(kStripRows, dims_);
    int32_t nearest[kStripRows];
    for (size_t begin = chunk * chunk_rows_; begin < end; begin += kStripRows) {
      const size_t count = std::min(kStripRows, end - begin);
      if (!is_kept_ && count < kStripRows) strip = Panels<float>(count, dims_);
      if (!is_kept_) Fill(begin, begin + count, strip, 0);
      const float* points = is_kept_ ? panels_.panel(begin) : strip.panel(0);
      FindNearestCenters(pairing, {points, dims_, PadPoints(count)}, centers, nearest);
      for (size_t i = 0; i < count; ++i) {
        if (nearest[i] == labels[begin + i]) continue;
        const float* point = points + i / kWidth * kWidth * dims_ + i % kWidth;
        const auto add = [&](size_t cluster, double sign) {
          double* own = &changes[cluster * (dims_ + 2)];
          const double weight = sign * WeightOf(begin + i);
          for (size_t j = 0; j < dims_; ++j) own[j] += weight * point[j * kWidth];
          own[dims_] += weight;
          own[dims_ + 1] += sign;
        };
        if (labels[begin + i] >= 0) add(labels[begin + i], -1);
        add(labels[begin + i] = nearest[i], 1);
        ++changes.back();
      }
    }
  }

  size_t dims_;
  size_t chunk_rows_;
  double unit_ = 1;
  double spread_ = 0;  // The sum of the features' variances.
  bool is_kept_ = false;
  Panels<float> panels_;
};

class SparsePoints final : public ClusterRows {
 public:
  SparsePoints(const TrainingData& data, const Metric& metric, Points points)
      : ClusterRows(data, metric), points_(metric.Embed(std::move(points))) {
    origin_.resize(data.features.features().size());
  }

  size_t Assign(const Matrix& centers, double /*typical_cost*/,
                Partition& partition) const override {
    // With all centers' values of a term side by side, a row reads memory once for each of its
    // terms.
    const size_t count = centers.columns();
    const size_t dense = points_.dims();
    Matrix by_term(count, centers.rows() - dense);
    ParallelBlocks(by_term.columns(), 4096, [&](size_t begin, size_t end) {
      for (size_t k = 0; k < count; ++k) {
        for (size_t term = begin; term < end; ++term) by_term(k, term) = centers(dense + term, k);
      }
    });
    const std::vector<double> squares = SquaredLengths(centers, dense);
    std::vector<int32_t> nearest(points_.size());
    ParallelBlocks(points_.size(), kStripRows, [&](size_t begin, size_t end) {
      std::vector<double> costs(count);
      for (size_t row = begin; row < end; ++row) {
        const Point point = points_[row];
        for (size_t k = 0; k < count; ++k) {
          costs[k] = squares[k] + (dense == 0 ? 0
                                              : PairSum(Pairing::kSquaredDifference, point.dense,
                                                        centers.column(k).first(dense)));
        }
        for (size_t i = 0; i < point.values.size(); ++i) {
          const double* own = by_term.column(point.indices[i]).data();
          for (size_t k = 0; k < count; ++k) costs[k] -= 2 * point.values[i] * own[k];
        }
        nearest[row] = static_cast<int32_t>(std::ranges::min_element(costs) - costs.begin());
      }
    });
    size_t moved = 0;
    for (size_t row = 0; row < nearest.size(); ++row) {
      if (nearest[row] == partition.labels[row]) continue;
      for (const auto& [cluster, sign] :
           {std::pair(partition.labels[row], -1), {nearest[row], 1}}) {
        if (cluster < 0) continue;
        points_[row].AddTo(partition.sums.column(cluster), sign * WeightOf(row));
        partition.weights[cluster] += sign * WeightOf(row);
        partition.sizes[cluster] += sign;
      }
      ++moved;
    }
    partition.labels = std::move(nearest);
    return moved;
  }

  std::vector<double> Costs(const Matrix& centers, std::span<const int32_t> labels) const override {
    const std::vector<double> squares = SquaredLengths(centers, points_.dims());
    std::vector<double> costs(labels.size());
    ParallelBlocks(costs.size(), kStripRows, [&](size_t begin, size_t end) {
      for (size_t row = begin; row < end; ++row) {
        costs[row] = CostOf(Pairing::kSquaredDifference, points_[row], centers.column(labels[row]),
                            squares[labels[row]]);
      }
    });
    return costs;
  }

 private:
  Points points_;
};

}  // namespace

ClusterRows::ClusterRows(const TrainingData& data, Metric metric)
    : data_(data), metric_(std::move(metric)) {
  if (!data.weights.empty()) largest_weight_ = std::ranges::max(data.weights);
}

absl::StatusOr<std::unique_ptr<ClusterRows>> ClusterRows::Create(const TrainingData& data,
                                                                 const Metric& metric,
                                                                 double memory_bytes) {
  if (data.features.features().back().sparse) {
    FITD_ASSIGN_OR_RETURN(Points points, Points::Read(data.features));
    return std::make_unique<SparsePoints>(data, metric, std::move(points));
  }
  auto rows = std::make_unique<DenseRows>(data, metric);
  FITD_RETURN_IF_ERROR(rows->Prepare(memory_bytes));
  // Picked rows are held as doubles and as floats, and get an eighth of the memory.
  const auto row_bytes =
      static_cast<double>(rows->origin_.size() * (sizeof(double) + sizeof(float)));
  rows->most_picked_ =
      static_cast<size_t>(std::min(memory_bytes / 8 / row_bytes, static_cast<double>(data.rows())));
  return rows;
}

Points ClusterRows::Pick(std::span<const RowIndex> rows) const {
  return metric_.Embed(Points::Clamped(StoredFeatures::Copy(data_.features, Rows::List(rows))));
}

std::vector<double> SquaredLengths(const Matrix& centers, size_t first_coordinate) {
  std::vector<double> squares(centers.columns());
  for (size_t k = 0; k < squares.size(); ++k) {
    const std::span<const double> own = centers.column(k).subspan(first_coordinate);
    squares[k] = PairSum(Pairing::kProduct, own, own);
  }
  return squares;
}

double CostOf(Pairing pairing, const Point& point, std::span<const double> center,
              double sparse_square) {
  const size_t dense = point.dense.size();
  double sparse = sparse_square;
  for (size_t i = 0; i < point.values.size(); ++i) {
    sparse += point.values[i] * (point.values[i] - 2 * center[dense + point.indices[i]]);
  }
  // What is left of a row that is its center is rounding.
  return PairSum(pairing, point.dense, center.first(dense)) +
         (sparse > 1e-13 * sparse_square ? sparse : 0);
}

}  // namespace fitd
