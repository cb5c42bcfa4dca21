#include "server/http/url.h"

#include <algorithm>
#include <charconv>

#include "engine/base/wording.h"

namespace fitd {

RequestTarget RequestTarget::Parse(std::string_view target) {
  RequestTarget parts;
  if (const size_t scheme = target.find("://"); scheme < target.find_first_of("/?")) {
    target.remove_prefix(scheme + std::size("://") - 1);
    parts.host = target.substr(0, target.find_first_of("/?"));
    target.remove_prefix(parts.host.size());
  }
  parts.path = target.substr(0, target.find('?'));
  parts.query = target.substr(std::min(parts.path.size() + 1, target.size()));
  return parts;
}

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

std::vector<std::pair<std::string, std::string>> ParametersOf(std::string_view query) {
  std::vector<std::pair<std::string, std::string>> parameters;
  while (!query.empty()) {
    std::string part(query.substr(0, query.find('&')));
    query.remove_prefix(std::min(part.size() + 1, query.size()));
    if (part.empty()) continue;
    std::ranges::replace(part, '+', ' ');
    const size_t equals = std::min(part.find('='), part.size());
    parameters.emplace_back(PercentDecode(part.substr(0, equals)),
                            PercentDecode(part.substr(std::min(equals + 1, part.size()))));
  }
  return parameters;
}

absl::Status CheckNoQuery(std::string_view query) {
  if (query.empty()) return absl::OkStatus();
  return Error(reason::kInvalidRequest, "this route takes no query, not {}", Quote(query));
}

}  // namespace fitd
