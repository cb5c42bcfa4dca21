#pragma once

#include "server/options.h"

namespace fitd {

// Fills in the limits that are left to the machine's size, and lowers those that it cannot meet.
// It also raises this process's limit on descriptors as far as it may.
void FitToMachine(ServerOptions& options);

}  // namespace fitd
