// The errors that only storage on other machines has.
#pragma once

#include "engine/base/status.h"

namespace fitd::reason {

inline constexpr Reason kCatalogAway{kUnavailable, "CATALOG_UNAVAILABLE"};
inline constexpr Reason kBlobsAway{kUnavailable, "BLOBS_UNAVAILABLE"};
inline constexpr Reason kMisconfigured{kFailedPrecondition, "MISCONFIGURED"};

}  // namespace fitd::reason
