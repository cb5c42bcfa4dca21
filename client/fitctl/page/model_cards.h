// The parts of a page that show how a version was fitted and what it learned.
#pragma once

#include "client/fitctl/page/html.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

// The training, learning and validation curves, and what the error is made of.
Html FitCards(const v1::ModelVersion& version);
// Importances, and how each column is read.
Html ColumnCards(const v1::ModelVersion& version);
// Coefficients, rules, parameters and provenance.
Html ModelCards(const v1::ModelVersion& version);

}  // namespace fitd::fitctl
