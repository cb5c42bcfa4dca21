// A prediction log and what it holds, laid out for a terminal.
#pragma once

#include <string>
#include <vector>

#include "fitd/v1/log_service.pb.h"

namespace fitd::fitctl {

void PrintLog(const v1::PredictionLog& log);
void PrintOutcomes(const std::string& model, const v1::RecordOutcomesResponse& recorded);
void PrintRecords(const std::string& model, const std::vector<v1::LogRecord>& records);

}  // namespace fitd::fitctl
