#include "engine/table/type_inference.h"

#include <absl/container/flat_hash_set.h>
#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <chrono>

#include "engine/table/arrays.h"
#include "engine/table/conversion.h"
#include "engine/table/date_text.h"
#include "engine/table/number_inference.h"
#include "engine/table/spelling.h"
#include "engine/table/summary.h"

namespace fitd {
namespace {

int ThisYear() {
  return static_cast<int>(std::chrono::year_month_day(std::chrono::floor<std::chrono::days>(
                                                          std::chrono::system_clock::now()))
                              .year());
}

// Returns whether the column holds dates, and if so makes it that.
bool InferDates(std::span<const size_t> counts, InferredColumn& column) {
  DateFormatVote vote;
  CellCounter dates;
  CellCounter others;
  std::string_view first_stray;
  for (size_t code = 0; code < counts.size(); ++code) {
    const std::string_view category = column.values.categories[code];
    if (vote.Add(category)) {
      dates.Add(counts[code]);
    } else if (!IsMissingDateMarker(category)) {
      others.Add(counts[code]);
      if (first_stray.empty()) first_stray = category;
      if (others.distinct > 3 && 10 * others.rows > column.values.codes.size()) return false;
    }
  }
  if (vote.may_be_seasons() || (dates.rows <= others.rows && dates.distinct <= kFewCategories))
    return false;
  column.type = ColumnType::kDatetime;
  column.format = column.format.Or(vote.Conclude(ThisYear()));
  column.stray_value = first_stray;
  // If some cell is bad or ambiguous, the strings stay, and using them as dates names its line.
  if (auto instants = Converted(column.field(), column.values); instants.ok())
    column.values = *std::move(instants);
  return true;
}

// Whether a word of the name says that the column holds dates, as in "created_at" or "OrderDate".
bool IsNamedAsDate(std::string_view name) {
  std::string words;
  for (size_t i = 0; i < name.size(); ++i) {
    if (i > 0 && absl::ascii_isupper(name[i]) && absl::ascii_islower(name[i - 1])) words += ' ';
    words += absl::ascii_isalpha(name[i]) ? absl::ascii_tolower(name[i]) : ' ';
  }
  for (const absl::string_view word : absl::StrSplit(words, ' ')) {
    for (const char* hint : {"date", "datetime", "time", "timestamp", "ts", "at", "created",
                             "updated", "modified", "epoch"}) {
      if (word == hint) return true;
    }
  }
  return false;
}

// How the numbers spell dates, if they leave no doubt that they do. Each test fails at the first
// few cells of nearly any other column.
Notation DateNotationOf(const InferredColumn& column) {
  const auto all = [&](auto test) {
    return std::ranges::all_of(column.values.numbers,
                               [&](double value) { return std::isnan(value) || test(value); });
  };
  const auto has_distinct = [&](size_t count) {
    absl::flat_hash_set<double> seen;
    return std::ranges::any_of(column.values.numbers, [&](double value) {
      return !std::isnan(value) && seen.insert(value).second && seen.size() == count;
    });
  };
  const bool is_named = IsNamedAsDate(column.name);
  const size_t enough = is_named ? 1 : kFewCategories;
  const auto is_compact = [](double value) {
    return (value < 1e8 || value >= 1e13) && DateOfNumber(value, Notation::kPlain);
  };
  // From 1989 to 2039. Amounts may lie there too, so the name must say it.
  const auto is_recent = [](double seconds) { return seconds >= 6e8 && seconds < 2.2e9; };
  if ((all(is_compact) || (is_named && all(is_recent))) && has_distinct(enough))
    return Notation::kDateDigits;
  // An amount that is rounded to thousands has one chance in 60 to be whole minutes, and one that
  // is rounded further one in 3.
  const bool are_milliseconds =
      (is_named && all([&](double value) { return is_recent(value / 1000); }) && has_distinct(1)) ||
      (all([](double value) {
         return std::abs(value) < 5e12 && std::fmod(value, value >= 1e11 ? 60e3 : 86400e3) == 0;
       }) &&
       has_distinct(kFewCategories));
  return are_milliseconds ? Notation::kUnixMilliseconds : Notation::kPlain;
}

// Three bytes stand for a character of the scripts that use no spaces, and two of those for a word.
double CountWords(std::string_view text) {
  const auto wide = std::count_if(text.begin(), text.end(), [](unsigned char c) {
    return c >= 0xE0 && c <= 0xE9 && c != 0xE2;
  });
  const auto spaces =
      std::count_if(text.begin(), text.end(), [](char c) { return c == ' ' || c == '\n'; });
  return std::max(1.0 + spaces, wide / 2.0);
}

// Several words in a cell, and cells that seldom repeat.
bool HasWords(const Column& column) {
  constexpr size_t kSampleCategories = 1000;
  constexpr size_t kTooManyCategories = 255;
  const size_t categories = column.categories.size();
  const size_t filled =
      column.codes.size() - std::count(column.codes.begin(), column.codes.end(), kMissingCode);
  const size_t sample = std::min(categories, kSampleCategories);
  double words = 0;
  for (size_t i = 0; i < sample; ++i)
    words += CountWords(column.categories[i * categories / sample]) / sample;
  if (categories <= kFewCategories) return categories == filled && categories > 1 && words >= 4;
  return words >= 3 && (10 * categories >= 3 * filled || categories > kTooManyCategories);
}

// Lists such as "comedy|drama", whose items recur in many combinations.
bool HasTags(const StringList& cells) {
  const size_t sample = std::min<size_t>(cells.size(), 1000);
  absl::flat_hash_set<absl::string_view> tags;
  size_t lists = 0;
  for (size_t i = 0; i < sample; ++i) {
    const std::string_view cell = cells[i * cells.size() / sample];
    lists += cell.find_first_of("|;,") != std::string_view::npos ? 1 : 0;
    for (const absl::string_view tag :
         absl::StrSplit(absl::string_view(cell.data(), cell.size()), absl::ByAnyChar("|;,")))
      tags.insert(absl::StripAsciiWhitespace(tag));
    if (2 * tags.size() > sample) return false;
  }
  return sample > kFewCategories && 2 * lists > sample;
}

}  // namespace

ColumnType TypeOfStrings(const Column& strings) {
  return HasWords(strings) || HasTags(strings.categories) ? ColumnType::kText
                                                          : ColumnType::kCategory;
}

bool InferArrays(InferredColumn& column) {
  const StringList& categories = column.values.categories;
  for (size_t code = 0; code < categories.size(); ++code) {
    if (!LooksLikeArray(categories[code])) return false;
  }
  column.type = ColumnType::kArray;
  // If some cell is bad, the strings stay, and using them as arrays names its row.
  if (auto arrays = Converted(column.field(), column.values); arrays.ok())
    column.values = *std::move(arrays);
  return true;
}

void InferBooleans(InferredColumn& column) {
  column.format.booleans = std::ranges::all_of(column.values.numbers, [](double value) {
    return value == 0 || value == 1 || std::isnan(value);
  });
}

void InferFromNumbers(InferredColumn& column) {
  if (column.type != ColumnType::kNumber || column.values.type != ColumnType::kNumber ||
      !column.format.unit.empty() || column.format.notation != Notation::kPlain)
    return;
  const std::span<const double> numbers = column.values.numbers;
  InferBooleans(column);
  const Notation notation = column.format.booleans ? Notation::kPlain : DateNotationOf(column);
  if (notation == Notation::kPlain) return;
  SpillVector<double> instants;
  instants.reserve(numbers.size());
  for (const double number : numbers)
    instants.push_back(DateOfNumber(number, notation).value_or(kMissing));
  column.type = ColumnType::kDatetime;
  column.format.notation = notation;
  column.values = NumberColumn(std::move(instants));
  column.keeps_spelling = false;
}

InferredColumn InferColumn(std::string name, Column strings, const ColumnFormat& known) {
  const SpillVector<size_t> counts =
      CountCategories(strings, Rows::All(strings.codes.size())).counts;
  InferredColumn column{.name = std::move(name),
                        .type = ColumnType::kCategory,
                        .values = std::move(strings),
                        .format = known};
  // A few that recur, such as "[0, 10]", are more likely the names of ranges.
  const bool varied =
      counts.size() > kFewCategories || (!counts.empty() && std::ranges::max(counts) == 1);
  if (varied && InferArrays(column)) return column;
  if (!InferNumbers(counts, column) && column.stray_value.empty() && !InferDates(counts, column)) {
    column.type = TypeOfStrings(column.values);
  }
  return column;
}

InferredColumn InferLoneColumn(std::string name, Column strings, const ColumnFormat& known) {
  const DecimalMarkVotes votes = known.decimal_mark == 0 ? VotesOf(strings) : DecimalMarkVotes();
  ColumnFormat own = InferNumberFormats({&votes, 1}, ',').columns[0];
  // A typed number such as 1.125 may stand among the strings.
  if (own.decimal_mark == ',' && votes.points.doubtful > 0) own = {};
  return InferColumn(std::move(name), std::move(strings), known.Or(own));
}

}  // namespace fitd
