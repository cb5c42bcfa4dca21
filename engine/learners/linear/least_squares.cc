#include "engine/learners/linear/least_squares.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/math/decompositions.h"
#include "engine/math/ordered_sum.h"
#include "engine/math/tile_kernels.h"

namespace fitd {
namespace {

// `extra_rows` of zeros below a copy of `top`.
Matrix Extend(const Matrix& top, size_t extra_rows) {
  Matrix stack(top.rows() + extra_rows, top.columns());
  for (size_t j = 0; j < top.columns(); ++j) {
    std::ranges::copy(top.column(j), stack.column(j).begin());
  }
  return stack;
}

// Tall-skinny QR (Demmel, Grigori, Hoemmen and Langou, 2012): the R of [R; more rows] is the R of
// all rows so far. Each task folds in its own blocks, and the tasks' triangles are folded in order.
Matrix TriangleByQr(const WeightedRows& rows) {
  const size_t count = rows.design().rows();
  const size_t columns = rows.columns();
  const size_t block = std::max<size_t>(512, 3 * columns);
  const size_t run = block * ItemsPerTask(BlockCount(count, block), columns * columns);
  std::vector<Matrix> parts(BlockCount(count, run), Matrix(0, columns));
  ParallelBlocks(count, run, [&](size_t begin, size_t end) {
    Matrix& r = parts[begin / run];
    for (size_t first = begin; first < end; first += block) {
      const size_t last = std::min(end, first + block);
      Matrix stack = Extend(r, last - first);
      rows.Read(Rows::Range(first, last), &stack(r.rows(), 0), stack.rows());
      r = QrFactor(std::move(stack));
    }
  });
  Matrix r = std::move(parts.front());
  for (const Matrix& part : std::span(parts).subspan(1)) {
    Matrix stack = Extend(r, part.rows());
    for (size_t j = 0; j < columns; ++j) std::ranges::copy(part.column(j), &stack(r.rows(), j));
    r = QrFactor(std::move(stack));
  }
  return r;
}

// How far each term's column could be from its true value.
std::vector<double> ColumnNoise(const Design& design, const Matrix& r, double resolution) {
  // Covers values that were written with 15 digits, and the rounding of QR on millions of rows.
  constexpr double kRounding = 1e-13;
  std::vector<double> noise = design.Origin();
  for (size_t term = 0; term < noise.size(); ++term) {
    const std::span<const double> column = r.column(term);
    const double spread =
        std::sqrt(std::inner_product(column.begin(), column.end(), column.begin(), 0.0));
    // Values were rounded in their own units, where they include the offset that the frame removed.
    const double offset = std::abs(noise[term] * r(0, 0));
    noise[term] = kRounding * (spread + offset) + resolution * spread;
  }
  return noise;
}

Warning AliasedWarning(const Design& design, std::span<const size_t> kept) {
  std::vector<std::string> names;
  for (size_t term = 1; term < design.terms(); ++term) {
    if (!std::ranges::binary_search(kept, term)) names.emplace_back(design.name(term));
  }
  return {"ALIASED_TERMS",
          fmt::format("the data do not determine the coefficients of {}, so they were set to 0: in "
                      "these {}, each is constant or a combination of earlier features; {}",
                      QuoteAll(names), Count(design.rows(), "row"),
                      design.rows() < design.terms() ? "use more rows or fewer features"
                                                     : "leave them out to the same effect")};
}

}  // namespace

WeightedRows::WeightedRows(const Design& design, std::span<const double> targets,
                           const RowWeights& weights)
    : design_(design), targets_(targets), weights_(weights) {
  for (size_t begin = 0; begin < targets.size(); begin += design.rows()) {
    target_frames_.push_back(MeasureFrame(targets.subspan(begin, design.rows())));
  }
}

void WeightedRows::Read(Rows rows, double* out, size_t stride) const {
  const size_t count = rows.size();
  // The intercept's column holds the roots of the weights, for the other columns to use.
  rows.ForEach([&](size_t i, size_t row) { out[i] = std::sqrt(weights_.relative(row)); });
  for (size_t j = 1; j < columns(); ++j) {
    double* column = out + j * stride;
    if (j < design_.terms()) {
      design_.Read(j, rows, column);
    } else {
      const size_t target = j - design_.terms();
      const double* values = &targets_[target * design_.rows()];
      rows.ForEach(
          [&](size_t i, size_t row) { column[i] = target_frames_[target].Apply(values[row]); });
    }
    if (weights_.uniform()) continue;
    for (size_t i = 0; i < count; ++i) column[i] *= out[i];
  }
}

Matrix GramMatrix(const WeightedRows& rows) {
  constexpr size_t kHeight = 8 * kTileHeightStep;
  const size_t count = rows.design().rows();
  const size_t columns = rows.columns();
  const auto add_tiles = [&](size_t begin, size_t end, std::span<double> sums) {
    Buffer<double> values(kHeight * columns);
    for (size_t tile = begin; tile < end; ++tile) {
      const size_t last = std::min(count, (tile + 1) * kHeight);
      if (last % kHeight != 0) std::ranges::fill(values.span(), 0.0);
      rows.Read(Rows::Range(tile * kHeight, last), values.data(), kHeight);
      AddGram({values.data(), kHeight, columns}, sums.data());
    }
  };
  return {columns, columns, OrderedSum(BlockCount(count, kHeight), columns * columns, add_tiles)};
}

Matrix Triangle(const WeightedRows& rows) {
  // The Cholesky factor of A'A is the same R for a fraction of the time, but loses as many digits
  // as the condition number of A'A has. So it serves only where QR would be slow enough to notice,
  // and ten digits remain.
  constexpr double kSlowQrFrom = 1e7;
  constexpr double kMaxCondition = 1e6;
  const auto count = static_cast<double>(rows.design().rows());
  const auto columns = static_cast<double>(rows.columns());
  if (count > columns && count * columns * columns >= kSlowQrFrom) {
    if (std::optional<Matrix> r = CholeskyFactor(GramMatrix(rows), kMaxCondition)) {
      return *std::move(r);
    }
  }
  return TriangleByQr(rows);
}

ReducedSystem Reduce(const WeightedRows& rows, double resolution) {
  const Design& design = rows.design();
  Matrix r = Triangle(rows);
  const std::vector<size_t> kept = KeepIndependentColumns(r, ColumnNoise(design, r, resolution));
  ReducedSystem system{design.Select(kept), std::move(r)};
  if (kept.size() < design.terms()) system.warnings.push_back(AliasedWarning(design, kept));
  return system;
}

double BytesToReduce(size_t rows, size_t columns) {
  return 2.0 * sizeof(double) * static_cast<double>(std::min(rows, columns)) *
         static_cast<double>(columns);
}

}  // namespace fitd
