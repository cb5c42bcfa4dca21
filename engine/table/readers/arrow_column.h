// The cells of an Arrow array as numbers or as text. The helper that decodes Parquet compiles this
// too, so a column reads the same from a file as from memory. It needs nothing else of the engine.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "fitd/arrow_c_data.h"
#include "proto/arrow_pipe.h"

namespace fitd {

arrow_pipe::Kind KindOf(const ArrowSchema& schema);

// It views an array whose kind is not kUnsupported.
class ArrowColumn {
 public:
  ArrowColumn(const ArrowSchema& schema, const ArrowArray& array);

  // Whether the array has the buffers and children that its schema calls for. What they hold is
  // trusted.
  static bool IsComplete(const ArrowSchema& schema, const ArrowArray& array);

  // For the kinds that can be read as numbers: those of the rows from `first`, with NaN for null.
  void ReadNumbers(int64_t first, std::span<double> out) const;
  // Adds nothing for null or NaN.
  void AppendText(int64_t row, std::string& text) const {
    if (!IsNull(row)) append_(array_.offset + row, text);
  }

 private:
  bool IsNull(int64_t row) const;

  const ArrowSchema& schema_;
  const ArrowArray& array_;
  std::function<void(int64_t slot, std::string& text)> append_;
};

}  // namespace fitd
