// What stands behind the C API's pointers.
#pragma once

#include <cxxabi.h>

#include "engine/runtime/predictor.h"
#include "fitd/runtime.h"

struct fitd_model {
  fitd::Pipeline pipeline;
};

struct fitd_result {
  std::shared_ptr<const fitd::OutputTable> table;  // Arrow arrays share it.
  std::string details;
};

namespace fitd {

// Null if `status` is OK.
fitd_error* NewError(const absl::Status& status) noexcept;
// For the exception that is being handled.
fitd_error* ErrorOfException() noexcept;

// Runs the body of a function of the API.
template <typename Work>
fitd_error* Guarded(Work work) {
  try {
    return NewError(work());
  } catch (const abi::__forced_unwind&) {
    throw;  // The caller has cancelled its own thread, which must go on unwinding.
  } catch (...) {
    return ErrorOfException();
  }
}

template <typename... Pointers>
absl::Status CheckNotNull(Pointers... pointers) {
  if (((pointers != nullptr) && ...)) return absl::OkStatus();
  return Error(reason::kInvalidRequest, "a required argument is NULL");
}

fitd_result* NewResult(PredictResult result);

}  // namespace fitd
