// Adds sums, differences, products and ratios of two numbers, which trees can only approximate by
// many splits.
#pragma once

#include "engine/runtime/steps.h"

namespace fitd {

StepSpec ArithmeticStepSpec();

}  // namespace fitd
