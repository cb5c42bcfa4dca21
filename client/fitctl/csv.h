// Tables as CSV (RFC 4180), with numbers that read back exactly, and an apostrophe before any text
// that a spreadsheet would take for a formula.
#pragma once

#include <string>
#include <string_view>

#include "fitd/v1/data.pb.h"

namespace fitd::fitctl {

// Spells the batches of one table, under one header.
class CsvWriter {
 public:
  // A file gets labels as they were written, but a terminal must not obey them.
  explicit CsvWriter(bool to_terminal) : to_terminal_(to_terminal) {}

  // The batch's lines, which last until the next call.
  std::string_view Lines(const v1::Table& batch);

 private:
  void AppendText(const std::string& text);
  void AppendNumber(double number);

  bool to_terminal_;
  bool wrote_header_ = false;
  std::string buffer_;
};

}  // namespace fitd::fitctl
