#pragma once

#include "engine/base/ranks.h"

namespace fitd {

// The life of one rank: it does the tasks that rank 0 reads from standard input, until that ends.
// On any failure it says why and exits, upon which the launcher ends the others.
void ServeAsRank(Collectives& collectives);

}  // namespace fitd
