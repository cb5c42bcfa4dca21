// Results as the HTML files that --report saves.
#pragma once

#include <string>

#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

std::string ReportPage(const v1::ModelVersion& version);
// `data` names the rows, as the command line did.
std::string ReportPage(const v1::Evaluation& evaluation, const std::string& data);
std::string ReportPage(const v1::CrossValidation& result);

}  // namespace fitd::fitctl
