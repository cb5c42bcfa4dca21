#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "engine/base/status.h"
#include "server/operations.h"

namespace fitd {

namespace reason {
inline constexpr Reason kInvalidToken{kUnauthenticated, "INVALID_TOKEN"};
inline constexpr Reason kNotAllowed{kPermissionDenied, "NOT_ALLOWED"};
}  // namespace reason

struct Caller {
  std::string name;
  Role role = Role::kAnyone;
  std::string prefix;  // Of the models and datasets that it may reach.
};

std::string_view NameOf(Role role);

// The tokens file. Only digests are kept, and no message repeats any word of it. Thread-safe.
class Tokens {
 public:
  // With an empty `path`, every caller is a nameless admin.
  explicit Tokens(std::string path) : path_(std::move(path)) {}

  bool enabled() const { return !path_.empty(); }

  // Reads the file, and returns how many tokens it has. After an error the earlier ones stay.
  absl::StatusOr<size_t> Load();

  // Whose "authorization" header this is. Its time tells nothing of how near a guess came.
  absl::StatusOr<std::shared_ptr<const Caller>> Identify(std::string_view authorization) const;

 private:
  struct Entry;

  const std::string path_;
  std::atomic<std::shared_ptr<const std::vector<Entry>>> entries_;
};

}  // namespace fitd
