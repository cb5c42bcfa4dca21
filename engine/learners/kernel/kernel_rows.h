// Keeps the residuals of a dual problem current, by batches of rows of the kernel matrix.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "engine/learners/kernel/svm_dual.h"
#include "engine/learners/neighbors/point_index.h"
#include "engine/math/kernel_function.h"

namespace fitd {

// Kernel values are of type T. Results depend neither on the cache's size nor on the thread count.
template <typename T>
class KernelRows {
 public:
  // `points` must outlive this.
  KernelRows(const Points& points, const Kernel& kernel, size_t cache_bytes);

  // Takes changes[i] times the kernel row of rows[i] off the residuals, on all threads. The
  // variables have their new values already.
  void Subtract(std::span<const RowIndex> rows, std::span<const T> changes,
                std::span<DualVariable> variables);

 private:
  struct Source {
    T* slot = nullptr;  // Null if the row is not to be cached.
    bool filled = false;
  };
  static constexpr RowIndex kNone = ~RowIndex{0};

  std::vector<Source> AssignSlots(std::span<const RowIndex> rows,
                                  std::span<const DualVariable> variables);

  const Points& points_;
  Kernel kernel_;
  PointIndex<T> index_;
  // The cache: slots of a row each, of which the least recently used goes first.
  std::vector<RowIndex> slot_of_row_;
  std::vector<RowIndex> row_of_slot_;
  std::vector<int64_t> last_use_;
  int64_t now_ = 0;
  Buffer<T> slots_;
};

}  // namespace fitd
