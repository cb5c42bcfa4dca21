#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

namespace fitd {

// Doubles, column after column. It carries matrices between files, which keeps Eigen out of
// headers.
class Matrix {
 public:
  Matrix() = default;
  // All zeros.
  Matrix(size_t rows, size_t columns) : rows_(rows), columns_(columns), values_(rows * columns) {}
  Matrix(size_t rows, size_t columns, std::vector<double> values)
      : rows_(rows), columns_(columns), values_(std::move(values)) {}

  size_t rows() const { return rows_; }
  size_t columns() const { return columns_; }
  double* data() { return values_.data(); }
  const double* data() const { return values_.data(); }
  double& operator()(size_t i, size_t j) { return values_[j * rows_ + i]; }
  double operator()(size_t i, size_t j) const { return values_[j * rows_ + i]; }
  std::span<double> column(size_t j) { return {data() + j * rows_, rows_}; }
  std::span<const double> column(size_t j) const { return {data() + j * rows_, rows_}; }

 private:
  size_t rows_ = 0;
  size_t columns_ = 0;
  std::vector<double> values_;
};

}  // namespace fitd
