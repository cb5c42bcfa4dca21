#pragma once

#include <string>

#include "fitd/v1/spec.pb.h"

namespace fitd::fitctl {

// Reads the JSON file that --spec names, or ends the program with a message.
v1::Spec ReadSpec(const std::string& path);

}  // namespace fitd::fitctl
