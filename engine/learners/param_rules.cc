#include "engine/learners/param_rules.h"

#include <cmath>

namespace fitd {
namespace {

std::string DescribeInactive(const Params& params, const InactiveParams& rule,
                             std::string_view name) {
  return fmt::format("{0}={1} has no effect {2}; {3}{4}leave {0} at its default, {5}", name,
                     Spell(params.values().find(name)->second), rule.condition, rule.remedy,
                     rule.remedy.empty() ? "" : ", or ", Spell(params.Default(name)));
}

}  // namespace

size_t Chooser::Integer(std::string_view name, double automatic) {
  return static_cast<size_t>(Value(name, std::round(automatic)));
}

absl::Status RefuseInactive(const Params& params, std::initializer_list<InactiveParams> rules) {
  for (const InactiveParams& rule : rules) {
    for (const std::string_view name : rule.names) {
      if (rule.holds && params.IsSet(name))
        return MakeError(reason::kInvalidParameter, DescribeInactive(params, rule, name));
    }
  }
  return absl::OkStatus();
}

void WarnOfInactive(const Params& params, const InactiveParams& rule,
                    std::vector<Warning>& warnings) {
  for (const std::string_view name : rule.names) {
    if (rule.holds && params.IsSet(name))
      warnings.push_back({"PARAMETER_UNUSED", DescribeInactive(params, rule, name)});
  }
}

}  // namespace fitd
