#pragma once

#include <map>

#include "engine/training/spec/resolved_spec.h"

namespace fitd {

// What each column of a table is for, in words. No column has two roles.
class ColumnRoles {
 public:
  static constexpr std::string_view kTarget = "a target";
  static constexpr std::string_view kFeature = "a feature";
  static constexpr std::string_view kTime = "the time column";
  static constexpr std::string_view kExposure = "the exposure";
  static constexpr std::string_view kIgnored = "ignored";

  explicit ColumnRoles(std::span<const Field> columns);

  // Both also give `name` the table's spelling.
  absl::StatusOr<size_t> Find(std::string& name) const;
  absl::Status Assign(std::string& name, std::string_view role);

  // Empty for a column that the spec does not name.
  std::string_view operator[](size_t position) const { return roles_[position]; }
  const std::vector<std::string>& names() const { return names_; }

 private:
  std::vector<std::string> names_;
  std::map<std::string, size_t> positions_;
  std::vector<std::string_view> roles_;
};

// For a spec whose learner is resolved.
absl::Status AssignRoles(ResolvedSpec& resolved, ColumnRoles& roles);

}  // namespace fitd
