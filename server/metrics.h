#pragma once

#include <string>

namespace fitd {

struct Backend;

// The server's state in Prometheus's text format. docs/operations/monitoring.md lists the metrics.
// With a `prefix`, it has only the series of the models whose names start with that.
std::string MetricsPage(const Backend& backend, const std::string& prefix);

}  // namespace fitd
