// The steps that replace the features by a learner's components.
#pragma once

#include "engine/pipeline/steps.h"

namespace fitd {

StepSpec PcaStep();
StepSpec LdaStep();

}  // namespace fitd
