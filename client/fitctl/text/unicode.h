// Users' text, made safe to show and measured.
#pragma once

#include <string>
#include <string_view>

namespace fitd::fitctl {

bool IsUtf8(std::string_view text);
// `text` with its control characters and invalid bytes spelled out, so that a terminal
// shows them instead of obeying them.
std::string Printable(std::string_view text);

// The columns of a terminal that printable text takes.
size_t Width(std::string_view printable);
// `text`, printable, and cut short with "..." if it is wider than `width`.
std::string Shortened(std::string_view text, size_t width);

}  // namespace fitd::fitctl
