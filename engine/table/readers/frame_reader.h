// A data frame as the Python package sends it: Arrow's buffers with little around them, so that
// neither side needs an Arrow library. docs/compatibility/frame-file.md gives the layout.
#pragma once

#include <memory>

#include "engine/table/readers/batch_reader.h"

namespace fitd {

inline constexpr std::string_view kFrameSignature = "\211FRAME\r\n";
inline constexpr uint64_t kFrameVersion = 1;

// It views `bytes`, which may be anything at all.
std::unique_ptr<BatchReader> MakeFrameReader(std::string_view bytes);

}  // namespace fitd
