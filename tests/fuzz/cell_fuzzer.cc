// Any cell is read as a date, as a number and as words without harm.
#include "engine/features/text/words.h"
#include "engine/table/cells.h"
#include "engine/table/date_text.h"
#include "engine/table/number_text.h"
#include "engine/table/quantity_text.h"
#include "engine/table/spelling.h"
#include "tests/fuzz/require.h"

namespace fitd {
namespace {

void Check(std::string_view cell) {
  const std::optional<double> plain = ParseDate(cell, {DateOrder::kUnknown});
  const std::optional<double> day_first = ParseDate(cell, {DateOrder::kDayFirst});
  const std::optional<double> month_first = ParseDate(cell, {DateOrder::kMonthFirst});
  Require(!plain || plain == day_first || plain == month_first,
          "a date needs no order only if one agrees");
  Require(DateFormatVote().Add(cell) == (day_first || month_first),
          "the vote counts what can be read");
  Require(!plain || std::abs(*plain) < 1e12, "a date has a year of four digits");

  if (const std::optional<double> number = ParseNumber(cell)) {
    Require(ParseNumber(FormatNumber(*number)) == number, "a number reads back");
  }

  for (const char mark : {'\0', '.', ','}) {
    for (const Notation notation :
         {Notation::kPlain, Notation::kMinutesFirst, Notation::kUnixMilliseconds}) {
      const ColumnFormat format{.decimal_mark = mark,
                                .digit_grouping = mark != 0,
                                .booleans = true,
                                .notation = notation,
                                .last_year = 2030,
                                .unit = std::string(SplitQuantity(cell).unit)};
      for (const ColumnType type : {ColumnType::kNumber, ColumnType::kDatetime}) {
        const std::optional<double> value = ParseCell(cell, type, format);
        Require(value ? !std::isinf(*value)
                      : IsValidText(MessageOf(BadCellError("row 1", {"x", type}, cell))),
                "a cell is finite or missing, or its refusal is valid text");
      }
    }
  }
  if (!IsValidText(cell)) return;
  WordSplitter splitter;
  for (const std::string_view word : splitter.Split(cell)) {
    Require(!word.empty() && word.size() <= WordSplitter::kMaxWordBytes && IsValidText(word),
            "a word is short, valid text");
    Require(word.find(' ') == std::string_view::npos, "a space ends a word");
  }
}

}  // namespace
}  // namespace fitd

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  fitd::Check({reinterpret_cast<const char*>(data), size});
  return 0;
}
