// JSON files that are one object around the whole table, as web APIs and data frames write them.
#pragma once

#include <optional>

#include "engine/table/table.h"

namespace fitd {

// Such a file must be read whole. Past this, it is taken for a row, and so refused.
inline constexpr size_t kMaxJsonDocumentBytes = size_t{64} << 20;

// Whether more of a JSON file than its start, `text`, is needed to call UnwrapJsonRows().
bool MayBeJsonDocument(std::string_view text);

// If `text` is one object with the rows under a key, or with a table column by column: those rows
// as an array of objects. An object that has all of the `fields`, if any are given, is itself a
// row.
std::optional<SpillString> UnwrapJsonRows(std::string_view text, std::span<const Field> fields);

}  // namespace fitd
