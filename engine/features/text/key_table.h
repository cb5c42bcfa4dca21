// A hash table from 64-bit keys to numbers, for millions of keys. What it has over Abseil's is one
// cache miss for a lookup, not two, and huge pages.
#pragma once

#include <absl/hash/hash.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "engine/base/buffer.h"

namespace fitd {

inline uint64_t PairKey(int32_t first, int32_t second) {
  return static_cast<uint64_t>(first) << 32 | static_cast<uint32_t>(second);
}

class KeyTable {
 public:
  static constexpr int32_t kAbsent = -1;

  KeyTable() { Resize(kFewestSlots); }

  int32_t Find(uint64_t key) const { return slots_[Probe(key)].number; }

  // The key's number. If it has none, it gets make(), which is not negative.
  template <typename Make>
  int32_t FindOrAdd(uint64_t key, Make make) {
    Slot& slot = slots_[Probe(key)];
    if (slot.number != kAbsent) return slot.number;
    const int32_t number = make();
    slot = {key, number};
    Reserve(++size_);
    return number;
  }

  // Starts to fetch what a lookup of the key will read.
  void Prefetch(uint64_t key) const { __builtin_prefetch(&slots_[Home(key)]); }

  size_t size() const { return size_; }
  void Reserve(size_t keys) {
    if (const size_t slots = keys + keys / 2; slots > mask_) Resize(std::bit_ceil(slots + 1));
  }

 private:
  static constexpr size_t kFewestSlots = 16;

  struct [[gnu::packed]] Slot {
    uint64_t key;
    int32_t number;
  };

  size_t Home(uint64_t key) const { return absl::Hash<uint64_t>()(key) & mask_; }

  // Where the key is, or would go.
  size_t Probe(uint64_t key) const {
    size_t at = Home(key);
    while (slots_[at].key != key && slots_[at].number != kAbsent) at = (at + 1) & mask_;
    return at;
  }

  void Resize(size_t count) {
    const Buffer<Slot> old = std::exchange(slots_, Buffer<Slot>(count));
    mask_ = count - 1;
    std::ranges::fill(slots_.span(), Slot{0, kAbsent});
    for (const Slot slot : old.span()) {
      if (slot.number != kAbsent) slots_[Probe(slot.key)] = slot;
    }
  }

  Buffer<Slot> slots_;
  size_t mask_ = 0;
  size_t size_ = 0;
};

}  // namespace fitd
