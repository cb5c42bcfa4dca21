// Splits CSV text into cells. Everything that reads CSV goes through this one definition.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "engine/table/readers/row_parser.h"

namespace fitd {

enum class CsvFault {
  kNone,
  kNeedsMore,  // The text ends inside a row, and is not the end of the file.
  kOpenQuote,
};

struct CsvDialect {
  char separator = ',';            // A space stands for any run of spaces and tabs.
  bool backslash_escapes = false;  // Within quotes, \" is a quote and two backslashes are one.
};

// RFC 4180 with what people add to it: any line end, space around cells, and quotes inside cells
// that do not start with one.
class CsvCursor {
 public:
  // `width` is the number of cells in a row, or 2 while that is unknown. `whole` says that `text`
  // reaches the end of the file.
  CsvCursor(std::string_view text, size_t start, CsvDialect dialect, size_t width, bool whole)
      : text_(text),
        at_(text.begin() + start),
        separator_(dialect.separator),
        single_separator_(separator_ == ' ' ? kNoCharacter : separator_),
        backslash_escapes_(dialect.backslash_escapes),
        width_(width),
        whole_(whole) {}

  // Where the next cell starts, past any spaces.
  const char* CellStart() const { return SkipSpaces(at_); }
  const char* end() const { return text_.end(); }
  size_t offset() const { return at_ - text_.begin(); }
  CsvFault fault() const { return fault_; }
  // How many cells so far started with a quote, but had more after the closing one.
  size_t stray_quotes() const { return stray_quotes_; }

  // Whether the cell just read was the last of its row. Also true after a fault.
  bool row_ended() const { return row_ended_; }

  // At the start of a row: if it has only separators and spaces, passes it and returns true.
  bool SkipBlankRow();

  // The next cell, unquoted and trimmed. It is valid until the next call.
  std::string_view NextCell();

  // For a caller that has parsed the next cell by itself, up to `stop`: passes it if a separator or
  // line end follows there, and else returns false.
  bool EndCellAt(const char* stop) {
    if (stop != end() && *stop == single_separator_) {
      at_ = stop + 1;
      row_ended_ = false;
      return true;
    }
    if (stop != end() && !IsLineEnd(*stop)) return PassSpaces(stop);
    EndRowAt(stop);
    return true;
  }

  static bool IsLineEnd(char c) { return c == '\n' || c == '\r'; }

 private:
  static constexpr int kNoCharacter = 256;

  void EndRowAt(const char* stop);
  bool PassSpaces(const char* from);  // If they separate the cells.
  const char* FindClosingQuote(const char* from, const char* limit, bool& has_escapes) const;
  const char* SkipSpaces(const char* from) const {
    while (from != end() && (*from == ' ' || *from == '\t') && *from != single_separator_) ++from;
    return from;
  }
  bool ReadQuoted(const char* quote, std::string_view& cell);
  bool Fail(CsvFault fault);

  std::string_view text_;
  const char* at_;
  char separator_;
  int single_separator_;  // Unless runs of spaces separate.
  bool backslash_escapes_;
  size_t stray_quotes_ = 0;
  size_t width_;
  bool whole_;
  bool row_ended_ = true;
  CsvFault fault_ = CsvFault::kNone;
  std::string unescaped_;
};

// The number of line ends in `text`, where CR LF is one.
size_t CountLineEnds(std::string_view text);

}  // namespace fitd
