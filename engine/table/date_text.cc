#include "engine/table/date_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <chrono>
#include <cmath>

#include <utility>
#include "engine/table/number_text.h"

namespace fitd {
namespace {

constexpr const char* kMonths[] = {"january",   "february", "march",    "april",
                                   "may",       "june",     "july",     "august",
                                   "september", "october",  "november", "december"};
constexpr const char* kWeekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                     "friday", "saturday", "sunday"};

// Their offsets in hours. CST, IST, BST and AST each name several zones, and so are left out.
constexpr std::pair<std::string_view, double> kZones[] = {
    {"WEST", 1}, {"WET", 0},    {"CEST", 2},  {"CET", 1},   {"EEST", 3},  {"EET", 2},
    {"MSK", 3},  {"SAST", 2},   {"HKT", 8},   {"SGT", 8},   {"JST", 9},   {"KST", 9},
    {"AWST", 8}, {"ACST", 9.5}, {"AEST", 10}, {"AEDT", 11}, {"NZST", 12}, {"NZDT", 13},
    {"EST", -5}, {"EDT", -4},   {"CDT", -5},  {"MST", -7},  {"MDT", -6},  {"PST", -8},
    {"PDT", -7}, {"AKST", -9},  {"AKDT", -8}, {"HST", -10}};

constexpr int kDefaultLastYear = 2068;  // As in POSIX.

// The year with the same last two digits in the century that ends in `last_year`.
int InCentury(int year, int last_year) {
  return last_year - ((last_year - year) % 100 + 100) % 100;
}

// A date as it stands. Where `in_doubt`, the day and month are the first and second number.
struct Written {
  int year = 0;
  int month = 0;
  int day = 0;
  bool in_doubt = false;
  bool has_short_year = false;
  bool may_be_season = false;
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
  DateScanner(std::string_view text, int last_year)
      : rest_(text), last_year_(last_year == 0 ? kDefaultLastYear : last_year) {}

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

  bool Year(bool may_be_short) {
    const size_t digits = Digits(written_.year, 4);
    written_.has_short_year = digits == 2;
    if (digits == 2) written_.year = InCentury(written_.year, last_year_);
    return digits == 4 || (digits == 2 && may_be_short);
  }

  // A month stands for its first day. With so little to go by, the year must be a likely one.
  bool EndsAsMonth() {
    written_.day = 1;
    return rest_.empty() && written_.year >= 1700 && written_.year < 2200;
  }

  bool Quarter() {
    int quarter = 0;
    Digits(quarter, 1);
    written_.month = 3 * quarter - 2;
    return quarter >= 1 && EndsAsMonth();
  }

  // After the year of 2023年4月5日, or of its Korean form.
  bool MarkedMonthAndDay() {
    Spaces();
    if (Digits(written_.month, 2) == 0 || !(Take("月") || Take("월"))) return false;
    if (rest_.empty()) return EndsAsMonth();
    Spaces();
    return Digits(written_.day, 2) > 0 && (Take("日") || Take("일"));
  }

  // After the year of 20230405T143000Z. Without the T it is a number, for DateOfNumber().
  bool CompactRest() {
    int time = 0;
    if (Digits(written_.month, 2) != 2 || Digits(written_.day, 2) != 2 || !Take("T") ||
        Digits(time, 6) != 6 || !Fraction())
      return false;
    const int hour = time / 10000;
    const int minute = time / 100 % 100;
    written_.seconds += 3600 * hour + 60 * minute + time % 100;
    return hour < 24 && minute < 60 && time % 100 <= 60 && Offset() && rest_.empty();
  }

  // After the day of "Wed Apr 5 14:30:00 UTC 2023", as Unix writes it.
  bool TimeAndThenYear() {
    const size_t space = rest_.rfind(' ');
    if (space == std::string_view::npos) return false;
    const std::string_view year = rest_.substr(space + 1);
    rest_ = rest_.substr(0, space);
    if (!Time() || !std::exchange(rest_, year).empty()) return false;
    return Year(/*may_be_short=*/false) && rest_.empty();
  }

