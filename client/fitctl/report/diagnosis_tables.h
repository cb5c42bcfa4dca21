// A diagnosis as tables and sentences.
#pragma once

#include <string>

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/diagnosis.pb.h"

namespace fitd::fitctl {

// "good fit", "overfit" and so on.
std::string VerdictText(v1::Verdict verdict);
// `unseen` names the rows that the fits did not see.
TextTable CurveTable(const v1::ErrorCurve& curve, const std::string& unseen);
TextTable BiasVarianceTable(const v1::BiasVariance& parts);
TextTable PermutationTable(const v1::Diagnosis& diagnosis);

}  // namespace fitd::fitctl
