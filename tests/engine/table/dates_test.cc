#include <ctime>

#include "engine/base/random.h"
#include "engine/table/date_text.h"
#include "tests/support/status_matchers.h"
#include "tests/support/tables.h"

namespace fitd {
namespace {

using enum DateOrder;

TEST(ParseDate, ReadsWhatTheSystemWrites) {
  const std::vector<std::pair<const char*, DateOrder>> formats = {
      {"%Y-%m-%dT%H:%M:%SZ", kUnknown},        {"%Y/%m/%d %H:%M:%S +00:00", kUnknown},
      {"%a, %d %b %Y %H:%M:%S GMT", kUnknown}, {"%B %d, %Y %I:%M:%S %p", kUnknown},
      {"%d.%m.%Y %H:%M:%S", kDayFirst},        {"%m/%d/%Y %I:%M:%S %p", kMonthFirst}};
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const time_t instant = static_cast<time_t>(random.Below(8'000'000'000)) - 3'000'000'000;
    tm parts{};
    gmtime_r(&instant, &parts);
    for (const auto& [format, order] : formats) {
      std::string text(64, ' ');
      text.resize(strftime(text.data(), text.size(), format, &parts));
      ASSERT_EQ(ParseDate(text, {order}), instant) << text;
    }
  }
}

TEST(ParseDate, OffsetsAndFractionsCount) {
  EXPECT_EQ(ParseDate("1970-01-01T05:30:00.25+05:30", {kUnknown}), 0.25);
  EXPECT_EQ(ParseDate("1970-01-01 00:00 -0100", {kUnknown}), 3600);
}

TEST(ParseDate, GuessesNothing) {
  for (const char* text : {"03/04/2025", "2025-02-29", "2025-01-01 25:00", "1.2.10", "2025-13",
                           "12:30", "2025-01-01 9:00 CST"}) {
    EXPECT_EQ(ParseDate(text, {kUnknown}), std::nullopt) << text;
  }
}

TEST(ParseDate, ReadsMonthsZoneNamesAndOtherScripts) {
  for (const auto& [text, iso] : {std::pair("2025-04", "2025-04-01"),
                                  {"04/2025", "2025-04-01"},
                                  {"April 2025", "2025-04-01"},
                                  {"2025Q2", "2025-04-01"},
                                  {"Thu Apr  3 14:30:00 +0100 2025", "2025-04-03 13:30"},
                                  {"03/Apr/2025:14:30:00 -0100", "2025-04-03 15:30"},
                                  {"Thu Apr 03 2025 14:30:00 GMT+0200 (CEST)", "2025-04-03 12:30"},
                                  {"2025年4月3日", "2025-04-03"},
                                  {"20250403T143000Z", "2025-04-03 14:30"},
                                  {"2025-04-03 14:30 CEST", "2025-04-03 12:30"},
                                  {"2025-04-03 2:30 PM PST", "2025-04-03 22:30"}}) {
    EXPECT_EQ(ParseDate(text, {}), ParseDate(iso, {}).value()) << text;
  }
}

TEST(DateFormatVote, KeepsTwoDigitYearsInOneRun) {
  const auto years = [](int first, int last) {
    DateFormatVote vote;
    const auto written = [](int year) { return fmt::format("25/06/{:02}", year % 100); };
    for (int year = first; year <= last; ++year) vote.Add(written(year));
    const ColumnFormat format = vote.Conclude(/*this_year=*/2026);
    for (int year = first; year <= last; ++year)
      EXPECT_EQ(ParseDate(written(year), format), ParseDate(fmt::format("{}-06-25", year), {}))
          << year;
  };
  years(1940, 2005);
  years(1955, 1965);
  years(2020, 2034);
}

absl::StatusOr<Cells> ReadDates(const std::string& csv, DateOrder order = kUnknown) {
  FITD_ASSIGN_OR_RETURN(const Dataset dataset, Infer(csv, {.date_order = order}));
  EXPECT_EQ(dataset.columns[0].type, ColumnType::kDatetime);
  FITD_ASSIGN_OR_RETURN(const Table table, dataset.Read(std::vector{dataset.columns[0].field()}));
  return CellsOf(table);
}

TEST(InferFile, OneRowDecidesWhetherTheDayComesFirst) {
  EXPECT_EQ(ReadDates("d\n02/01/1970\n13/01/1970\nN/A\n").value(),
            (Cells{{"86400"}, {"1036800"}, {""}}));
  EXPECT_EQ(ReadDates("d\n01/02/1970\n01/13/1970\n").value(), (Cells{{"86400"}, {"1036800"}}));
  EXPECT_EQ(ReadDates("d\n01/02/1970\n", kMonthFirst).value(), (Cells{{"86400"}}));
  EXPECT_TRUE(Refused(ReadDates("d\n01/01/1970\n01/02/1970\n"), reason::kMalformedValue,
                      {"line 3", "\"d\"", "options.date_order"}));
  EXPECT_TRUE(Refused(ReadDates("d\n13/01/1970\n14/01/1970\n01/15/1970\n"), reason::kMalformedValue,
                      {"line 4", "another order"}));
}

}  // namespace
}  // namespace fitd
