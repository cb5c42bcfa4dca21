// Tables as CSV (RFC 4180), with numbers that read back exactly, and an apostrophe before any text
// that a spreadsheet would take for a formula.
#pragma once

#include <string>

#include "fitd/v1/data.pb.h"

namespace fitd::fitctl {

// Writes the batches of one table to standard output, under one header.
class CsvWriter {
 public:
  CsvWriter();

  void Add(const v1::Table& batch, int rows);

 private:
  void AppendText(const std::string& text);

  // A file gets labels as they were written, but a terminal must not obey them.
  bool to_terminal_;
  bool wrote_header_ = false;
  std::string buffer_;
};

}  // namespace fitd::fitctl
