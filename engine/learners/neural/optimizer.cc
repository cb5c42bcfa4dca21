#include "engine/learners/neural/optimizer.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/math/eigen_views.h"
#include "engine/math/float_kernels.h"

namespace fitd {
namespace {

constexpr size_t kPieceSize = 4096;
constexpr size_t kPiecesPerTask = 8;
constexpr size_t kTileSide = 8;
constexpr float kEpsilon = 1e-8F;

}  // namespace

Optimizer::Optimizer(const Network& network, std::vector<float> weights, const OptimizerPlan& plan)
    : plan_(plan),
      weights_(std::move(weights)),
      transposed_(weights_.size()),
      means_(weights_.size()),
      squares_(plan.adam ? weights_.size() : 0) {
  size_t done = 0;
  for (const WeightMatrix& matrix : network.matrices()) {
    Cut(done, matrix.offset, {});
    done = matrix.offset + matrix.rows * matrix.columns;
    Cut(matrix.offset, done, matrix);
  }
  Cut(done, weights_.size(), {});
  norms_.resize(pieces_.size());
  for (const Piece& piece : pieces_) Transpose(piece);
}

void Optimizer::Cut(size_t begin, size_t end, const WeightMatrix& matrix) {
  const size_t band = std::max<size_t>(kTileSide * matrix.columns, 1);
  const size_t size = BlockCount(kPieceSize, band) * band;
  for (; begin < end; begin += size)
    pieces_.push_back({begin, std::min(end, begin + size), matrix});
}

template <typename Visit>
void Optimizer::ForEachChunkOf(Visit visit) {
  const size_t per_task =
      weights_.size() < 2 * kPieceSize * kPiecesPerTask ? pieces_.size() : kPiecesPerTask;
  ParallelBlocks(pieces_.size(), per_task, [&](size_t first, size_t last) {
    const FlushSubnormals flush;
    for (size_t i = first; i < last; ++i) visit(i);
  });
}

void Optimizer::Step(std::span<std::vector<float>> shards, double rate) {
  mean_decay_ *= plan_.momentum;
  square_decay_ *= plan_.square_rate;
  double factor = 1;
  if (plan_.clip_norm > 0) {
    ForEachChunkOf([&](size_t i) {
      Gather(pieces_[i], shards);
      norms_[i] =
          View(&shards[0][pieces_[i].begin], pieces_[i].end - pieces_[i].begin).squaredNorm();
    });
    factor = std::min(
        1.0, plan_.clip_norm / std::sqrt(std::accumulate(norms_.begin(), norms_.end(), 1e-30)));
  }
  ForEachChunkOf([&](size_t i) {
    if (plan_.clip_norm == 0) Gather(pieces_[i], shards);
    Update(pieces_[i], shards[0].data(), static_cast<float>(factor), rate);
    Transpose(pieces_[i]);
  });
}

void Optimizer::Gather(const Piece& piece, std::span<std::vector<float>> shards) {
  float* __restrict sums = shards[0].data();
  for (std::vector<float>& shard : shards.subspan(1)) {
    float* __restrict own = shard.data();
    for (size_t i = piece.begin; i < piece.end; ++i) sums[i] += std::exchange(own[i], 0.0F);
  }
}

// Adam is Kingma and Ba's (2015), with both corrections for its start folded into the rate.
void Optimizer::Update(const Piece& piece, float* __restrict slopes, float factor, double rate) {
  const bool penalized = piece.matrix.columns > 0;
  const auto l1 = static_cast<float>(penalized ? plan_.l1 : 0);
  const auto l2 = static_cast<float>(penalized ? plan_.l2 : 0);
  const auto decay = static_cast<float>(penalized ? plan_.weight_decay * rate : 0);
  const auto momentum = static_cast<float>(plan_.momentum);
  const float square_rate = plan_.square_rate;
  const auto step = static_cast<float>(
      plan_.adam ? rate * std::sqrt(1 - square_decay_) / (1 - mean_decay_) : rate);
  float* __restrict weights = weights_.data();
  float* __restrict means = means_.data();
  float* __restrict squares = squares_.data();
  const auto take_slope = [&](size_t i) {
    return factor * std::exchange(slopes[i], 0.0F) + l2 * weights[i] +
           std::copysign(l1, weights[i]);
  };
  if (!plan_.adam) {
    for (size_t i = piece.begin; i < piece.end; ++i) {
      means[i] = momentum * means[i] + take_slope(i);
      weights[i] -= step * means[i];
    }
    return;
  }
  for (size_t i = piece.begin; i < piece.end; ++i) {
    const float slope = take_slope(i);
    means[i] = slope + momentum * (means[i] - slope);
    squares[i] = slope * slope + square_rate * (squares[i] - slope * slope);
    weights[i] -= decay * weights[i] + step * means[i] / (std::sqrt(squares[i]) + kEpsilon);
  }
}

void Optimizer::Transpose(const Piece& piece) {
  const auto [offset, rows, columns] = piece.matrix;
  if (columns == 0) return;
  using Tile = Eigen::Matrix<float, kTileSide, kTileSide, Eigen::RowMajor>;
  const float* from = &weights_[offset];
  float* to = &transposed_[offset];
  const size_t last = (piece.end - offset) / columns;
  for (size_t row = (piece.begin - offset) / columns; row < last; row += kTileSide) {
    size_t column = 0;
    for (; row + kTileSide <= last && column + kTileSide <= columns; column += kTileSide) {
      Tile tile = Eigen::Map<const Tile, 0, Eigen::OuterStride<>>(
          from + row * columns + column, Eigen::OuterStride<>(static_cast<Eigen::Index>(columns)));
      tile.transposeInPlace();
      Eigen::Map<Tile, 0, Eigen::OuterStride<>>(
          to + column * rows + row, Eigen::OuterStride<>(static_cast<Eigen::Index>(rows))) = tile;
    }
    for (; column < columns; ++column) {
      for (size_t i = row; i < std::min(last, row + kTileSide); ++i)
        to[column * rows + i] = from[i * columns + column];
    }
  }
}

}  // namespace fitd
