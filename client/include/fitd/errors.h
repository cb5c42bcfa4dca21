// The stable reasons that the client's errors carry beside their code and message.
#pragma once

#include <absl/status/status.h>

#include <string>

namespace fitd::client {

// Reasons that arise in the client. All others are the server's.
inline constexpr char kUnreachable[] = "UNREACHABLE";
inline constexpr char kTimedOut[] = "TIMED_OUT";
inline constexpr char kLocalFile[] = "LOCAL_FILE";
inline constexpr char kInvalidCredentials[] = "INVALID_CREDENTIALS";
inline constexpr char kJobCancelled[] = "JOB_CANCELLED";

// The name that programs may rely on, such as "UNKNOWN_COLUMN", or "" if `status` has none.
std::string ReasonOf(const absl::Status& status);

// An error with such a reason.
absl::Status MakeError(absl::StatusCode code, const std::string& reason,
                       const std::string& message);

}  // namespace fitd::client
