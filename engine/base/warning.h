#pragma once

#include <string>

namespace fitd {

// A possible problem that does not stop the work. It is shown to the user and stored with the
// result.
struct Warning {
  std::string reason;  // Stable, such as "NOT_CONVERGED".
  std::string message;
  std::string column;  // Empty unless it concerns one column.
};

}  // namespace fitd
