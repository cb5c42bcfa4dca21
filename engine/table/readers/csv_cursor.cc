#include "engine/table/readers/csv_cursor.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "engine/table/spelling.h"

namespace fitd {

bool CsvCursor::SkipBlankRow() {
  const char* stop = at_;
  while (stop != end() && (*stop == separator_ || *stop == ' ' || *stop == '\t')) ++stop;
  if (stop != end() && !IsLineEnd(*stop)) return false;
  EndRowAt(stop);
  return true;
}

std::string_view CsvCursor::NextCell() {
  const char* begin = CellStart();
  std::string_view cell;
  if (begin != end() && *begin == '"' && ReadQuoted(begin, cell)) return Trim(cell);
  const char* stop = begin;
  while (stop != end() && *stop != separator_ && !IsLineEnd(*stop)) ++stop;
  if (separator_ == ' ') stop = std::find(begin, stop, '\t');
  EndCellAt(stop);
  return Trim({begin, stop});
}

void CsvCursor::EndRowAt(const char* stop) {
  // A CR at the very end may be the first half of a CR LF.
  if (!whole_ && (stop == end() || (*stop == '\r' && stop + 1 == end()))) {
    fault_ = CsvFault::kNeedsMore;
  }
  if (stop != end() && *stop++ == '\r' && stop != end() && *stop == '\n') ++stop;
  at_ = stop;
  row_ended_ = true;
}

// Spaces at the end of a row separate nothing.
bool CsvCursor::PassSpaces(const char* from) {
  if (separator_ != ' ' || SkipSpaces(from) == from) return false;
  at_ = SkipSpaces(from);
  row_ended_ = false;
  if (at_ == end() || IsLineEnd(*at_)) EndRowAt(at_);
  return true;
}

const char* CsvCursor::FindClosingQuote(const char* from, const char* limit,
                                        bool& has_escapes) const {
  for (;; from += 2, has_escapes = true) {
    from = backslash_escapes_
               ? std::find_if(from, limit, [](char c) { return c == '"' || c == '\\'; })
               : static_cast<const char*>(std::memchr(from, '"', limit - from));
    if (from == nullptr || from == limit || (*from == '\\' && from + 1 == limit)) return nullptr;
    if (*from == '"' && (from + 1 == limit || from[1] != '"')) return from;
  }
}

// Returns false if the quote is just the first character of an unquoted cell.
bool CsvCursor::ReadQuoted(const char* quote, std::string_view& cell) {
  const char* limit = quote + std::min<size_t>(end() - quote, kMaxRowBytes);
  bool has_escapes = false;
  const char* close = FindClosingQuote(quote + 1, limit, has_escapes);
  cell = {quote + 1, close != nullptr ? close : limit};
  const char* line_end = std::find_if(cell.begin(), cell.end(), IsLineEnd);

  // Tab-separated files are often written with no quoting at all. There, a quote that would swallow
  // a row's worth of tabs along with a line end is an ordinary character.
  const bool tabs = separator_ == '\t';
  if (tabs && line_end != cell.end() &&
      static_cast<size_t>(std::count(cell.begin(), cell.end(), '\t')) + 1 >= width_) {
    return false;
  }
  if (close == nullptr) {
    if (!whole_ && limit == end()) return Fail(CsvFault::kNeedsMore);
    return !tabs && Fail(CsvFault::kOpenQuote);
  }
  if (!EndCellAt(separator_ == ' ' ? close + 1 : SkipSpaces(close + 1))) {
    ++stray_quotes_;
    return !tabs && line_end != cell.end() && Fail(CsvFault::kOpenQuote);
  }
  if (has_escapes || line_end != cell.end()) {
    unescaped_.clear();
    for (const char* c = cell.begin(); c != cell.end(); ++c) {
      const bool is_escape = backslash_escapes_ && *c == '\\' && (c[1] == '"' || c[1] == '\\');
      if (is_escape || *c == '"' || (*c == '\r' && c[1] == '\n')) ++c;
      unescaped_.push_back(*c == '\r' ? '\n' : *c);
    }
    cell = unescaped_;
  }
  return true;
}

bool CsvCursor::Fail(CsvFault fault) {
  fault_ = fault;
  row_ended_ = true;
  return true;
}

size_t CountLineEnds(std::string_view text) {
  if (text.empty()) return 0;
  size_t total = CsvCursor::IsLineEnd(text.back());
  // Byte-wide counters let the compiler use every lane of a vector.
  constexpr size_t kRun = 224;
  const char* bytes = text.begin();
  for (size_t begin = 0; begin + 1 < text.size(); begin += kRun) {
    const size_t end = std::min(begin + kRun, text.size() - 1);
    uint8_t count = 0;
    for (size_t i = begin; i < end; ++i) {
      count += (bytes[i] == '\n') | ((bytes[i] == '\r') & (bytes[i + 1] != '\n'));
    }
    total += count;
  }
  return total;
}

}  // namespace fitd
