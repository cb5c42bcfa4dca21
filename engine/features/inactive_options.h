// Options that a column's other options, or its learner, leave without effect.
#pragma once

#include <string_view>
#include <vector>

#include "engine/features/column_options.h"

namespace fitd {

struct InactiveOption {
  std::string_view name;
  std::string_view cause;  // The option that makes it inactive; empty if the learner does.
  std::string_view why;    // Follows "has no effect".
};

// Whether or not they were given. `as_sequences` is FeatureNeeds::sequences.
std::vector<InactiveOption> InactiveOptionsOf(const ResolvedColumn& column, bool as_sequences);

}  // namespace fitd
