#pragma once

#include <cstdio>
#include <cstdlib>

namespace fitd {

// Crashes unless `promise` holds, so that the fuzzer keeps the input.
inline void Require(bool holds, const char* promise) {
  if (holds) return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

}  // namespace fitd
