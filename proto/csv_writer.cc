#include "proto/csv_writer.h"

#include <algorithm>
#include <charconv>
#include <cmath>

namespace fitd {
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
  if (rest.find_first_not_of("0123456789.,") == std::string_view::npos) return false;
  double number = 0;
  const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
  return error != std::errc() || end != rest.end() || !std::isfinite(number);
}

}  // namespace

void CsvWriter::AppendText(const std::string& text) {
  const std::string printable = escape_ != nullptr ? escape_(text) : std::string();
  const std::string& cell = escape_ != nullptr ? printable : text;
  const std::string_view guard = LooksLikeFormula(cell) ? "'" : "";
  if (!NeedsQuotes(cell)) {
    buffer_.append(guard).append(cell);
    return;
  }
  buffer_.append("\"").append(guard);
  for (const char c : cell) buffer_.append(c == '"' ? 2 : 1, c);
  buffer_ += '"';
}

void CsvWriter::AppendNumber(double number) {
  char digits[32];
  // The shortest spelling of row 100000 would be 1e+05.
  const bool whole = std::abs(number) < 1e15 && number == std::floor(number);
  const char* end =
      whole ? std::to_chars(digits, std::end(digits), number, std::chars_format::fixed).ptr
            : std::to_chars(digits, std::end(digits), number).ptr;
  buffer_.append(digits, end - digits);
}

std::string_view CsvWriter::Lines(const v1::Table& batch) {
  if (batch.columns().empty()) return "";
  const int rows = std::max(batch.columns(0).strings_size(), batch.columns(0).numbers_size());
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
        AppendNumber(column.numbers(row));
      } else if (batch.columns_size() == 1) {
        AppendText("");
      }
      buffer_ += ',';
    }
    buffer_.back() = '\n';
  }
  return buffer_;
}

}  // namespace fitd
