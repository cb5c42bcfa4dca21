// Sums narrow gradients by bin. At 8 bytes a bin, the sums of a whole row fit the first-level cache
// or nearly so, and rows can be read where they lie, without being gathered first.
#pragma once

#include "engine/learners/trees/binning/bins.h"
#include "engine/learners/trees/growing/gradient_sum.h"
#include "engine/learners/trees/growing/row_cursor.h"

namespace fitd {

// Adds the cursor's rows to the bins of the features from `first` on. `starts` says where each
// one's bins begin in `sums`, and where the last one's end.
void AddNarrowRows(const BinnedFeatures& data, const NarrowSum* gradients,
                   const GradientScale& scale, RowCursor cursor, size_t first,
                   std::span<const size_t> starts, GradientSum* sums);

}  // namespace fitd
