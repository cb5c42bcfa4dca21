// On a processor that lacks the instructions that fitd was built for, says so before any of them
// runs.
#if defined(__x86_64__) && defined(__AVX2__)

#include <cstdio>
#include <cstdlib>

#include "engine/base/processor.h"

namespace {

__attribute__((constructor(101), target("arch=x86-64"))) void CheckProcessor() {
  if (fitd::SuitsProcessor()) return;
  std::fprintf(stderr, "fitd: %s\n", fitd::kOldProcessor);
  std::_Exit(1);
}

}  // namespace

#endif
