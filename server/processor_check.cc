// On a processor that lacks the instructions that fitd was built for, says so before any of them
// runs.
#if defined(__x86_64__) && defined(__AVX2__)

#include <cstdio>
#include <cstdlib>

namespace {

__attribute__((constructor(101), target("arch=x86-64"))) void CheckProcessor() {
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return;
  }
  std::fputs("fitd: this build needs a processor with AVX2; rebuild with -DFITD_PORTABLE=ON\n",
             stderr);
  std::_Exit(1);
}

}  // namespace

#endif
