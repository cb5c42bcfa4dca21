#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace fitd {

// What the file of another library does not record. ImportVersionRequest documents each.
struct ImportOptions {
  std::string target;
  std::vector<std::string> labels;
  std::optional<double> missing;
  bool sparse = false;
  std::optional<uint32_t> rounds;

  bool operator==(const ImportOptions&) const = default;
};

}  // namespace fitd
