#pragma once

#include "engine/base/parallel.h"

namespace fitd {

// Hands every parallel loop of two or more tasks to `runner` in place of the pool, for tools that
// study the loops. Call it before any loop starts.
using LoopRunner = void (*)(size_t count, absl::FunctionRef<void(size_t)> body);
void SetLoopRunner(LoopRunner runner);

}  // namespace fitd
