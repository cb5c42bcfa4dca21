#pragma once

#include "engine/table/table_source.h"
#include "engine/training/trained_model.h"

namespace fitd {

// Gives a model that another library trained what fitd's own learn from their rows: its inputs'
// profiles, a drift baseline and, if `source` has the target, prediction intervals.
absl::Status AddReferenceRows(const TableSource& source, TrainedModel& model);

}  // namespace fitd
