// The keys that sign requests to S3, which may change while fitd runs.
#pragma once

#include <chrono>
#include <mutex>

#include "engine/base/status.h"
#include "engine/store/store_options.h"

namespace fitd {

// Thread-safe. No message repeats a key or a token.
class S3Credentials {
 public:
  explicit S3Credentials(const S3Options& options)
      : options_(options.credentials), ca_file_(options.ca_file) {}

  // Reads the credentials file again after a second, and renews a web identity halfway through its
  // life. If that fails, the earlier keys serve for as long as they are valid.
  absl::StatusOr<S3Keys> Current();

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Renew();

  const S3CredentialOptions options_;
  const std::string ca_file_;
  std::mutex mutex_;
  S3Keys keys_;
  Clock::time_point renewal_time_ = Clock::time_point::min();
  Clock::time_point expiry_time_ = Clock::time_point::min();
};

}  // namespace fitd
