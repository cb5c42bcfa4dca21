// The flags that say what to learn, for train and cross-validate.
#pragma once

#include "client/fitctl/command.h"
#include "fitd/v1/spec.pb.h"

namespace fitd::fitctl {

Parameters SpecFlags();

// The spec in --spec, if any, with the other flags laid over it.
v1::Spec SpecFrom(const Arguments& arguments);

}  // namespace fitd::fitctl
