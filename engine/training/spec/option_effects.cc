#include "engine/training/spec/option_effects.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

// Such a value is met even where its option is inactive.
bool AsksForNothing(const ParamValue& value) {
  return value == ParamValue("auto") || value == ParamValue("none") || value == ParamValue(false);
}

}  // namespace

OptionEffects::OptionEffects(const ResolvedSpec& resolved, const ParamMap& wildcard)
    : wildcard_(wildcard), as_sequences_(resolved.reads_sequences()) {
  for (const v1::Dimension& dimension : resolved.spec.search().space())
    varied_.insert(FoldSpelling(dimension.key()));
  varied_.insert(FoldSpelling(resolved.spec.diagnosis().validation_curve().key()));
  for (const auto& [name, value] : wildcard) {
    if (!AsksForNothing(value)) unused_[name] = "on any of the features";
  }
}

bool OptionEffects::IsCauseVaried(const std::string& column, const InactiveOption& option) const {
  if (option.cause.empty()) return varied_.contains("learner");
  return varied_.contains(fmt::format("*:{}", option.cause)) ||
         varied_.contains(FoldSpelling(fmt::format("{}:{}", column, option.cause)));
}

absl::Status OptionEffects::Settle(ResolvedColumn& column, const ParamMap& own) {
  if (own.empty() && wildcard_.empty()) return absl::OkStatus();
  const std::vector<InactiveOption> inactive = InactiveOptionsOf(column, as_sequences_);
  for (const auto& [name, value] : wildcard_) {
    const auto taken = column.options.values().find(name);
    if (!unused_.contains(name) || own.contains(name) || taken == column.options.values().end() ||
        Spell(taken->second) != Spell(value)) {
      continue;
    }
    const auto option = std::ranges::find(inactive, name, &InactiveOption::name);
    if (option == inactive.end() || IsCauseVaried(column.field.name, *option)) {
      unused_.erase(name);
    } else {
      unused_[name] = option->why;
    }
  }
  for (const InactiveOption& option : inactive) {
    if (const auto given = own.find(option.name); given != own.end() &&
                                                  !AsksForNothing(given->second) &&
                                                  !IsCauseVaried(column.field.name, option)) {
      return Error(reason::kInvalidParameter,
                   "the option {} of the column {} has no effect {}; leave it out",
                   Quote(option.name), Quote(column.field.name), option.why);
    }
    if (column.options.IsSet(option.name)) {
      column.options =
          column.options.With(std::string(option.name), column.options.Default(option.name));
    }
  }
  return absl::OkStatus();
}

absl::Status OptionEffects::CheckWildcard() const {
  if (unused_.empty()) return absl::OkStatus();
  const auto& [name, why] = *unused_.begin();
  return Error(reason::kInvalidParameter,
               "the option {}={} for \"*\" has no effect {}; leave it out", name,
               Spell(wildcard_.at(name)), why);
}

}  // namespace fitd
