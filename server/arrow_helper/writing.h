#pragma once

#include <arrow/status.h>

#include "proto/arrow_pipe.h"

namespace fitd::arrow_pipe {

// Writes the caller's batches to standard output, as Parquet or as an Arrow IPC file. NaN and the
// empty string become null.
arrow::Status WriteFile(Channel& channel, bool as_parquet);

}  // namespace fitd::arrow_pipe
