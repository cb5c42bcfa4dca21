// What a text column's options mean, with "auto" decided.
#pragma once

#include "engine/features/text/vocabulary.h"

namespace fitd {

absl::StatusOr<TextRule> ChooseTextRule(const EncoderInput& input);
TermLimits ChooseTermLimits(const EncoderInput& input);

}  // namespace fitd
