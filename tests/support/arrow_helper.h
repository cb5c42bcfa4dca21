#pragma once

#include <iostream>

#include "proto/arrow_pipe.h"

namespace fitd {

// Whether the build lacks fitd-arrow. If so, it says so in the form that scripts/test lists.
inline bool LacksArrow() {
  const bool lacks = arrow_pipe::Helper("read").start_error() == ENOENT;
  if (lacks) std::cout << "Skipped for want of Apache Arrow\n";
  return lacks;
}

}  // namespace fitd
