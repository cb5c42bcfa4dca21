// The processes that share the rows of one fit. Each is a rank, and has a run of the rows.
#pragma once

#include <absl/functional/function_ref.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "engine/base/parallel.h"
#include "engine/base/rows.h"

namespace fitd {

// All ranks must make the same calls in the same order, each from one thread.
class Collectives {
 public:
  virtual ~Collectives() = default;

  virtual size_t rank() const = 0;
  virtual size_t size() const = 0;
  // Replaces each value by its sum over the ranks, modulo 2^64.
  virtual void AllReduce(std::span<uint64_t> values) = 0;
  // The bytes of all ranks, in their order.
  virtual std::string AllGather(std::string_view own) = 0;
};

// By default a process is alone, and has all rows.
//
// Results must not depend on the number of ranks. Integers may be added in any order. Other sums
// are taken for blocks of rows, then gathered, and then added in order.
struct Ranks {
  // Every rank's first row is a multiple of this. A rank may have no rows.
  static constexpr size_t kBlockRows = 8192;

  bool is_alone() const { return collectives == nullptr; }

  void AddUp(std::span<uint64_t> values) const {
    if (!is_alone()) collectives->AllReduce(values);
  }

  template <typename T>
  std::vector<T> Gather(std::vector<T> own) const {
    static_assert(std::is_trivially_copyable_v<T>);
    if (is_alone()) return own;
    const std::string bytes =
        collectives->AllGather({reinterpret_cast<const char*>(own.data()), own.size() * sizeof(T)});
    own.resize(bytes.size() / sizeof(T));
    std::ranges::copy(bytes, reinterpret_cast<char*>(own.data()));
    return own;
  }

  // Has one rank after the other call step(state), as if one process went through all rows. It is
  // no faster than that, so it is for what a fit does once.
  template <typename T, typename Step>
  std::vector<T> InTurn(std::vector<T> state, Step step) const {
    for (size_t turn = 0; turn < (is_alone() ? 1 : collectives->size()); ++turn) {
      is_alone() || collectives->rank() == turn ? step(state) : state.clear();
      state = Gather(std::move(state));
    }
    return state;
  }

  // Those of `rows`, which count among all, that are among this rank's `count`, as it numbers them.
  std::vector<RowIndex> OwnRows(std::span<const RowIndex> rows, size_t count) const {
    std::vector<RowIndex> own;
    for (const size_t row : rows) {
      if (row >= first_row && row < first_row + count) own.push_back(row - first_row);
    }
    return own;
  }

  // ParallelFor() for a body that calls on the other ranks, which it can do only in order.
  void ForEach(size_t count, absl::FunctionRef<void(size_t)> body) const {
    if (is_alone()) return ParallelFor(count, body);
    for (size_t i = 0; i < count; ++i) body(i);
  }

  Collectives* collectives = nullptr;
  size_t first_row = 0;   // Of this rank, among all.
  size_t other_rows = 0;  // The number that all other ranks have.
};

}  // namespace fitd
