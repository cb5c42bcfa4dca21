#include "engine/learners/neighbors/bandwidth.h"

#include <array>
#include <cmath>
#include <numeric>

#include "engine/learners/neighbors/point_index.h"
#include "engine/math/matrix.h"

namespace fitd {
namespace {

constexpr size_t kMaxRows = 10'000;   // The rows to predict from.
constexpr size_t kMaxLeftOut = 1000;  // The rows to predict.
constexpr size_t kCandidates = 28;

using Losses = std::array<double, kCandidates>;

// The median of the distances above 0 between successive points, or 1 if there is none.
double TypicalDistance(const Points& shuffled) {
  std::vector<double> squares;
  for (size_t i = 1; i < shuffled.size(); ++i) {
    const double square = PairSum(Pairing::kSquaredDifference, shuffled[i - 1], shuffled[i]);
    if (square > 0) squares.push_back(square);
  }
  std::ranges::sort(squares);
  return squares.empty() ? 1 : std::sqrt(squares[squares.size() / 2]);
}

// A column for each target, brought to one spread so that all count alike.
Matrix ScaledTargets(const Examples& examples, size_t all_rows, std::span<const RowIndex> rows) {
  Matrix targets(rows.size(), examples.targets.size() / all_rows);
  const auto count = static_cast<double>(rows.size());
  for (size_t k = 0; k < targets.columns(); ++k) {
    const double* values = &examples.targets[k * all_rows];
    double mean = 0;
    double spread = 0;
    for (const RowIndex row : rows) mean += values[row] / count;
    for (const RowIndex row : rows) spread += std::abs(values[row] - mean) / count;
    for (size_t i = 0; i < rows.size() && spread > 0; ++i) {
      targets(i, k) = (values[rows[i]] - mean) / spread;
    }
  }
  return targets;
}

// The error in predicting `row` from the others, for each candidate. `sums` has its squared
// distances. Copies of it are left out too, or repeated rows would call for a bandwidth of 0.
Losses LeaveOut(size_t row, std::span<double> sums, std::span<const double> weights,
                const Matrix& targets, double widest) {
  const size_t rows = targets.rows();
  const double own = sums[row];
  for (size_t i = 0; i < rows; ++i) {
    bool copy = sums[i] == own;
    for (size_t k = 0; k < targets.columns() && copy; ++k) copy = targets(i, k) == targets(row, k);
    if (copy) sums[i] = INFINITY;
  }
  Losses losses = {};
  const double nearest = std::ranges::min(sums.first(rows));
  if (std::isinf(nearest)) return losses;
  for (double& sum : sums.first(rows)) sum -= nearest;
  GaussianKernel(widest).Apply(sums);

  std::vector<double> says(rows);
  for (double& loss : losses) {
    for (size_t i = 0; i < rows; ++i) {
      says[i] = sums[i] * weights[i];
      // Dividing the bandwidth by sqrt(2) squares the kernel.
      sums[i] = sums[i] > 1e-50 ? sums[i] : 0;
      sums[i] *= sums[i];
    }
    const double total = std::reduce(says.begin(), says.end());
    for (size_t k = 0; k < targets.columns(); ++k) {
      const double miss =
          PairSum(Pairing::kProduct, says, targets.column(k)) / total - targets(row, k);
      loss += weights[row] * miss * miss;
    }
  }
  return losses;
}

}  // namespace

double ChooseBandwidth(const Points& points, const Examples& examples, uint64_t seed) {
  const std::vector<RowIndex> rows = DrawRows(points.size(), kMaxRows, seed);
  const Points sample = points.Pick(rows);
  const Matrix targets = ScaledTargets(examples, points.size(), rows);
  std::vector<double> weights;
  for (const RowIndex row : rows) weights.push_back(examples.weight(row));

  const double widest = 4 * TypicalDistance(sample);
  const PointIndex<double> index(sample, Pairing::kSquaredDifference);
  const PointTile all{0, rows.size(), PadPoints(rows.size())};
  std::vector<Losses> losses(std::min(rows.size(), kMaxLeftOut));
  ParallelBlocks(losses.size(), kQueryStep, [&](size_t begin, size_t end) {
    Buffer<double> sums((end - begin) * all.height);
    index.Compare(index.Prepare(sample, Rows::Range(begin, end)), 0, end - begin, all, sums.data());
    for (size_t row = begin; row < end; ++row) {
      losses[row] = LeaveOut(row, sums.span().subspan((row - begin) * all.height, all.height),
                             weights, targets, widest);
    }
  });
  Losses totals = {};
  for (const Losses& own : losses) {
    for (size_t i = 0; i < kCandidates; ++i) totals[i] += own[i];
  }
  const auto best = static_cast<double>(std::ranges::min_element(totals) - totals.begin());

  // The best bandwidth for n rows in d dimensions falls as n^(-1 / (d + 4)).
  const double growth = static_cast<double>(points.size()) / static_cast<double>(rows.size());
  const double dims = points.has_sparse() ? INFINITY : static_cast<double>(points.dims());
  return widest * std::exp2(-best / 2) * std::pow(growth, -1 / (dims + 4));
}

}  // namespace fitd
