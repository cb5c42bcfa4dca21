// Results, laid out for people.
#pragma once

#include <string>

#include "fitd/v1/dataset_service.pb.h"
#include "fitd/v1/evaluation.pb.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

// "churn:3".
std::string Reference(const v1::ModelVersion& version);
// In the local time zone.
std::string TimeText(const google::protobuf::Timestamp& time);
// "cross validate" for JOB_KIND_CROSS_VALIDATE, whose prefix is "JOB_KIND_".
std::string EnumText(const std::string& name, std::string_view prefix);
// As it would be written after --param KEY=.
std::string ValueText(const google::protobuf::Value& value);
std::string CommaList(const google::protobuf::RepeatedPtrField<std::string>& names);
// One telling score, such as "accuracy 0.9710", or "" if there is none.
std::string Headline(const v1::Evaluation& evaluation);

// A summary shortens long tables, and leaves out parameters and provenance.
enum class Detail { kSummary, kFull };

void PrintVersion(const v1::ModelVersion& version, Detail detail);
void PrintEvaluation(const v1::Evaluation& evaluation, Detail detail);
void PrintCrossValidation(const v1::CrossValidation& result);
void PrintDataset(const v1::Dataset& dataset, Detail detail);

}  // namespace fitd::fitctl
