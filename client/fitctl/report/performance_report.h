// Live scores, laid out for a terminal.
#pragma once

#include "client/fitctl/text/text_table.h"
#include "fitd/v1/performance.pb.h"

namespace fitd::fitctl {

// A row for each version, with its main metric.
TextTable LiveScoresTable(const v1::Performance& performance);
// That, the details of the versions in service, and each canary's or shadow's comparison.
void PrintPerformance(const v1::Performance& performance);

}  // namespace fitd::fitctl
