#pragma once

#include <atomic>

#include "engine/store/reasons.h"

namespace fitd {

// The memory that calls in progress share for what they must hold whole. Thread-safe.
class MemoryBudget {
 public:
  // One call's part, which it gives back when it ends.
  class Share {
   public:
    explicit Share(MemoryBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    Share& operator=(const Share&) = delete;
    ~Share() {
      if (bytes_ > 0) budget_.used_bytes_ -= bytes_;
    }

    absl::Status Grow(size_t bytes) {
      if (bytes_ + bytes > budget_.bytes_) {
        return Error(reason::kLimitExceeded,
                     "this takes more than the {} MB of memory that calls may use; use a sample of "
                     "the rows, or raise fitd's --request-memory-mb",
                     budget_.bytes_ >> 20);
      }
      bytes_ += bytes;
      if ((budget_.used_bytes_ += bytes) <= budget_.bytes_) return absl::OkStatus();
      // At once, so that of several calls that grow together, one can finish.
      budget_.used_bytes_ -= std::exchange(bytes_, 0);
      return Error(reason::kOverloaded,
                   "other evaluations and imports are using the memory that this one needs; try "
                   "again later");
    }

   private:
    MemoryBudget& budget_;
    size_t bytes_ = 0;
  };

  explicit MemoryBudget(size_t bytes) : bytes_(bytes) {}

  size_t bytes() const { return bytes_; }

 private:
  const size_t bytes_;
  std::atomic<size_t> used_bytes_ = 0;
};

}  // namespace fitd
