// What neural networks spend their time in, with the widest SIMD that the processor has. No result
// depends on the other rows of a matrix.
#pragma once

#include <cstddef>
#include <span>

namespace fitd {

// C = start + A B, where A has `rows` by `depth` values and B `depth` by `columns`. B and C are
// stored row after row, without gaps.
struct Product {
  const float* a;
  size_t a_row_step;  // With these two swapped, A is a stored matrix's transpose.
  size_t a_depth_step;
  const float* b;
  float* c;
  size_t rows;
  size_t depth;
  size_t columns;
  const float* start = nullptr;  // Null for 0. It may be `c`.
  size_t start_row_step = 0;     // With 0, every row starts from the same one.
  bool rectify = false;          // Whether negative results become 0.
};

void MultiplyMatrices(const Product& product);

// Replaces each x by 1 / (1 + exp(-x)), or by tanh x.
void ApplyLogistic(std::span<float> values);
void ApplyTanh(std::span<float> values);

// While it lives, this thread takes subnormal numbers as 0. A decaying moment passes through them,
// and arithmetic on them can be a hundred times slower.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  [[maybe_unused]] unsigned before_ = 0;
};

}  // namespace fitd
