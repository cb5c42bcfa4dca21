#include "client/fitctl/csv.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "client/fitctl/terminal.h"

namespace fitd::fitctl {
namespace {

bool NeedsQuotes(const std::string& text) {
  // Readers skip an empty line, and many trim a cell that has no quotes.
  return text.empty() || text.front() == ' ' || text.back() == ' ' ||
         std::any_of(text.begin(), text.end(),
                     [](char c) { return c == ',' || c == '"' || c == '\n' || c == '\r'; });
}

}  // namespace

CsvWriter::CsvWriter() : to_terminal_(OutputIsTerminal()) {}

void CsvWriter::AppendText(const std::string& text) {
  const std::string printable = to_terminal_ ? Printable(text) : std::string();
  const std::string& cell = to_terminal_ ? printable : text;
  if (!NeedsQuotes(cell)) {
    buffer_ += cell;
    return;
  }
  buffer_ += '"';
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
