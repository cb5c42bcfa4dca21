// What least squares can say of rows that it leaves out, from one pass over all rows. No rows may
// have weights.
#pragma once

#include "engine/learners/linear/least_squares.h"
#include "engine/learners/linear/linear_model.h"

namespace fitd {

// For each fold, the upper triangle of A'A over the rows of all other folds. It adds those folds'
// own blocks, so nothing cancels, and the fold's own rows have no part in it.
std::vector<Matrix> GramsWithoutFolds(const WeightedRows& rows,
                                      std::span<const int32_t> fold_of_row, size_t folds);

// Each row's value under each of its own fold's scores, row after row.
std::vector<double> ScoreByFold(const Design& design, std::span<const int32_t> fold_of_row,
                                std::span<const std::vector<LinearScore>> scores);

// Each row's prediction by the fit without it, for a score of each target that solves R'R b = A'y.
// NaN where a row alone determines part of the fit.
std::vector<double> PredictByLeverage(const Design& design, const Matrix& r,
                                      std::span<const LinearScore> scores,
                                      std::span<const double> targets);

}  // namespace fitd
