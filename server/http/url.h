// The parts of a request's target.
#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/base/status.h"

namespace fitd {

// A request's target: "/path?query", or as a proxy is sent it, "http://host/path?query".
struct RequestTarget {
  static RequestTarget Parse(std::string_view target);

  std::string_view host;  // Empty unless it names one.
  std::string_view path;
  std::string_view query;
};

// Clients encode the ":" and "@" of a reference.
std::string PercentDecode(std::string_view text);

// The names and values of a query's parameters, decoded and in order.
std::vector<std::pair<std::string, std::string>> ParametersOf(std::string_view query);

// For a route without parameters.
absl::Status CheckNoQuery(std::string_view query);

}  // namespace fitd
