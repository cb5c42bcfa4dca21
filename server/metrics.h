#pragma once

#include <string>

namespace fitd {

struct Backend;

// The server's state in Prometheus's text format. docs/operations/monitoring.md lists the metrics.
std::string MetricsPage(const Backend& backend);

}  // namespace fitd
