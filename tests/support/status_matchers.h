#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "engine/base/status.h"

namespace fitd {

inline absl::Status StatusOf(const absl::Status& status) { return status; }
template <typename T>
const absl::Status& StatusOf(const absl::StatusOr<T>& result) {
  return result.status();
}

// Whether `result` failed for `reason`, with each of `words` in its message.
template <typename Result>
testing::AssertionResult Refused(const Result& result, const Reason& reason,
                                 std::initializer_list<std::string_view> words = {}) {
  const absl::Status& status = StatusOf(result);
  bool matches = status.code() == reason.code && ReasonOf(status) == reason.name;
  for (const std::string_view word : words) {
    matches = matches && MessageOf(status).find(word) != std::string_view::npos;
  }
  return testing::AssertionResult(matches) << status;
}

}  // namespace fitd

#define FITD_ASSERT_OK(...) ASSERT_EQ(::fitd::StatusOf(__VA_ARGS__), absl::OkStatus())
#define FITD_ASSERT_OK_AND_ASSIGN_INNER(result, target, ...) \
  auto result = (__VA_ARGS__);                               \
  ASSERT_TRUE(result.ok()) << result.status();               \
  target = *std::move(result)
#define FITD_ASSERT_OK_AND_ASSIGN(target, ...) \
  FITD_ASSERT_OK_AND_ASSIGN_INNER(FITD_CONCAT(fitd_result_, __COUNTER__), target, __VA_ARGS__)
