// Typed rows as a frame file, the one format with types that fitd writes without a helper.
// docs/compatibility/frame-file.md gives the layout.
#pragma once

#include "engine/table/table.h"

namespace fitd {

// A file is its head, its batches and its end.
std::string FrameHead(std::span<const Field> fields, size_t rows);
// `table` has at least one row.
std::string FrameBatch(std::span<const Field> fields, const Table& table);
std::string FrameEnd();

}  // namespace fitd
