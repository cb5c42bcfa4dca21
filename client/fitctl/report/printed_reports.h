// Results, laid out for a terminal.
#pragma once

#include "client/fitctl/report/score_tables.h"
#include "fitd/v1/dataset_service.pb.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

void PrintVersion(const v1::ModelVersion& version, Detail detail);
void PrintEvaluation(const v1::Evaluation& evaluation);
void PrintCrossValidation(const v1::CrossValidation& result);
void PrintDataset(const v1::Dataset& dataset, Detail detail);
// Where its newest rows came from, as in "200 rows appended from monday.csv"; empty if unknown.
std::string SourceText(const v1::Dataset& dataset);

}  // namespace fitd::fitctl
