#include "engine/table/date_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <chrono>
#include <cmath>

#include "engine/base/wording.h"
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr const char* kMonths[] = {"january",   "february", "march",    "april",
                                   "may",       "june",     "july",     "august",
                                   "september", "october",  "november", "december"};
constexpr const char* kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                     "friday", "saturday", "sunday"};

// A date as it stands. Where `in_doubt`, the day and month are the first and second number.
struct Written {
  int year = 0;
  int month = 0;
  int day = 0;
  bool in_doubt = false;
  double seconds = 0;  // From that day's start in UTC.

  std::optional<double> Instant(bool swapped) const {
    const std::chrono::year_month_day date{std::chrono::year(year),
                                           std::chrono::month(swapped ? day : month),
                                           std::chrono::day(swapped ? month : day)};
    if (!date.ok()) return std::nullopt;
    return 86400.0 * std::chrono::sys_days(date).time_since_epoch().count() + seconds;
  }
};

class DateScanner {
 public:
  explicit DateScanner(std::string_view text) : rest_(text) {}

  std::optional<Written> Scan() {
    if (Name(kWeekdays) > 0) Separator();
    if (!Date() || !(rest_.empty() || Time()) || !rest_.empty()) return std::nullopt;
    return written_;
  }

 private:
  bool Take(std::string_view word) {
    if (!absl::StartsWithIgnoreCase({rest_.data(), rest_.size()}, {word.data(), word.size()}))
      return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  // Also the no-break spaces that systems put before AM and PM.
  bool Spaces() {
    bool any = false;
    while (Take(" ") || Take("\xC2\xA0") || Take("\xE2\x80\xAF")) any = true;
    return any;
  }

  // Between a name and a number.
  void Separator() {
    Take(".");
    if (!Take(",") && !Take("-")) Take("/");
    Spaces();
  }

  // Returns the number of digits, of which it takes at most `most`.
  size_t Digits(int& value, size_t most) {
    size_t count = 0;
    for (value = 0; count < std::min(most, rest_.size()) && absl::ascii_isdigit(rest_[count]);
         ++count) {
      value = 10 * value + (rest_[count] - '0');
    }
    rest_.remove_prefix(count);
    return count;
  }

  // The number, from 1, of the name whose first three or more letters stand here; else 0.
  int Name(std::span<const char* const> names) {
    size_t length = 0;
    while (length < rest_.size() && length < 10 && absl::ascii_isalpha(rest_[length])) ++length;
    for (size_t i = 0; i < names.size() && length >= 3; ++i) {
      if (!absl::StartsWithIgnoreCase(names[i], std::string(rest_.substr(0, length)))) continue;
      rest_.remove_prefix(length);
      return static_cast<int>(i) + 1;
    }
    return 0;
  }

  void Ordinal() { static_cast<void>(Take("st") || Take("nd") || Take("rd") || Take("th")); }

  // Two digits mean 1969 to 2068, as in POSIX.
  bool Year(bool may_be_short) {
    const size_t digits = Digits(written_.year, 4);
    if (digits == 2) written_.year += written_.year < 69 ? 2000 : 1900;
    return digits == 4 || (digits == 2 && may_be_short);
  }

  bool Date() {
    if ((written_.month = Name(kMonths)) > 0) {
      Separator();
      if (Digits(written_.day, 2) == 0) return false;
      Ordinal();
      const size_t before = rest_.size();
      Separator();
      return rest_.size() < before && Year(/*may_be_short=*/false);
    }
    int first = 0;
    const size_t digits = Digits(first, 4);
    if (digits == 0 || digits == 3 || rest_.empty()) return false;
    const std::string_view mark = rest_.substr(0, 1);
    if (rest_.size() > 1 && absl::ascii_isdigit(rest_[1])) {
      if (mark != "-" && mark != "/" && mark != ".") return false;
      Take(mark);
      const size_t second_digits = Digits(written_.month, 2);
      if (!Take(mark)) return false;
      if (digits == 4) {
        written_.year = first;
        return Digits(written_.day, 2) > 0;
      }
      written_.day = first;
      written_.in_doubt = true;
      // 1.2.10 is a version, and 25-03-04 may start with its year.
      return Year(mark == "/" || (mark == "." && digits == 2 && second_digits == 2));
    }
    written_.day = first;
    Ordinal();
    Separator();
    written_.month = Name(kMonths);
    Separator();
    return digits <= 2 && written_.month > 0 && Year(/*may_be_short=*/true);
  }

  bool Time() {
    if (!Take("T")) {
      Take(",");
      if (!Spaces()) return false;
    }
    int hour = 0;
    int minute = 0;
    int second = 0;
    if (Digits(hour, 2) == 0 || !Take(":") || Digits(minute, 2) != 2) return false;
    if (Take(":") && (Digits(second, 2) != 2 || !Fraction())) return false;
    Spaces();
    if (const bool afternoon = Take("pm"); afternoon || Take("am")) {
      if (hour < 1 || hour > 12) return false;
      hour = hour % 12 + (afternoon ? 12 : 0);
      Spaces();
    }
    written_.seconds += 3600 * hour + 60 * minute + second;
    return minute < 60 && second <= 60 && (hour < 24 || written_.seconds == 86400) && Offset();
  }

  bool Fraction() {
    if (!Take(".") && !Take(",")) return true;
    int value = 0;
    const size_t digits = Digits(value, 9);
    written_.seconds = value / std::pow(10, digits);
    return digits > 0;
  }

  bool Offset() {
    if (Take("Z")) return true;
    if (!Take("UTC")) Take("GMT");
    const int sign = Take("+") ? 1 : Take("-") ? -1 : 0;
    if (sign == 0) return true;
    int hours = 0;
    int minutes = 0;
    const size_t digits = Digits(hours, 2);
    if (digits == 0 || (Take(":") ? Digits(minutes, 2) != 2 : Digits(minutes, 2) == 1))
      return false;
    written_.seconds -= sign * (3600 * hours + 60 * minutes);
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  Written written_;
};

}  // namespace

std::optional<double> ParseDate(std::string_view text, DateOrder order) {
  const std::optional<Written> written = DateScanner(text).Scan();
  if (!written) return std::nullopt;
  if (!written->in_doubt || order != DateOrder::kUnknown) {
    return written->Instant(written->in_doubt && order == DateOrder::kMonthFirst);
  }
  const std::optional<double> day_first = written->Instant(false);
  const std::optional<double> month_first = written->Instant(true);
  if (day_first && month_first && day_first != month_first) return std::nullopt;
  return day_first ? day_first : month_first;
}

bool IsMissingDateMarker(std::string_view text) { return text == "NaT" || IsMissingMarker(text); }

std::optional<double> ParseDateOrMissing(std::string_view text, DateOrder order) {
  if (const std::optional<double> instant = ParseDate(text, order)) return instant;
  if (text.empty() || IsMissingDateMarker(text)) return kMissing;
  const std::optional<double> number = ParseNumber(text);
  return number && IsUnixTime(*number) ? number : std::nullopt;
}

bool DateOrderVote::Add(std::string_view text) {
  const std::optional<Written> written = DateScanner(text).Scan();
  if (!written) return false;
  const bool day_first = written->Instant(false).has_value();
  if (!written->in_doubt) return day_first;
  const bool month_first = written->Instant(true).has_value();
  day_first_ += day_first && !month_first;
  month_first_ += month_first && !day_first;
  return day_first || month_first;
}

DateOrder DateOrderVote::order() const {
  if (day_first_ + month_first_ == 0) return DateOrder::kUnknown;
  return day_first_ >= month_first_ ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
}

std::string_view NameOf(DateOrder order) {
  if (order == DateOrder::kUnknown) return "auto";
  return order == DateOrder::kDayFirst ? "dmy" : "mdy";
}

DateOrder DateOrderNamed(std::string_view name) {
  return name == "dmy"   ? DateOrder::kDayFirst
         : name == "mdy" ? DateOrder::kMonthFirst
                         : DateOrder::kUnknown;
}

std::optional<double> ParseCell(std::string_view cell, const Field& field) {
  return field.type == ColumnType::kDatetime ? ParseDateOrMissing(cell, field.format.date_order)
                                             : ParseNumberOrMissing(cell, field.format);
}

absl::Status BadCellError(std::string_view place, const Field& field, std::string_view cell) {
  if (field.type != ColumnType::kDatetime)
    return NotANumberError(place, field.name, cell, field.format);
  std::string_view problem =
      "is not a date; write it as 2025-04-03 or 2025-04-03T14:30:00Z, or leave the cell empty for "
      "a missing value";
  if (DateOrderVote().Add(cell)) {
    problem =
        field.format.date_order == DateOrder::kUnknown
            ? "could have its day or its month first; write it as 2025-04-03, or say which with "
              "`options.date_order=dmy` or `options.date_order=mdy`, or in training with the "
              "column's option date_order"
        : field.format.date_order == DateOrder::kDayFirst
            ? "has its day and month in another order than the column, whose day comes first; "
              "write it as 2025-04-03, or name the file's order with `options.date_order=mdy`"
            : "has its day and month in another order than the column, whose month comes first; "
              "write it as 2025-04-03, or name the file's order with `options.date_order=dmy`";
  }
  return Error(reason::kMalformedValue, "{}, column {}: {} {}", place, Quote(field.name),
               Quote(cell), problem);
}

}  // namespace fitd
