// The pages that the build bundles from this folder. Each is one self-contained HTML file.
#pragma once

#include <string_view>

namespace fitd::pages {

std::string_view Console();
// The Content-Security-Policy that allows Console()'s own script and style, and nothing else.
std::string_view ConsolePolicy();

// It holds kResultMark once, where the JSON of what to show belongs.
std::string_view Report();
inline constexpr std::string_view kResultMark = "<!--result-->";

}  // namespace fitd::pages
