// Results as the HTML files that --report saves. server/console/src/report draws them.
//
// A report is passed around, so its JSON leaves out the training data that the page does not show.
#pragma once

#include <string>

#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

std::string ReportPage(v1::ModelVersion version);
// `data` names the rows, as the command line did.
std::string ReportPage(v1::Evaluation evaluation, const std::string& data);
std::string ReportPage(v1::CrossValidation result);

}  // namespace fitd::fitctl
