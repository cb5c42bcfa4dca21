#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace fitd {

using RowIndex = uint32_t;

// A view of some rows of a table: a run of them, or a list that the caller keeps alive.
class Rows {
 public:
  static Rows Range(size_t begin, size_t end) { return {nullptr, begin, end - begin}; }
  static Rows All(size_t count) { return Range(0, count); }
  static Rows List(std::span<const RowIndex> rows) { return {rows.data(), 0, rows.size()}; }
  // A strictly ascending list, which is read as a run if it has no holes.
  static Rows Ascending(std::span<const RowIndex> rows) {
    const bool run = !rows.empty() && rows.back() - rows.front() + size_t{1} == rows.size();
    return run ? Range(rows.front(), rows.back() + size_t{1}) : List(rows);
  }

  size_t size() const { return size_; }
  bool is_range() const { return list_ == nullptr; }
  size_t operator[](size_t i) const { return is_range() ? begin_ + i : list_[i]; }

  // The rows at positions [begin, end) of this view.
  Rows Slice(size_t begin, size_t end) const {
    return is_range() ? Range(begin_ + begin, begin_ + end) : List({list_ + begin, end - begin});
  }

  // Calls visit(position, row) for each row, in a loop that the compiler can vectorize.
  template <typename Visit>
  void ForEach(Visit visit) const {
    if (is_range()) {
      for (size_t i = 0; i < size_; ++i) visit(i, begin_ + i);
    } else {
      for (size_t i = 0; i < size_; ++i) visit(i, size_t{list_[i]});
    }
  }

 private:
  Rows(const RowIndex* list, size_t begin, size_t size) : list_(list), begin_(begin), size_(size) {}

  const RowIndex* list_;
  size_t begin_;
  size_t size_;
};

}  // namespace fitd
