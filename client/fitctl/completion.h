// Shell completion. The scripts in shells/ only pass the command line on; the completions come from
// the commands' own declarations, and from the server.
#pragma once

#include <string_view>

#include "client/fitctl/command.h"

namespace fitd::fitctl {

// The scripts run `fitctl --complete WORD...`, whose last word is the one that is being typed.
inline constexpr std::string_view kCompleteFlag = "--complete";

// Prints a candidate on each line. Where the word is a path, it exits with 3 and leaves it to the
// shell.
[[noreturn]] void PrintCompletions(const Command& program, const std::vector<std::string>& words);

}  // namespace fitd::fitctl
