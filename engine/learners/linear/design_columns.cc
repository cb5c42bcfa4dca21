#include "engine/learners/linear/design_columns.h"

#include <numeric>

#include "engine/base/parallel.h"

namespace fitd {
namespace {

// Variables for one task, so that a task on a few rows or rare words repays starting it.
constexpr size_t kVariablesPerTask = 512;

}  // namespace

DesignColumns::DesignColumns(const Design& design)
    : rows_(design.rows()), dense_(design.dense_terms()), starts_(design.terms() + 1) {
  std::vector<SpillVector<std::pair<RowIndex, double>>> thin(dense_.size());
  ParallelFor(dense_.size(), [&](size_t term) {
    SpillVector<double> values(rows_);
    design.Read(term, Rows::All(rows_), values.data());
    if (!design.frame(term).sparse) {
      dense_[term] = std::move(values);
      return;
    }
    for (RowIndex row = 0; row < rows_; ++row) {
      if (values[row] != 0) thin[term].emplace_back(row, values[row]);
    }
    starts_[term + 1] = thin[term].size();
  });
  const SparseRows sparse = design.sparse();
  for (size_t row = 0; row < rows_; ++row) {
    for (const SparseEntry& entry : sparse[row]) ++starts_[dense_.size() + entry.index + 1];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  rows_of_.resize(starts_.back());
  values_.resize(starts_.back());

  std::vector<size_t> next = starts_;
  const auto put = [&](size_t term, RowIndex row, double value) {
    rows_of_[next[term]] = row;
    values_[next[term]++] = value;
  };
  for (size_t term = 0; term < thin.size(); ++term) {
    for (const auto& [row, value] : thin[term]) put(term, row, value);
  }
  for (RowIndex row = 0; row < rows_; ++row) {
    for (const auto [index, value] : sparse[row]) put(dense_.size() + index, row, value);
  }
}

double DesignColumns::Dot(size_t term, const double* by_row) const {
  double sum = 0;
  ForEach(term, [&](size_t row, double value) { sum += value * by_row[row]; });
  return sum;
}

void DesignColumns::AddTo(size_t term, double factor, double* by_row) const {
  ForEach(term, [&](size_t row, double value) { by_row[row] += factor * value; });
}

ColumnQuadratic::ColumnQuadratic(const DesignColumns& columns, const RowWeights& weights,
                                 Matrix probabilities, std::vector<double> gradient)
    : columns_(columns),
      factors_(columns.rows(), gradient.size() / columns.terms()),
      gradient_(std::move(gradient)),
      curvatures_(gradient_.size()) {
  const bool coupled = factors_.columns() > 1;
  Matrix own(factors_.rows(), factors_.columns());  // The diagonal of each row's Hessian.
  for (size_t k = 0; k < factors_.columns(); ++k) {
    for (size_t row = 0; row < columns.rows(); ++row) {
      const double weight = weights.relative(row) / static_cast<double>(columns.rows());
      const double p = probabilities.rows() == 0 ? 0 : probabilities(row, k);
      own(row, k) = probabilities.rows() == 0 ? weight : weight * p * (1 - p);
      factors_(row, k) = coupled ? weight * p : own(row, k);
    }
  }
  if (coupled) probabilities_ = std::move(probabilities);
  shift_ = NoShift();
  ParallelBlocks(curvatures_.size(), kVariablesPerTask, [&](size_t begin, size_t end) {
    for (size_t j = begin; j < end; ++j) {
      const double* by_row = own.column(j / columns.terms()).data();
      columns.ForEach(j % columns.terms(), [&](size_t row, double value) {
        curvatures_[j] += value * value * by_row[row];
      });
    }
  });
}

ColumnQuadratic::Shift ColumnQuadratic::NoShift() const {
  return {Matrix(factors_.rows(), factors_.columns()), std::vector<double>(probabilities_.rows())};
}

void ColumnQuadratic::Add(size_t variable, double step, Shift& shift) const {
  const size_t k = variable / columns_.terms();
  const size_t term = variable % columns_.terms();
  columns_.AddTo(term, step, shift.scores.column(k).data());
  if (shift.means.empty()) return;
  const double* p = probabilities_.column(k).data();
  columns_.ForEach(term,
                   [&](size_t row, double value) { shift.means[row] += step * value * p[row]; });
}

// The change of a variable's slope that `shift` causes.
double ColumnQuadratic::Response(size_t variable, const Shift& shift) const {
  const size_t k = variable / columns_.terms();
  const double* factors = factors_.column(k).data();
  const double* scores = shift.scores.column(k).data();
  const double* means = shift.means.empty() ? nullptr : shift.means.data();
  double sum = 0;
  columns_.ForEach(variable % columns_.terms(), [&](size_t row, double value) {
    sum += value * factors[row] * (means == nullptr ? scores[row] : scores[row] - means[row]);
  });
  return sum;
}

double ColumnQuadratic::Slope(size_t variable) const {
  return gradient_[variable] + Response(variable, shift_);
}

void ColumnQuadratic::Move(size_t variable, double step) { Add(variable, step, shift_); }

void ColumnQuadratic::Multiply(std::span<const size_t> variables, std::span<const double> v,
                               std::span<double> out) const {
  Shift shift = NoShift();
  for (size_t i = 0; i < variables.size(); ++i) Add(variables[i], v[i], shift);
  ParallelBlocks(variables.size(), kVariablesPerTask, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i) out[i] = Response(variables[i], shift);
  });
}

}  // namespace fitd
