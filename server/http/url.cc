#include "server/http/url.h"

#include <algorithm>
#include <charconv>

#include "engine/base/wording.h"

namespace fitd {

std::string PercentDecode(std::string_view text) {
  std::string plain;
  for (size_t at = 0; at < text.size(); ++at) {
    unsigned char byte = 0;
    const char* digits = text.begin() + at + 1;
    const bool encoded = text[at] == '%' && at + 2 < text.size() &&
                         std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2;
    plain += encoded ? static_cast<char>(byte) : text[at];
    if (encoded) at += 2;
  }
  return plain;
}

absl::StatusOr<std::optional<std::string>> OnlyParameter(std::string_view query,
                                                         std::string_view name) {
  if (query.empty()) return std::nullopt;
  if (name.empty() || !query.starts_with(std::string(name) + '=') ||
      query.find('&') != std::string_view::npos) {
    return Error(reason::kInvalidRequest, "this route takes {}, not {}",
                 name.empty() ? "no query" : fmt::format("only ?{}=...", name), Quote(query));
  }
  std::string value(query.substr(name.size() + 1));
  std::ranges::replace(value, '+', ' ');
  return PercentDecode(value);
}

}  // namespace fitd