  bool Date() {
    if ((written_.month = Name(kMonths)) > 0) {
      Separator();
      if (rest_.size() == 4 && std::ranges::all_of(rest_, absl::ascii_isdigit))
        return Year(/*may_be_short=*/false) && EndsAsMonth();
      if (Digits(written_.day, 2) == 0) return false;
      Ordinal();
      if (rest_.size() > 3 && rest_[3] == ':') return TimeAndThenYear();
      const size_t before = rest_.size();
      Separator();
      return rest_.size() < before && Year(/*may_be_short=*/false);
    }
    int first = 0;
    const size_t digits = Digits(first, 4);
    if (digits == 0 || digits == 3 || rest_.empty()) return false;
    if (digits == 4) {
      written_.year = first;
      if (Take("年") || Take("년")) return MarkedMonthAndDay();
      if (Take("Q") || Take("-Q") || Take(" Q")) return Quarter();
      if (absl::ascii_isdigit(rest_[0])) return CompactRest();
    }
    const std::string_view mark = rest_.substr(0, 1);
    if (rest_.size() > 1 && absl::ascii_isdigit(rest_[1])) {
      if (mark != "-" && mark != "/" && mark != ".") return false;
      Take(mark);
      if (digits == 2 && mark != "." && rest_.size() == 4 &&
          std::ranges::all_of(rest_, absl::ascii_isdigit)) {
        written_.month = first;
        return Year(/*may_be_short=*/false) && EndsAsMonth();
      }
      const size_t second_digits = Digits(written_.month, 2);
      if (!Take(mark)) {
        written_.may_be_season = written_.month == (first + 1) % 100;
        return digits == 4 && second_digits == 2 && mark != "." && EndsAsMonth();
      }
      if (digits == 4) return Digits(written_.day, 2) > 0;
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
    if (!Take("T") && !Take(":")) {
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
    if (Take("Z") || rest_.empty()) return true;
    for (const auto& [name, hours] : kZones) {
      if (!Take(name)) continue;
      written_.seconds -= 3600 * hours;
      return true;
    }
    if (!Take("UTC")) Take("GMT");
    const int sign = Take("+") ? 1 : Take("-") ? -1 : 0;
    if (sign == 0) return true;
    int hours = 0;
    int minutes = 0;
    const size_t digits = Digits(hours, 2);
    if (digits == 0 || (Take(":") ? Digits(minutes, 2) != 2 : Digits(minutes, 2) == 1))
      return false;
    written_.seconds -= sign * (3600 * hours + 60 * minutes);
    // Java and JavaScript add the zone's name.
    if ((rest_.starts_with('[') && rest_.ends_with(']')) ||
        (rest_.starts_with(" (") && rest_.ends_with(')')))
      rest_ = {};
    return hours < 24 && minutes < 60;
  }

  std::string_view rest_;
  int last_year_;
  Written written_;
};

}  // namespace

std::optional<double> ParseDate(std::string_view text, const ColumnFormat& format) {
  const DateOrder order = format.date_order;
  const std::optional<Written> written = DateScanner(text, format.last_year).Scan();
  if (!written) return std::nullopt;
  if (!written->in_doubt || order != DateOrder::kUnknown) {
    return written->Instant(written->in_doubt && order == DateOrder::kMonthFirst);
  }
  const std::optional<double> day_first = written->Instant(false);
  const std::optional<double> month_first = written->Instant(true);
  if (day_first && month_first && day_first != month_first) return std::nullopt;
  return day_first ? day_first : month_first;
}

std::optional<double> DateOfNumber(double number, Notation notation) {
  constexpr double kDayMilliseconds = 86400e3;
  // A few days of 1970 have as many milliseconds as later years have seconds.
  const bool may_be_seconds = number >= 1e8 && number < 1e10;
  if (notation == Notation::kUnixMilliseconds && std::abs(number) < 1e13 &&
      (!may_be_seconds || std::fmod(number, kDayMilliseconds) == 0))
    return number / 1000;
  if (may_be_seconds) return number;
  if (number >= 1e11 && number < 1e13) return number / 1000;
  const bool has_time = number >= 19e12 && number < 21e12;
  if (number != std::floor(number) || !(has_time || (number >= 19e6 && number < 21e6)))
    return std::nullopt;
  const std::string digits = FormatNumber(has_time ? number : number * 1e6);
  return ParseDate(digits.substr(0, 8) + "T" + digits.substr(8), {});
}

bool IsMissingDateMarker(std::string_view text) {
  return text == "NaT" || IsMissingMarker(text) ||
         (text.size() >= 8 && text.find_first_not_of("0-/.: T") == std::string_view::npos);
}

bool DateFormatVote::Add(std::string_view text) {
  const std::optional<Written> written = DateScanner(text, 0).Scan();
  if (!written) return false;
  may_be_seasons_ &= written->may_be_season;
  if (written->has_short_year) short_years_.set(written->year % 100);
  const bool day_first = written->Instant(false).has_value();
  if (!written->in_doubt) return day_first;
  const bool month_first = written->Instant(true).has_value();
  day_first_ += day_first && !month_first;
  month_first_ += month_first && !day_first;
  return day_first || month_first;
}

ColumnFormat DateFormatVote::Conclude(int this_year) const {
  ColumnFormat format;
  if (day_first_ + month_first_ > 0)
    format.date_order = day_first_ >= month_first_ ? DateOrder::kDayFirst : DateOrder::kMonthFirst;
  if (short_years_.none()) return format;
  // The run ends where the longest stretch of unused years begins. Of equal ones, the latest
  // counts.
  int end = 0;
  int unused = -1;
  for (int year = this_year + 10; year > this_year - 90; --year) {
    if (!short_years_[year % 100]) continue;
    int length = 0;
    while (!short_years_[(year + length + 1) % 100]) ++length;
    if (length > unused) std::tie(end, unused) = std::pair(year, length);
  }
  // Later rows may lie on either side of the run, so the unused years are divided between both.
  format.last_year = static_cast<int16_t>(unused == 0 ? this_year : end + (unused + 1) / 2);
  return format;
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

}  // namespace fitd
