// What a version is and what it learned, as tables and sentences.
#pragma once

#include <string>
#include <vector>

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/model_version.pb.h"

namespace fitd::fitctl {

// "gradient_boosting, classification of species".
std::string Purpose(const v1::Spec& spec);
// The rows that a version's scores are from, as in "200 rows that it never saw".
std::string HoldoutText(const v1::ModelVersion& version);

TextTable InputsTable(const v1::ModelVersion& version);
// "for the score of "yes"", or "in the columns' own units".
std::string CoefficientsText(const v1::ModelVersion& version);
TextTable CoefficientsTable(const v1::ModelVersion& version);
TextTable LearnedTable(const v1::LearnedTable& learned);

// "dataset:sales:2" or a file's name; empty if neither is known.
std::string DataText(const v1::Provenance& provenance);
// "commit=4f2a91c, team=growth".
std::string TagsText(const v1::ModelVersion& version);
std::string OneLineNote(const v1::ModelVersion& version);

// Where it came from, and how the fit went.
TextTable FactsTable(const v1::ModelVersion& version);
TextTable ParamsTable(const google::protobuf::Map<std::string, google::protobuf::Value>& params);

}  // namespace fitd::fitctl
