#include "engine/registry/reference.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>

#include "engine/base/wording.h"

namespace fitd {
namespace {

constexpr size_t kMaxNameBytes = 100;

}  // namespace

absl::Status CheckName(std::string_view name, std::string_view noun) {
  const auto is_allowed = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  if (!name.empty() && name.size() <= kMaxNameBytes && absl::ascii_isalnum(name[0]) &&
      std::all_of(name.begin(), name.end(), is_allowed)) {
    return absl::OkStatus();
  }
  return Error(reason::kInvalidName,
               R"({} is not a valid {} name; use 1 to {} letters, digits, "_", "-" and ".", )"
               "starting with a letter or digit",
               Quote(name), noun, kMaxNameBytes);
}

absl::StatusOr<Reference> Reference::Parse(std::string_view text) {
  const size_t mark = text.find_first_of(":@");
  Reference reference{std::string(text.substr(0, mark))};
  FITD_RETURN_IF_ERROR(CheckName(reference.name, "model"));
  if (mark == std::string_view::npos) return reference;
  const std::string_view rest = text.substr(mark + 1);
  if (text[mark] == '@') {
    FITD_RETURN_IF_ERROR(CheckName(rest, "alias"));
    reference.alias = rest;
    return reference;
  }
  std::from_chars(rest.begin(), rest.end(), reference.version);
  if (reference.version > 0 && rest == std::to_string(reference.version)) return reference;
  return Error(reason::kInvalidName,
               R"({0} names no version; write "{1}" for the newest, "{1}:3" for a number, or )"
               R"("{1}@prod" for an alias)",
               Quote(text), reference.name);
}

std::string VersionName(std::string_view name, int32_t version) {
  return fmt::format("{}:{}", name, version);
}

}  // namespace fitd
