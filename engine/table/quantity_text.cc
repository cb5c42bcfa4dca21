#include "engine/table/quantity_text.h"

#include <absl/strings/ascii.h>

#include <algorithm>

#include "engine/table/number_text.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kMaxUnitBytes = 16;
constexpr size_t kMaxQuantityBytes = 64;
constexpr std::string_view kDigits = "0123456789";

// A longer one stands before any that it starts with.
constexpr std::string_view kCurrencies[] = {
    "$",   "€",   "£",   "¥",   "￥",  "₹",   "₩",   "₽",   "₺",   "₪",   "₫",
    "฿",   "₱",   "₦",   "US$", "R$",  "A$",  "C$",  "NZ$", "HK$", "S$",  "Rs.",
    "Rs",  "Rp",  "kr.", "kr",  "zł",  "Kč",  "USD", "EUR", "GBP", "JPY", "CNY",
    "INR", "CHF", "CAD", "AUD", "BRL", "MXN", "SEK", "NOK", "DKK", "PLN", "ZAR"};

void StripBrackets(std::string_view& text, Quantity& quantity) {
  if (quantity.is_negated || !text.starts_with('(') || !text.ends_with(')')) return;
  text = Trim(text.substr(1, text.size() - 2));
  quantity.is_negated = quantity.is_accounting = true;
}

void StripCurrency(std::string_view& text, Quantity& quantity) {
  const bool has_minus = !quantity.is_negated && text.starts_with('-');
  const std::string_view rest = text.substr(has_minus ? 1 : 0);
  if (rest.empty() || absl::ascii_isdigit(rest[0])) return;
  const auto* currency = std::ranges::find_if(
      kCurrencies, [&](std::string_view sign) { return rest.starts_with(sign); });
  if (currency == std::end(kCurrencies)) return;
  quantity.unit = *currency;
  quantity.is_negated |= has_minus;
  text = Trim(rest.substr(currency->size()));
}

// The unit starts after the last digit, unless that is its own exponent, as in m2.
void StripUnit(std::string_view& text, Quantity& quantity) {
  size_t last = text.find_last_of(kDigits);
  if (last != std::string_view::npos && last + 1 == text.size() && last > 1 &&
      text[last - 1] == 'm' && (text[last] == '2' || text[last] == '3')) {
    last = text.find_last_of(kDigits, last - 1);
  }
  if (last == std::string_view::npos) return;
  const std::string_view unit = Trim(text.substr(last + 1));
  if (unit.empty() || unit.size() > kMaxUnitBytes ||
      std::string_view(".,:+-)]").find(unit[0]) != std::string_view::npos)
    return;
  quantity.unit = unit;
  text = text.substr(0, last + 1);
}

// Takes from one to `most` digits off the start of `text`.
std::optional<double> TakeWhole(std::string_view& text, size_t least, size_t most) {
  const size_t count = std::min(text.find_first_not_of(kDigits), text.size());
  if (count < least || count > most) return std::nullopt;
  const std::optional<double> value = ParseNumber(text.substr(0, count));
  text.remove_prefix(count);
  return value;
}

bool TakePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

bool Quantity::has_number() const {
  return ParseWrittenNumber(number, '.') || ParseWrittenNumber(number, ',');
}

bool IsCurrency(std::string_view unit) { return std::ranges::count(kCurrencies, unit) > 0; }

Quantity SplitQuantity(std::string_view text) {
  Quantity quantity{text};
  if (text.size() > kMaxQuantityBytes) return quantity;
  StripBrackets(text, quantity);
  StripCurrency(text, quantity);
  if (quantity.unit.empty()) StripUnit(text, quantity);
  StripBrackets(text, quantity);
  if (!quantity.is_negated && text.size() > 1 && text.ends_with('-')) {
    text.remove_suffix(1);
    quantity.is_negated = quantity.is_accounting = true;
  }
  // Two signs make no number.
  if (quantity.is_negated && !text.empty() && !absl::ascii_isdigit(text[0]) && text[0] != '.' &&
      text[0] != ',')
    return {quantity.number};
  quantity.number = text;
  return quantity;
}

std::optional<ClockTime> ParseClockTime(std::string_view text) {
  const double sign = TakePrefix(text, "-") ? -1 : 1;
  std::optional<double> first = TakeWhole(text, 1, 6);
  double days = 0;
  const bool has_days = first && TakePrefix(text, " day");
  if (has_days) {
    // As pandas and Python write it. A minus belongs to the days alone.
    days = *first;
    for (const std::string_view part : {"s", ",", " ", "+"}) TakePrefix(text, part);
    first = TakeWhole(text, 1, 2);
  }
  if (!first) return std::nullopt;
  ClockTime time{*first, 1};
  time.seconds = 3600 * *first;
  double unit = 3600;
  while (time.parts < 3 && TakePrefix(text, ":")) {
    const std::optional<double> part = TakeWhole(text, 2, 2);
    if (!part || *part >= 60) return std::nullopt;
    time.seconds += *part * (unit /= 60);
    ++time.parts;
  }
  if (time.parts == 1) return std::nullopt;
  if (text.starts_with('.')) {
    const size_t end = std::min(text.find_first_not_of(kDigits, 1), text.size());
    const std::optional<double> fraction = ParseNumber(text.substr(0, end));
    if (!fraction) return std::nullopt;
    time.seconds += unit * *fraction;
    time.has_fraction = true;
    text.remove_prefix(end);
  }
  const std::string half = FoldSpelling(text.starts_with("\u202F") ? text.substr(3) : text);
  if (!half.empty()) {
    if ((half != "am" && half != "pm") || *first < 1 || *first > 12 || sign < 0)
      return std::nullopt;
    time.seconds += 3600 * ((half == "pm" ? 12 : 0) - (*first == 12 ? 12 : 0));
  }
  time.is_certain = time.parts == 3 || has_days || !half.empty();
  time.seconds = has_days ? sign * 86400 * days + time.seconds : sign * time.seconds;
  return time;
}

std::optional<double> ParseQuantity(std::string_view text, const ColumnFormat& format) {
  if (const std::optional<double> value = ParseBareNumber(text, format)) return value;
  if (format.notation == Notation::kHoursFirst || format.notation == Notation::kMinutesFirst) {
    if (const std::optional<ClockTime> time = ParseClockTime(text))
      return time->Seconds(format.notation);
  }
  if (const std::optional<bool> truth = format.booleans ? ParseBoolean(text) : std::nullopt)
    return *truth ? 1 : 0;
  const Quantity quantity = SplitQuantity(text);
  if (!quantity.unit.empty() && quantity.unit != format.unit) return std::nullopt;
  const std::optional<double> value = ParseBareNumber(quantity.number, format);
  return value && quantity.is_negated ? 0 - *value : value;
}

}  // namespace fitd
