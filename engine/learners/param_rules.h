// What the learners' parameters have in common: their ranges, "auto", and having no effect.
#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "engine/base/params.h"
#include "engine/base/warning.h"

namespace fitd {

inline constexpr ParamRange kPositive{.low = 0, .excludes_low = true};
inline constexpr ParamRange kFractionAboveZero{.low = 0, .high = 1, .excludes_low = true};
inline constexpr ParamRange kFractionBelowOne{.low = 0, .high = 1, .excludes_high = true};
inline constexpr ParamRange kProperFraction{
    .low = 0, .high = 1, .excludes_low = true, .excludes_high = true};

// Reads parameters, and notes in `chosen` what each "auto" became. It refers to its arguments.
class Chooser {
 public:
  Chooser(const Params& params, ParamMap& chosen) : params_(params), chosen_(chosen) {}

  bool IsAuto(std::string_view name) const { return params_.Choice(name) == "auto"; }

  template <typename T>
  T Value(std::string_view name, T automatic) {
    if (!IsAuto(name)) return std::get<T>(params_.values().find(name)->second);
    chosen_[std::string(name)] = automatic;
    return automatic;
  }

  // Rounds `automatic`.
  size_t Integer(std::string_view name, double automatic);

 private:
  const Params& params_;
  ParamMap& chosen_;
};

// Parameters that have no effect under some condition.
struct InactiveParams {
  bool holds;
  std::vector<std::string_view> names;
  std::string condition;  // As in "with solver=adam".
  std::string remedy;     // How to give them an effect, as in "use solver=sgd". It may be empty.
};

// Refuses the first that is inactive and differs from its default. This is for conditions on the
// other parameters or on the task.
absl::Status RefuseInactive(const Params& params, std::initializer_list<InactiveParams> rules);

// Warns of each instead. This is for conditions on the features, which a search or a fold may
// change.
void WarnOfInactive(const Params& params, const InactiveParams& rule,
                    std::vector<Warning>& warnings);

}  // namespace fitd
