// From Arrow's many types to the numbers and strings that fitd reads.
#pragma once

#include <arrow/array.h>

#include <vector>

#include "proto/arrow_pipe.h"

namespace fitd::arrow_pipe {

Kind KindOf(const arrow::DataType& type);

// It has `numbers`, or else `ends` and `text`.
struct PlainColumn {
  std::vector<double> numbers;
  std::vector<uint64_t> ends;
  std::string text;

  void SendTo(Channel& channel) const;
};

arrow::Result<PlainColumn> ToPlainColumn(const arrow::Array& array, bool as_numbers);

}  // namespace fitd::arrow_pipe
