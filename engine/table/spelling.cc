#include "engine/table/spelling.h"

#include <absl/strings/ascii.h>
#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

bool IsPlainAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(), [](unsigned char c) { return c > 0 && c < 0x80; });
}

const utf8proc_uint8_t* Bytes(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.begin());
}

bool IsSpace(char c) { return c == ' ' || c == '\t' || c == '\n' || c == '\r'; }

std::string Normalized(std::string_view text, int more_options) {
  const int options = UTF8PROC_STABLE | UTF8PROC_COMPOSE | more_options;
  utf8proc_uint8_t* folded = nullptr;
  const utf8proc_ssize_t length =
      utf8proc_map(Bytes(text), text.size(), &folded, static_cast<utf8proc_option_t>(options));
  const std::unique_ptr<void, void (*)(void*)> owner(folded, std::free);
  return length < 0 ? std::string(text) : std::string(reinterpret_cast<char*>(folded), length);
}

}  // namespace

std::string_view Trim(std::string_view text) {
  while (!text.empty() && (IsSpace(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(IsSpace(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (IsSpace(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(IsSpace(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

bool IsValidText(std::string_view text) {
  if (IsPlainAscii(text)) return true;
  while (!text.empty()) {
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length = utf8proc_iterate(Bytes(text), text.size(), &character);
    if (length < 0 || character == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string FoldSpelling(std::string_view text, bool keep_case) {
  text = Trim(text);
  if (IsPlainAscii(text)) {
    std::string key(text);
    if (!keep_case) absl::AsciiStrToLower(&key);
    return key;
  }
  return Normalized(text, keep_case ? 0 : UTF8PROC_CASEFOLD);
}

std::string LooseSpelling(std::string_view text) {
  const std::string key = Normalized(Trim(text), UTF8PROC_CASEFOLD | UTF8PROC_COMPAT);
  return key.substr(0, key.find_last_not_of(".,;!") + 1);
}

std::string Shorten(std::string_view text) {
  constexpr size_t kMostBytes = 80;
  constexpr std::string_view kEllipsis = "...";
  if (text.size() <= kMostBytes) return std::string(text);
  size_t end = kMostBytes - kEllipsis.size();
  while (end > 0 && (text[end] & 0xC0) == 0x80) --end;
  return std::string(text.substr(0, end)).append(kEllipsis);
}

bool AreAllNumbers(const std::vector<std::string>& labels) {
  return std::ranges::all_of(
      labels, [](const std::string& label) { return ParseNumber(label).has_value(); });
}

void SortLabels(std::vector<std::string>& labels) {
  std::vector<std::pair<double, std::string>> keyed;
  bool numeric = true;
  for (std::string& label : labels) {
    const std::optional<double> value = ParseNumber(label);
    numeric = numeric && value.has_value();
    keyed.emplace_back(value.value_or(0), std::move(label));
  }
  std::sort(keyed.begin(), keyed.end(),
            [&](const auto& a, const auto& b) { return numeric ? a < b : a.second < b.second; });
  for (size_t i = 0; i < labels.size(); ++i) labels[i] = std::move(keyed[i].second);
}

}  // namespace fitd
