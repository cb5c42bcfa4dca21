#include "server/address.h"

#include <charconv>

#include "engine/base/wording.h"

namespace fitd {

absl::StatusOr<Address> Address::Parse(const std::string& text) {
  const size_t colon = text.rfind(':');
  if (colon != std::string::npos && colon > 0) {
    Address address{text.substr(0, colon)};
    if (address.host.starts_with('[') && address.host.ends_with(']')) {
      address.host = address.host.substr(1, address.host.size() - 2);
    }
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data() + colon + 1, end, address.port);
    if (error == std::errc() && stop == end) return address;
  }
  return Error(reason::kInvalidRequest,
               "{} is not an address; write HOST:PORT, as in 127.0.0.1:50051", Quote(text));
}

std::string Address::ToString() const {
  return host.find(':') == std::string::npos ? fmt::format("{}:{}", host, port)
                                             : fmt::format("[{}]:{}", host, port);
}

}  // namespace fitd
