#pragma once

#include <cstdint>
#include <string>

#include "engine/base/status.h"

namespace fitd {

// Where to listen: "127.0.0.1:50051", "localhost:50051" or "[::1]:50051". Port 0 takes a free one.
struct Address {
  static absl::StatusOr<Address> Parse(const std::string& text);
  std::string ToString() const;

  std::string host;  // Without brackets.
  uint16_t port = 0;
};

}  // namespace fitd
