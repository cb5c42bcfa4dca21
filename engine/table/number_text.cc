#include "engine/table/number_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/spelling.h"
#include "engine/table/table.h"

namespace fitd {
namespace {

constexpr std::string_view kUnicodeMinus = "\xE2\x88\x92";

// Like ParseNumber(), but infinity and NaN get through.
std::optional<double> ParseDouble(std::string_view text, char decimal_mark) {
  double sign = 1;
  if (text.starts_with('+') || text.starts_with(kUnicodeMinus)) {
    sign = text.starts_with('+') ? 1 : -1;
    text.remove_prefix(sign > 0 ? 1 : kUnicodeMinus.size());
    if (text.starts_with('-')) return std::nullopt;
  }
  double value = 0;
  const auto [end, error] = fast_float::from_chars_advanced(
      text.begin(), text.end(), value,
      fast_float::parse_options(fast_float::chars_format::general, decimal_mark));
  if (error != std::errc() || end != text.end()) return std::nullopt;
  return sign * value;
}

bool IsInfinite(std::string_view text) { return std::isinf(ParseDouble(text, '.').value_or(0)); }

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

}  // namespace

std::optional<double> ParseNumber(std::string_view text, char decimal_mark) {
  const std::optional<double> value = ParseDouble(text, decimal_mark);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool IsGapWord(std::string_view text) {
  static constexpr const char* kWords[] = {"NA", "N/A", "#N/A", "NaN", "null", "?"};
  return std::any_of(std::begin(kWords), std::end(kWords), [&](const char* word) {
    return absl::EqualsIgnoreCase({text.data(), text.size()}, word);
  });
}

std::optional<double> ParseNumberOrGap(std::string_view text, char decimal_mark) {
  if (const std::optional<double> value = ParseNumber(text, decimal_mark)) return value;
  return text.empty() || IsGapWord(text) ? std::optional(kGap) : std::nullopt;
}

bool IsPlainInteger(std::string_view text) {
  if (text.starts_with("-0")) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.size() <= 15 && !HasLeadingZero(text) &&
         std::all_of(text.begin(), text.end(), IsDigit);
}

bool LooksLikeNumber(std::string_view text) {
  if (IsInfinite(text)) return true;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (text.starts_with('-')) text.remove_prefix(1);
  for (const std::string_view unit : {"$", "€", "£", "¥", "%"}) {
    if (text.starts_with(unit)) text = Trim(text.substr(unit.size()));
    if (text.ends_with(unit)) text = Trim(text.substr(0, text.size() - unit.size()));
  }
  if (ParseNumber(text, '.') || ParseNumber(text, ',')) return true;

  // What remains is digits in groups of three, as in 1,250.5 or 1 250,5.
  const size_t first = std::find_if_not(text.begin(), text.end(), IsDigit) - text.begin();
  if (first == 0 || first > 3) return false;
  text.remove_prefix(first);
  for (const std::string_view mark : {",", ".", "'", " ", "\xC2\xA0", "\xE2\x80\xAF"}) {
    std::string_view rest = text;
    while (rest.starts_with(mark) && rest.size() >= mark.size() + 3 &&
           std::all_of(rest.begin() + mark.size(), rest.begin() + mark.size() + 3, IsDigit)) {
      rest.remove_prefix(mark.size() + 3);
    }
    if (rest.size() == text.size()) continue;
    if (rest.empty()) return true;
    if (!rest.starts_with(mark) && (rest[0] == '.' || rest[0] == ',') &&
        std::all_of(rest.begin() + 1, rest.end(), IsDigit)) {
      return true;
    }
  }
  return false;
}

std::string FormatNumber(double value) { return fmt::format("{}", value == 0 ? 0.0 : value); }

absl::Status NotANumberError(std::string_view place, std::string_view column,
                             std::string_view cell) {
  std::string_view advice = "correct it, or leave the cell empty for a gap";
  if (IsInfinite(cell)) {
    advice = "numbers must be finite, so correct it, or leave the cell empty for a gap";
  } else if (ParseNumber(cell, ',')) {
    advice = "if its comma is a decimal mark, say so with --decimal-mark ','; else remove it";
  } else if (LooksLikeNumber(cell)) {
    advice = "write it without units or thousands separators, or name another --decimal-mark";
  }
  return Error(reason::kMalformedValue, "{}, column {}: {} is not a number; {}", place,
               Quote(column), Quote(cell), advice);
}

}  // namespace fitd
