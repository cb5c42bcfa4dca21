#include "engine/learners/linear/held_out_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/buffer.h"
#include "engine/base/parallel.h"
#include "engine/math/decompositions.h"
#include "engine/math/eigen_views.h"
#include "engine/math/ordered_sum.h"
#include "engine/math/tile_kernels.h"

namespace fitd {
namespace {

constexpr size_t kHeight = 4 * kTileHeightStep;

// A stretch of rows stays in cache while each fold picks its own, which mostly fill one tile.
size_t StretchRows(size_t folds) { return (kHeight - kTileHeightStep / 3) * folds; }

// Calls use(fold, rows) for up to kHeight rows at a time, until it has seen all of [begin, end).
void ForEachTile(std::span<const int32_t> fold_of_row, size_t folds, size_t begin, size_t end,
                 absl::FunctionRef<void(size_t, Rows)> use) {
  std::vector<std::vector<RowIndex>> own(folds);
  for (size_t row = begin; row < end; ++row) own[fold_of_row[row]].push_back(row);
  for (size_t fold = 0; fold < folds; ++fold) {
    const Rows rows = Rows::Ascending(own[fold]);
    for (size_t first = 0; first < rows.size(); first += kHeight)
      use(fold, rows.Slice(first, std::min(rows.size(), first + kHeight)));
  }
}

}  // namespace

std::vector<Matrix> GramsWithoutFolds(const WeightedRows& rows,
                                      std::span<const int32_t> fold_of_row, size_t folds) {
  const size_t columns = rows.columns();
  const size_t square = columns * columns;
  const size_t stretch = StretchRows(folds);
  const auto add_stretches = [&](size_t begin, size_t end, std::span<double> sums) {
    Buffer<double> values(kHeight * columns);
    for (size_t first = begin * stretch; first < end * stretch; first += stretch) {
      ForEachTile(fold_of_row, folds, first, std::min(fold_of_row.size(), first + stretch),
                  [&](size_t fold, Rows own) {
                    const size_t height = BlockCount(own.size(), kTileHeightStep) * kTileHeightStep;
                    rows.Read(own, values.data(), height);
                    for (size_t j = 0; j < columns; ++j)
                      std::fill_n(values.data() + j * height + own.size(), height - own.size(),
                                  0.0);
                    AddGram({values.data(), height, columns}, &sums[fold * square]);
                  });
    }
  };
  const std::vector<double> blocks =
      OrderedSum(BlockCount(fold_of_row.size(), stretch), folds * square, add_stretches);
  std::vector<Matrix> grams(folds, Matrix(columns, columns));
  for (size_t fold = 0; fold < folds; ++fold) {
    for (size_t other = 0; other < folds; ++other) {
      if (other != fold) View(grams[fold].data(), square) += View(&blocks[other * square], square);
    }
  }
  return grams;
}

std::vector<double> ScoreByFold(const Design& design, std::span<const int32_t> fold_of_row,
                                std::span<const std::vector<LinearScore>> scores) {
  const auto terms = static_cast<Eigen::Index>(design.terms());
  const size_t width = scores.front().size();
  std::vector<Eigen::MatrixXd> coefficients;
  for (const std::vector<LinearScore>& own : scores) {
    Eigen::MatrixXd& matrix = coefficients.emplace_back(terms, width);
    for (Eigen::Index k = 0; k < matrix.cols(); ++k)
      matrix.col(k) = View(own[k].coefficients.data(), terms);
  }
  std::vector<double> out(design.rows() * width);
  ParallelBlocks(design.rows(), StretchRows(scores.size()), [&](size_t begin, size_t end) {
    Eigen::MatrixXd tile(kHeight, terms);
    Eigen::MatrixXd product;
    ForEachTile(fold_of_row, scores.size(), begin, end, [&](size_t fold, Rows own) {
      for (Eigen::Index term = 0; term < terms; ++term)
        design.Read(term, own, tile.col(term).data());
      product.noalias() = tile.topRows(static_cast<Eigen::Index>(own.size())) * coefficients[fold];
      own.ForEach([&](size_t i, size_t row) {
        View(&out[row * width], width) = product.row(static_cast<Eigen::Index>(i));
      });
    });
  });
  return out;
}

// Leaving out a row a changes its residual from e to e / (1 - h), where h = a'(R'R)^-1 a.
std::vector<double> PredictByLeverage(const Design& design, const Matrix& r,
                                      std::span<const LinearScore> scores,
                                      std::span<const double> targets) {
  // Nearer to 1, the division would leave fewer than ten digits.
  constexpr double kMostLeverage = 1 - 1e-6;
  std::vector<double> out(design.rows() * scores.size());
  ParallelBlocks(design.rows(), kHeight, [&](size_t begin, size_t end) {
    Matrix tile(end - begin, design.terms());
    for (size_t term = 0; term < design.terms(); ++term)
      design.Read(term, Rows::Range(begin, end), tile.column(term).data());
    std::vector<double> a(design.terms());
    for (size_t row = begin; row < end; ++row) {
      const std::span<double> own = std::span(out).subspan(row * scores.size(), scores.size());
      for (size_t term = 0; term < a.size(); ++term) a[term] = tile(row - begin, term);
      for (size_t k = 0; k < own.size(); ++k)
        own[k] = std::inner_product(a.begin(), a.end(), scores[k].coefficients.begin(), 0.0);
      SolveUpperTransposed(r, a);
      const double leverage = std::inner_product(a.begin(), a.end(), a.begin(), 0.0);
      for (size_t k = 0; k < own.size(); ++k) {
        const double target = targets[k * design.rows() + row];
        own[k] =
            leverage < kMostLeverage ? target - (target - own[k]) / (1 - leverage) : std::nan("");
      }
    }
  });
  return out;
}

}  // namespace fitd
