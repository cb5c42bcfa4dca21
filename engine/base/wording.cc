#include "engine/base/wording.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <vector>

namespace fitd {
namespace {

// gRPC drops a status message past about 8 KiB, after tripling each non-ASCII byte.
constexpr size_t kMaxQuotedBytes = 64;
constexpr size_t kMaxListedNames = 16;

// Levenshtein distance, ignoring ASCII case.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char from : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replace = diagonal + (absl::ascii_tolower(from) != absl::ascii_tolower(b[j]));
      diagonal = row[j + 1];
      row[j + 1] = std::min({replace, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string Quote(std::string_view text) {
  if (text.size() <= kMaxQuotedBytes) return fmt::format("{:?}", text);
  size_t end = kMaxQuotedBytes;
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;  // Keep the last character whole.
  return fmt::format("{:?}...", text.substr(0, end));
}

std::string QuoteAll(std::span<const std::string> names) {
  std::string list;
  const size_t listed = std::min(names.size(), kMaxListedNames);
  for (size_t i = 0; i < listed; ++i) list += (i == 0 ? "" : ", ") + Quote(names[i]);
  if (listed < names.size()) list += fmt::format(" and {} more", names.size() - listed);
  return list;
}

std::string Suggest(std::string_view name, std::span<const std::string> valid) {
  if (valid.empty()) return "there are none";
  name = name.substr(0, kMaxQuotedBytes);
  const std::string* nearest = nullptr;
  size_t least = std::max<size_t>(2, name.size() / 3) + 1;
  for (const std::string& candidate : valid) {
    const std::string_view shown = std::string_view(candidate).substr(0, kMaxQuotedBytes);
    size_t distance = EditDistance(name, shown);
    // Rewriting a short name entirely is not a near miss; giving only a part of a long one is.
    if (distance >= std::max(name.size(), shown.size())) continue;
    if (name.size() >= 4 && shown.find(name) != std::string_view::npos) {
      distance = std::min<size_t>(distance, 2);
    }
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  if (nearest != nullptr) return fmt::format("did you mean {}?", Quote(*nearest));
  return fmt::format("choose from {}", QuoteAll(valid));
}

std::string WithoutValues(std::string_view message) {
  std::string masked;
  for (size_t open = 0; (open = message.find('"')) != std::string_view::npos;) {
    size_t end = open + 1;
    while (end < message.size() && message[end] != '"') end += message[end] == '\\' ? 2 : 1;
    end = std::min(end + 1, message.size());
    const std::string_view before = message.substr(0, open);
    const bool is_name = before.ends_with("column ") || before.ends_with("target ");
    masked.append(before).append(is_name ? message.substr(open, end - open) : R"("...")");
    message.remove_prefix(end);
  }
  return masked.append(message);
}

std::string Count(size_t count, std::string_view noun) {
  if (count != 1 && noun.ends_with("ry"))
    return fmt::format("{} {}ies", count, noun.substr(0, noun.size() - 1));
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace fitd
