#include "engine/learners/linear/design_tiles.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/spill.h"
#include "engine/math/eigen_views.h"

namespace fitd {
namespace {

// Tiles filled together: enough that each column is read in runs that the processor can prefetch.
constexpr size_t kTilesPerFill = 8;

}  // namespace

template <typename T>
DesignTiles<T>::DesignTiles(const Design& design)
    : rows_(design.rows()),
      terms_(design.terms()),
      height_(std::min(kMaxHeight, BlockCount(rows_, kTileHeightStep) * kTileHeightStep)),
      sparse_(BlockCount(rows_, height_)),
      first_word_(design.dense_terms()),
      words_(design.sparse()) {
  for (size_t term = 0; term < first_word_; ++term) {
    if (!design.frame(term).sparse) dense_terms_.push_back(term);
  }
  dense_ = SpillBuffer<T>(tiles() * height_ * dense_terms_.size());
  std::vector<T> largest(BlockCount(tiles(), kTilesPerFill));
  ParallelBlocks(tiles(), kTilesPerFill, [&](size_t begin, size_t end) {
    largest[begin / kTilesPerFill] = Fill(design, begin, end);
  });
  largest_ = *std::max_element(largest.begin(), largest.end());
}

template <typename T>
T DesignTiles<T>::Fill(const Design& design, size_t begin, size_t end) {
  const Rows rows = Rows::Range(begin * height_, std::min(rows_, end * height_));
  alignas(64) std::array<double, kTilesPerFill * kMaxHeight> values;
  T largest = 0;
  size_t dense_column = 0;
  for (size_t term = 0; term < first_word_; ++term) {
    const Frame frame = design.frame(term);
    design.ReadUnframed(term, rows, values.data());
    if (frame.sparse) {
      for (size_t i = 0; i < rows.size(); ++i) {
        if (values[i] == frame.shift) continue;
        const auto value = static_cast<T>(frame.Apply(values[i]));
        largest = std::max(largest, std::abs(value));
        sparse_[begin + i / height_].push_back(
            {static_cast<uint32_t>(term), static_cast<uint32_t>(i % height_), value});
      }
      continue;
    }
    std::fill(values.data() + rows.size(), values.data() + (end - begin) * height_, frame.shift);
    for (size_t tile = begin; tile < end; ++tile) {
      const double* in = &values[(tile - begin) * height_];
      T* out = &dense_[(tile * dense_terms_.size() + dense_column) * height_];
      for (size_t i = 0; i < height_; ++i) out[i] = static_cast<T>(frame.Apply(in[i]));
      largest = std::max(largest, View(out, height_).cwiseAbs().maxCoeff());
    }
    ++dense_column;
  }
  return largest;
}

template <typename T>
size_t DesignTiles<T>::stored_values() const {
  size_t count = dense_.size();
  for (const std::vector<Entry>& entries : sparse_) count += entries.size();
  return count + (words_.starts == nullptr ? 0 : words_.starts[rows_] - words_.starts[0]);
}

template <typename T>
template <typename Visit>
void DesignTiles<T>::ForEachSparse(size_t tile, Visit visit) const {
  for (const Entry& entry : sparse_[tile]) visit(entry.term, entry.row, entry.value);
  if (first_word_ == terms_) return;
  for (size_t row = 0; row < std::min(height_, rows_ - tile * height_); ++row) {
    for (const auto [index, value] : words_[tile * height_ + row])
      visit(first_word_ + index, row, T{value});
  }
}

template <typename T>
Tile<T> DesignTiles<T>::dense(size_t tile) const {
  return {&dense_[tile * height_ * dense_terms_.size()], height_, dense_terms_.size()};
}

template <typename T>
void DesignTiles<T>::Multiply(size_t tile, const T* coefficients, T* out, T* scratch) const {
  for (size_t j = 0; j < dense_terms_.size(); ++j) scratch[j] = coefficients[dense_terms_[j]];
  fitd::Multiply(dense(tile), scratch, out);
  ForEachSparse(tile,
                [&](size_t term, size_t row, T value) { out[row] += value * coefficients[term]; });
}

template <typename T>
void DesignTiles<T>::AddTransposed(size_t tile, const T* weights, double* sums, size_t next,
                                   T* scratch) const {
  MultiplyTransposed(dense(tile), weights, scratch, dense(next).values);
  for (size_t j = 0; j < dense_terms_.size(); ++j) sums[dense_terms_[j]] += scratch[j];
  ForEachSparse(tile,
                [&](size_t term, size_t row, T value) { sums[term] += value * weights[row]; });
}

template <typename T>
void DesignTiles<T>::AddSquaresTransposed(size_t tile, const T* weights, double* sums) const {
  const T* column = dense(tile).values;
  for (const size_t term : dense_terms_) {
    sums[term] += View(column, height_).cwiseAbs2().dot(View(weights, height_));
    column += height_;
  }
  ForEachSparse(
      tile, [&](size_t term, size_t row, T value) { sums[term] += value * value * weights[row]; });
}

template <typename T>
void DesignTiles<T>::CopyScaled(size_t tile, const T* factors, T* out) const {
  if (dense_terms_.size() < terms_) std::fill_n(out, terms_ * height_, T{0});
  const T* column = dense(tile).values;
  for (const size_t term : dense_terms_) {
    for (size_t i = 0; i < height_; ++i) out[term * height_ + i] = column[i] * factors[i];
    column += height_;
  }
  ForEachSparse(tile, [&](size_t term, size_t row, T value) {
    out[term * height_ + row] = value * factors[row];
  });
}

template class DesignTiles<float>;
template class DesignTiles<double>;

}  // namespace fitd
