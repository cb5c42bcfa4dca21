#pragma once

#include <span>

namespace fitd {

// The scripts that build the catalog's schema, in order.
std::span<const char* const> Migrations();

struct RecordTable {
  const char* name;
  const char* key;
};

// The tables that a copy or backup takes, each after those that it refers to. The others describe
// running processes, and where the blobs are.
std::span<const RecordTable> RecordTables();

}  // namespace fitd
