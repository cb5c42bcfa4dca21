// The errors that only a running service has.
#pragma once

#include "engine/base/status.h"

namespace fitd::reason {

inline constexpr Reason kCatalogAway{kUnavailable, "CATALOG_UNAVAILABLE"};
inline constexpr Reason kBlobsAway{kUnavailable, "BLOBS_UNAVAILABLE"};
inline constexpr Reason kMisconfigured{kFailedPrecondition, "MISCONFIGURED"};
// Unlike kLimitExceeded, the same request may succeed later.
inline constexpr Reason kOverloaded{kResourceExhausted, "OVERLOADED"};

}  // namespace fitd::reason
