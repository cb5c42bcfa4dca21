#include "engine/embedded/handles.h"

struct fitd_error {
  int code;
  std::string reason;
  std::string message;
};

namespace fitd {
namespace {

// Reporting it must not need memory.
fitd_error out_of_memory{static_cast<int>(reason::kOutOfMemory.code),
                         std::string(reason::kOutOfMemory.name), "there is too little memory"};

}  // namespace

fitd_error* NewError(const absl::Status& status) noexcept {
  if (status.ok()) return nullptr;
  try {
    return new fitd_error{static_cast<int>(status.code()), ReasonOf(status),
                          std::string(MessageOf(status))};
  } catch (...) {
    return &out_of_memory;
  }
}

fitd_error* ErrorOfException() noexcept {
  try {
    std::string message = "an unknown exception was thrown";
    try {
      throw;
    } catch (const std::bad_alloc&) {
      return &out_of_memory;
    } catch (const std::exception& exception) {
      message = exception.what();
    } catch (...) {  // One of the caller's, from a callback.
    }
    return new fitd_error{static_cast<int>(absl::StatusCode::kInternal), "", std::move(message)};
  } catch (...) {
    return &out_of_memory;
  }
}

}  // namespace fitd

const char* fitd_error_reason(const fitd_error* error) {
  return error == nullptr ? "" : error->reason.c_str();
}
int fitd_error_code(const fitd_error* error) { return error == nullptr ? 0 : error->code; }
const char* fitd_error_message(const fitd_error* error) {
  return error == nullptr ? "" : error->message.c_str();
}

void fitd_error_free(fitd_error* error) {
  if (error != &fitd::out_of_memory) delete error;
}
