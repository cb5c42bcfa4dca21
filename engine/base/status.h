// Errors as values. Bad input and damaged files return a status; only a bug may trip an assertion.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/core.h>

#include <string>
#include <string_view>
#include <utility>

namespace fitd {

// A canonical code with a name that programs may rely on. docs/api.md lists them all.
struct Reason {
  absl::StatusCode code;
  std::string_view name;
};

namespace reason {
using enum absl::StatusCode;
inline constexpr Reason kInvalidRequest{kInvalidArgument, "INVALID_REQUEST"};
inline constexpr Reason kInvalidName{kInvalidArgument, "INVALID_NAME"};
inline constexpr Reason kUnknownColumn{kInvalidArgument, "UNKNOWN_COLUMN"};
inline constexpr Reason kUnknownLearner{kInvalidArgument, "UNKNOWN_LEARNER"};
inline constexpr Reason kUnknownParameter{kInvalidArgument, "UNKNOWN_PARAMETER"};
inline constexpr Reason kInvalidParameter{kInvalidArgument, "INVALID_PARAMETER"};
inline constexpr Reason kMalformedFile{kInvalidArgument, "MALFORMED_FILE"};
inline constexpr Reason kMalformedValue{kInvalidArgument, "MALFORMED_VALUE"};
inline constexpr Reason kEmptyTable{kInvalidArgument, "EMPTY_TABLE"};
inline constexpr Reason kUnsuitableData{kInvalidArgument, "UNSUITABLE_DATA"};
inline constexpr Reason kBrokenUpload{kInvalidArgument, "BROKEN_UPLOAD"};
inline constexpr Reason kModelNotFound{kNotFound, "MODEL_NOT_FOUND"};
inline constexpr Reason kDatasetNotFound{kNotFound, "DATASET_NOT_FOUND"};
inline constexpr Reason kJobNotFound{kNotFound, "JOB_NOT_FOUND"};
inline constexpr Reason kNameTaken{kAlreadyExists, "NAME_TAKEN"};
inline constexpr Reason kInUse{kFailedPrecondition, "IN_USE"};
inline constexpr Reason kNoEarlierVersion{kFailedPrecondition, "NO_EARLIER_VERSION"};
inline constexpr Reason kNewerFormat{kFailedPrecondition, "NEWER_FORMAT"};
inline constexpr Reason kUnsupportedFormat{kFailedPrecondition, "UNSUPPORTED_FORMAT"};
inline constexpr Reason kNotExportable{kFailedPrecondition, "NOT_EXPORTABLE"};
inline constexpr Reason kAliasMoved{kAborted, "ALIAS_MOVED"};
inline constexpr Reason kLimitExceeded{kResourceExhausted, "LIMIT_EXCEEDED"};
inline constexpr Reason kOutOfMemory{kResourceExhausted, "OUT_OF_MEMORY"};
inline constexpr Reason kDiskFull{kResourceExhausted, "DISK_FULL"};
inline constexpr Reason kCallCancelled{kCancelled, "CANCELLED"};
inline constexpr Reason kShuttingDown{kUnavailable, "SHUTTING_DOWN"};
inline constexpr Reason kOutOfResources{kUnavailable, "OUT_OF_RESOURCES"};
inline constexpr Reason kDamagedFile{kDataLoss, "DAMAGED_FILE"};
inline constexpr Reason kStorageFailure{kInternal, "STORAGE_FAILURE"};
inline constexpr Reason kJobCrashed{kInternal, "JOB_CRASHED"};
}  // namespace reason

absl::Status MakeError(const Reason& reason, std::string_view message);

// A message says what was found, where, and what to do next. Users' text goes through Quote().
template <typename... Args>
absl::Status Error(const Reason& reason, fmt::format_string<Args...> format, Args&&... args) {
  return MakeError(reason, fmt::format(format, std::forward<Args>(args)...));
}

// The name that `status` was made with, or "" if it has none.
std::string ReasonOf(const absl::Status& status);

std::string_view MessageOf(const absl::Status& status);

// The same error, with the message "`context`: message".
absl::Status InContext(std::string_view context, const absl::Status& status);

}  // namespace fitd

#define FITD_CONCAT_INNER(a, b) a##b
#define FITD_CONCAT(a, b) FITD_CONCAT_INNER(a, b)

#define FITD_RETURN_IF_ERROR_INNER(status, ...)                           \
  do {                                                                    \
    if (absl::Status status = (__VA_ARGS__); !status.ok()) return status; \
  } while (false)
#define FITD_RETURN_IF_ERROR(...) \
  FITD_RETURN_IF_ERROR_INNER(FITD_CONCAT(fitd_status_, __COUNTER__), __VA_ARGS__)

#define FITD_ASSIGN_OR_RETURN_INNER(result, target, ...) \
  auto result = (__VA_ARGS__);                           \
  if (!result.ok()) return std::move(result).status();   \
  target = *std::move(result)
#define FITD_ASSIGN_OR_RETURN(target, ...) \
  FITD_ASSIGN_OR_RETURN_INNER(FITD_CONCAT(fitd_result_, __COUNTER__), target, __VA_ARGS__)
