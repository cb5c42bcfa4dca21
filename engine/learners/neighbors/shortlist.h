#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "engine/base/rows.h"

namespace fitd {

// Ordered by key, and then by row.
struct RankedRow {
  double key;
  RowIndex row;

  bool operator<(const RankedRow& other) const {
    return key < other.key || (key == other.key && row < other.row);
  }
};

// Keeps the first few, by their order, of the rows that it is offered.
class Shortlist {
 public:
  explicit Shortlist(size_t capacity) : capacity_(capacity) { heap_.reserve(capacity); }

  // What a row must come before to be kept. Its key is infinite until the list is full.
  const RankedRow& bar() const { return bar_; }

  // Returns whether the row was kept.
  bool Offer(RankedRow row) {
    if (!(row < bar_)) return false;
    if (heap_.size() == capacity_) {
      std::pop_heap(heap_.begin(), heap_.end());
      heap_.pop_back();
    }
    heap_.push_back(row);
    std::push_heap(heap_.begin(), heap_.end());
    if (heap_.size() == capacity_) bar_ = heap_.front();
    return true;
  }

  std::vector<RankedRow> Sorted() && {
    std::sort_heap(heap_.begin(), heap_.end());
    return std::move(heap_);
  }

 private:
  size_t capacity_;
  std::vector<RankedRow> heap_;
  RankedRow bar_ = {std::numeric_limits<double>::infinity(), 0};
};

}  // namespace fitd
