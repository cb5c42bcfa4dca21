#include "engine/learners/convergence.h"

#include "engine/base/wording.h"

namespace fitd {

Warning NotConverged(std::string_view effort, std::string_view remedy) {
  return {"NOT_CONVERGED",
          fmt::format("training stopped after {} without converging; {}", effort, remedy)};
}

Warning NoEarlyStopping(size_t rows, std::string_view off) {
  return {"NO_EARLY_STOPPING", fmt::format("early stopping is off, because none of the {} could be "
                                           "set aside for it; add rows or groups, or set {}",
                                           Count(rows, "row"), off)};
}

void ReportConvergence(bool converged, int64_t iterations, std::string_view remedy,
                       FitReport& report) {
  report.iterations = iterations;
  report.stop_reason = converged ? StopReason::kConverged : StopReason::kIterationLimit;
  if (!converged) report.warnings.push_back(NotConverged(Count(iterations, "iteration"), remedy));
}

}  // namespace fitd
