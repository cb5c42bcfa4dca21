// Eigen's views of plain arrays. Slow to compile: include this from source files only.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "engine/math/matrix.h"

namespace fitd {

inline Eigen::Map<Eigen::MatrixXd> View(Matrix& a) {
  return {a.data(), static_cast<Eigen::Index>(a.rows()), static_cast<Eigen::Index>(a.columns())};
}
inline Eigen::Map<const Eigen::MatrixXd> View(const Matrix& a) {
  return {a.data(), static_cast<Eigen::Index>(a.rows()), static_cast<Eigen::Index>(a.columns())};
}

template <typename T>
Eigen::Map<Eigen::VectorX<T>> View(T* values, size_t size) {
  return {values, static_cast<Eigen::Index>(size)};
}
template <typename T>
Eigen::Map<const Eigen::VectorX<T>> View(const T* values, size_t size) {
  return {values, static_cast<Eigen::Index>(size)};
}
template <typename T>
auto View(std::span<T> values) {
  return View(values.data(), values.size());
}
template <typename T>
auto View(std::vector<T>& values) {
  return View(values.data(), values.size());
}
template <typename T>
auto View(const std::vector<T>& values) {
  return View(values.data(), values.size());
}

}  // namespace fitd
