#include "engine/table/number_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fast_float/fast_float.h>

#include <algorithm>
#include <cmath>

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

bool EqualsInAnyCase(std::string_view a, std::string_view b) {
  return a.size() == b.size() && absl::EqualsIgnoreCase({a.data(), a.size()}, {b.data(), b.size()});
}

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::find_if_not(text.begin(), text.end(), IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// A number with its digits in groups of three, as in 1,250.5 or -1 250,5; or as in India,
// 12,34,567.
std::optional<double> ParseGrouped(std::string_view text, char decimal_mark) {
  const size_t sign = std::find_if(text.begin(), text.end(), IsDigit) - text.begin();
  const std::string_view written_sign = text.substr(0, sign);
  if (sign > 0 && written_sign != "-" && written_sign != "+" && written_sign != kUnicodeMinus) {
    return std::nullopt;
  }
  text.remove_prefix(sign);
  const std::string_view first = TakeDigits(text);
  if (first.empty() || first.size() > 3 || first[0] == '0') return std::nullopt;
  const std::string_view other_mark = decimal_mark == '.' ? "," : ".";
  const std::string_view separators[] = {other_mark, "'", "’", " ", "\u00A0", "\u202F"};
  const auto* separator =
      std::ranges::find_if(separators, [&](std::string_view s) { return text.starts_with(s); });
  if (separator == std::end(separators)) return std::nullopt;
  std::string plain = std::string(written_sign).append(first);
  for (bool may_be_pair = first.size() < 3 && *separator == ","; text.starts_with(*separator);) {
    text.remove_prefix(separator->size());
    const std::string_view group = TakeDigits(text);
    may_be_pair &= group.size() == 2 && text.starts_with(',');
    if (group.size() != 3 && !may_be_pair) return std::nullopt;
    plain += group;
  }
  if (!text.empty() &&
      (text[0] != decimal_mark || !std::all_of(text.begin() + 1, text.end(), IsDigit))) {
    return std::nullopt;
  }
  return ParseNumber(plain.append(text), decimal_mark);
}

}  // namespace

std::optional<double> ParseNumber(std::string_view text, char decimal_mark) {
  const std::optional<double> value = ParseDouble(text, decimal_mark);
  return value && std::isfinite(*value) ? value : std::nullopt;
}

bool IsMissingMarker(std::string_view text) {
  static constexpr std::string_view kWords[] = {
      "NA", "N/A",  "n.a.",    "<NA>",    "NaN",   "null",   "None",  "\\N",
      "?",  "-",    "--",      "–",       "—",     ".",      "..",    "...",
      "…",  "#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"};
  return std::ranges::any_of(kWords,
                             [&](std::string_view word) { return EqualsInAnyCase(text, word); });
}

bool IsInfinity(std::string_view text) { return std::isinf(ParseDouble(text, '.').value_or(0)); }

std::optional<double> ParseWrittenNumber(std::string_view text, char decimal_mark) {
  const std::optional<double> value = ParseNumber(text, decimal_mark);
  return value ? value : ParseGrouped(text, decimal_mark);
}

std::optional<double> ParseBareNumber(std::string_view text, const ColumnFormat& format) {
  const char mark = format.decimal_mark == 0 ? '.' : format.decimal_mark;
  std::optional<double> value = ParseNumber(text, mark);
  if (value) return value;
  // Spaces and apostrophes cannot be decimal marks, so they leave no doubt.
  if (format.digit_grouping || text.find(mark == '.' ? ',' : '.') == std::string_view::npos)
    value = ParseGrouped(text, mark);
  if (value || format.decimal_mark != 0 || HasTwoReadings(text, ',')) return value;
  value = ParseGrouped(text, '.');
  return value ? value : ParseWrittenNumber(text, ',');
}

std::optional<bool> ParseBoolean(std::string_view text) {
  static constexpr std::pair<std::string_view, std::string_view> kWords[] = {
      {"true", "false"}, {"t", "f"}, {"yes", "no"}, {"y", "n"}, {"1", "0"}, {"1.0", "0.0"}};
  for (const auto& [yes, no] : kWords) {
    if (EqualsInAnyCase(text, yes)) return true;
    if (EqualsInAnyCase(text, no)) return false;
  }
  return std::nullopt;
}

bool HasTwoReadings(std::string_view text, char mark) {
  if (text.size() < 5 || text[text.size() - 4] != mark) return false;
  if (text.starts_with('-') || text.starts_with('+')) {
    text.remove_prefix(1);
  } else if (text.starts_with(kUnicodeMinus)) {
    text.remove_prefix(kUnicodeMinus.size());
  }
  const std::string_view first = TakeDigits(text);
  return !first.empty() && first.size() <= 3 && first[0] != '0' && text.size() == 4 &&
         std::all_of(text.begin() + 1, text.end(), IsDigit);
}

bool IsPlainInteger(std::string_view text) {
  if (text.starts_with("-0")) return false;
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.size() <= 15 && !HasLeadingZero(text) &&
         std::all_of(text.begin(), text.end(), IsDigit);
}

std::string FormatNumber(double value) { return fmt::format("{}", value == 0 ? 0.0 : value); }

}  // namespace fitd
