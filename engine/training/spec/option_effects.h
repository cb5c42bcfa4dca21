#pragma once

#include <map>

#include "engine/features/inactive_options.h"
#include "engine/training/spec/resolved_spec.h"

namespace fitd {

// Sees to it that every column option that was given does something.
class OptionEffects {
 public:
  // It views both. The learner and the steps are resolved; `wildcard` has the options for "*".
  OptionEffects(const ResolvedSpec& resolved, const ParamMap& wildcard);

  // Refuses an inactive option among the column's `own`, unless a search varies what makes it
  // inactive. Resets the other inactive ones, so that no encoder meets them.
  absl::Status Settle(ResolvedColumn& column, const ParamMap& own);

  // After all the features: refuses an option for "*" that did nothing to any of them.
  absl::Status CheckWildcard() const;

 private:
  bool IsCauseVaried(const std::string& column, const InactiveOption& option) const;

  const ParamMap& wildcard_;
  bool as_sequences_;
  std::set<std::string> varied_;                    // Keys, by FoldSpelling().
  std::map<std::string, std::string_view> unused_;  // Options for "*", and why.
};

}  // namespace fitd
