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

std::string_view TakeDigits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::find_if_not(text.begin(), text.end(), IsDigit));
  text.remove_prefix(digits.size());
  return digits;
}

// A number with its digits in groups of three, as in 1,250.5 or -1 250,5.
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
  while (text.starts_with(*separator)) {
    text.remove_prefix(separator->size());
    const std::string_view group = TakeDigits(text);
    if (group.size() != 3) return std::nullopt;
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
  static constexpr const char* kWords[] = {"NA", "N/A", "#N/A", "NaN", "null", "?"};
  return std::any_of(std::begin(kWords), std::end(kWords), [&](const char* word) {
    return absl::EqualsIgnoreCase({text.data(), text.size()}, word);
  });
}

std::optional<double> ParseWrittenNumber(std::string_view text, char decimal_mark) {
  const std::optional<double> value = ParseNumber(text, decimal_mark);
  return value ? value : ParseGrouped(text, decimal_mark);
}

std::optional<double> ParseFormattedNumber(std::string_view text, const ColumnFormat& format) {
  const char mark = format.decimal_mark == 0 ? '.' : format.decimal_mark;
  std::optional<double> value = ParseNumber(text, mark);
  if (value) return value;
  if (format.digit_grouping) value = ParseGrouped(text, mark);
  if (format.decimal_mark == 0 && !HasTwoReadings(text, ',')) {
    value = ParseGrouped(text, '.');
    if (!value) value = ParseWrittenNumber(text, ',');
  }
  if (value || !format.booleans) return value;
  if (absl::EqualsIgnoreCase({text.data(), text.size()}, "true")) return 1;
  if (absl::EqualsIgnoreCase({text.data(), text.size()}, "false")) return 0;
  return std::nullopt;
}

std::optional<double> ParseNumberOrMissing(std::string_view text, const ColumnFormat& format) {
  if (const std::optional<double> value = ParseFormattedNumber(text, format)) return value;
  return text.empty() || IsMissingMarker(text) ? std::optional(kMissing) : std::nullopt;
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

bool LooksLikeNumber(std::string_view text) {
  if (IsInfinite(text)) return true;
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  if (text.starts_with('-')) {
    text.remove_prefix(1);
  } else if (text.ends_with('-')) {
    text.remove_suffix(1);  // As ledgers write a debit.
  }
  for (const std::string_view unit : {"$", "€", "£", "¥", "%"}) {
    if (text.starts_with(unit)) text = Trim(text.substr(unit.size()));
    if (text.ends_with(unit)) text = Trim(text.substr(0, text.size() - unit.size()));
  }
  return ParseWrittenNumber(text, '.') || ParseWrittenNumber(text, ',');
}

std::string FormatNumber(double value) { return fmt::format("{}", value == 0 ? 0.0 : value); }

absl::Status NotANumberError(std::string_view place, std::string_view column, std::string_view cell,
                             const ColumnFormat& format) {
  const bool fits_point = ParseWrittenNumber(cell, '.').has_value();
  const bool fits_comma = ParseWrittenNumber(cell, ',').has_value();
  std::string_view manner;
  if ((fits_point || fits_comma) && format.decimal_mark != 0) {
    manner = format.decimal_mark == ',' ? " as the column writes them, with a decimal comma"
             : format.digit_grouping
                 ? " as the column writes them, with a decimal point"
                 : " as the column writes them, with a decimal point and no grouped digits";
  }
  std::string_view advice = "correct it, or leave the cell empty for a missing value";
  if (IsInfinite(cell)) {
    advice = "numbers must be finite, so correct it, or leave the cell empty for a missing value";
  } else if (fits_point && fits_comma) {
    advice =
        "say how the file writes numbers: `options.decimal_mark=.` for 1,250.5, or , for 1.250,5";
  } else if (fits_point) {
    advice = "if the file's decimal mark is a point, say so with `options.decimal_mark=.`";
  } else if (fits_comma) {
    advice = "if the file's decimal mark is a comma, say so with `options.decimal_mark=,`";
  } else if (LooksLikeNumber(cell)) {
    advice = "write it without units or brackets, and with any minus in front";
  }
  return Error(reason::kMalformedValue, "{}, column {}: {} is not a number{}; {}", place,
               Quote(column), Quote(cell), manner, advice);
}

}  // namespace fitd
