#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace fitd {

// Calls `check` once with each instruction set that the kernels and this processor share.
template <typename Check>
void OnEverySimdTarget(Check check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    SCOPED_TRACE(hwy::TargetName(target));
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace fitd
