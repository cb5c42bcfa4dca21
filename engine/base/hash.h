// Hashes that are the same on every machine and in every release, so they may be stored.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace fitd {

// SplitMix64's finalizer: a bijection in which each bit of `x` flips about half of the result's.
constexpr uint64_t MixBits(uint64_t x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EB;
  return x ^ (x >> 31);
}

inline uint64_t HashText(std::string_view text) {
  uint64_t hash = MixBits(text.size());
  for (size_t at = 0; at < text.size(); at += sizeof(uint64_t)) {
    uint64_t word = 0;
    std::memcpy(&word, &text[at], std::min(sizeof(word), text.size() - at));
    hash = MixBits(hash ^ word);
  }
  return hash;
}

}  // namespace fitd
