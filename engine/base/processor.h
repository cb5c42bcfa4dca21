#pragma once

namespace fitd {

inline constexpr char kOldProcessor[] =
    "this build needs a processor with AVX2; rebuild with -DFITD_PORTABLE=ON";

// Whether the processor has the instructions that fitd was built for. It uses none of them itself.
#if defined(__x86_64__) && defined(__AVX2__)
__attribute__((target("arch=x86-64"))) inline bool SuitsProcessor() {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
         __builtin_cpu_supports("bmi2");
}
#else
inline bool SuitsProcessor() { return true; }
#endif

}  // namespace fitd
