#pragma once

#include <arrow/status.h>

#include "proto/arrow_pipe.h"

namespace fitd::arrow_pipe {

// Sends the schema and the batches of the caller's file, but not the message that ends them.
arrow::Status ReadFile(Channel& channel);

}  // namespace fitd::arrow_pipe
