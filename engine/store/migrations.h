#pragma once

#include <span>

namespace fitd {

// The scripts that build the catalog's schema, in order.
std::span<const char* const> Migrations();

}  // namespace fitd
