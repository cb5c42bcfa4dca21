#include "engine/table/row_hashes.h"

#include <bit>

#include "engine/base/hash.h"
#include "engine/base/parallel.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr uint64_t kMissingCell = 0x6D697373696E6721;

uint64_t RoundedBits(double value) {
  constexpr int kDroppedBits = 16;
  const uint64_t half = uint64_t{1} << (kDroppedBits - 1);
  return std::isnan(value) ? kMissingCell
                           : (std::bit_cast<uint64_t>(value + 0.0) + half) >> kDroppedBits;
}

// One multiplication for each cell keeps the pass as fast as memory.
uint64_t AddCell(uint64_t hash, uint64_t cell) {
  hash = (hash ^ cell) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace

uint64_t HashNumber(double value) { return MixBits(RoundedBits(value)); }

std::vector<uint64_t> HashRows(const Table& table, std::span<const uint32_t> columns) {
  std::vector<std::vector<uint64_t>> of_level(columns.size());
  ParallelFor(columns.size(), [&](size_t i) {
    const Column& column = table.columns[columns[i]];
    for (size_t code = 0; code < column.levels.size(); ++code) {
      const std::string_view level = column.levels[code];
      of_level[i].push_back(HashText(column.type == ColumnType::kArray ? level : Trim(level)));
    }
  });
  std::vector<uint64_t> hashes(table.rows, 1);
  ParallelBlocks(table.rows, 2048, [&](size_t begin, size_t end) {
    for (size_t i = 0; i < columns.size(); ++i) {
      const Column& column = table.columns[columns[i]];
      if (column.type == ColumnType::kNumber) {
        for (size_t row = begin; row < end; ++row)
          hashes[row] = AddCell(hashes[row], RoundedBits(column.numbers[row]));
        continue;
      }
      for (size_t row = begin; row < end; ++row) {
        const int32_t code = column.codes[row];
        hashes[row] = AddCell(hashes[row], code == kGapCode ? kMissingCell : of_level[i][code]);
      }
    }
    for (size_t row = begin; row < end; ++row) hashes[row] = MixBits(hashes[row]);
  });
  return hashes;
}

}  // namespace fitd
