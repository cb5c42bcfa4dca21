// Tables as CSV (RFC 4180), with numbers that read back exactly, and an apostrophe before any text
// that a spreadsheet would take for a formula.
#pragma once

#include <string>
#include <string_view>

#include "fitd/v1/data.pb.h"

namespace fitd {

// Spells the batches of one table, under one header.
class CsvWriter {
 public:
  // Texts are written as they are, or else as `escape` gives them, as for a terminal.
  explicit CsvWriter(std::string (*escape)(std::string_view) = nullptr) : escape_(escape) {}

  // The batch's lines, which last until the next call.
  std::string_view Lines(const v1::Table& batch);

 private:
  void AppendText(const std::string& text);
  void AppendNumber(double number);

  std::string (*escape_)(std::string_view);
  bool wrote_header_ = false;
  std::string buffer_;
};

}  // namespace fitd
