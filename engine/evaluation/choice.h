#pragma once

#include "engine/pipeline/resolved_spec.h"
#include "fitd/v1/search.pb.h"

namespace fitd {

// What to fit, and how that was found.
struct Choice {
  struct Part {
    double weight;
    ParamMap settings;  // How it differs from the spec that was asked for.
    ResolvedSpec resolved;
  };
  std::vector<Part> parts;  // The heaviest first. The weights sum to 1.
  std::vector<v1::Trial> trials;
  std::optional<v1::SearchSummary> summary;
  std::vector<Warning> warnings;
  size_t max_rows = kMaxRows;  // The most that there is time to train on.
};

}  // namespace fitd
