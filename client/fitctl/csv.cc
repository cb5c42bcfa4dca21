#include "client/fitctl/csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/fitctl/terminal.h"

namespace fitd::fitctl {
namespace {

bool NeedsQuotes(const std::string& text) {
  // Readers skip an empty line, many trim a cell that has no quotes, and a spreadsheet may split
  // one at a semicolon or a tab.
  return text.empty() || text.front() == ' ' || text.back() == ' ' ||
         std::any_of(text.begin(), text.end(), [](char c) {
           return c == ',' || c == ';' || c == '\t' || c == '"' || c == '\n' || c == '\r';
         });
}

// A spreadsheet computes a cell that starts like this, also within quotes. A number is harmless.
bool LooksLikeFormula(std::string_view text) {
  const size_t start = text.find_first_not_of(" \t\r\n");
  if (start == std::string_view::npos ||
      std::string_view("=+-@").find(text[start]) == std::string_view::npos)
    return false;
  const std::string_view rest = text.substr(start + 1);
  if (text[start] == '=' || text[start] == '@' || rest.starts_with('-')) return true;
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  return !rest.empty() && (error != std::errc() || end != rest.end() || !std::isfinite(number));
}

}  // namespace

CsvWriter::CsvWriter() : to_terminal_(OutputIsTerminal()) {}

void CsvWriter::AppendText(const std::string& text) {
  const std::string printable = to_terminal_ ? Printable(text) : std::string();
  const std::string& cell = to_terminal_ ? printable : text;
  const std::string_view guard = LooksLikeFormula(cell) ? "'" : "";
  if (!NeedsQuotes(cell)) {
    buffer_.append(guard).append(cell);
    return;
  }
  buffer_.append("\"").append(guard);
  for (const char c : cell) buffer_.append(c == '"' ? 2 : 1, c);
  buffer_ += '"';
}

void CsvWriter::Add(const v1::Table& batch, int rows) {
  if (batch.columns().empty()) return;
  buffer_.clear();
  if (!wrote_header_) {
    for (const v1::Column& column : batch.columns()) {
      AppendText(column.name());
      buffer_ += ',';
    }
    buffer_.back() = '\n';
    wrote_header_ = true;
  }
  for (int row = 0; row < rows; ++row) {
    for (const v1::Column& column : batch.columns()) {
      if (row < column.strings_size()) {
        AppendText(column.strings(row));
      } else if (row < column.numbers_size() && !std::isnan(column.numbers(row))) {
        char digits[32];
        const char* end = std::to_chars(digits, std::end(digits), column.numbers(row)).ptr;
        buffer_.append(digits, end - digits);
      } else if (batch.columns_size() == 1) {
        AppendText("");
      }
      buffer_ += ',';
    }
    buffer_.back() = '\n';
  }
  Write(buffer_);
}

}  // namespace fitd::fitctl
