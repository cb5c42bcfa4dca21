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

uint64_t HashCategory(const Column& column, size_t code) {
  const std::string_view category = column.categories[code];
  return HashText(column.type == ColumnType::kArray ? category : Trim(category));
}

uint64_t AddCell(uint64_t hash, uint64_t cell) {
  hash = (hash ^ cell) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 29);
}

}  // namespace

uint64_t HashNumber(double value) { return MixBits(RoundedBits(value)); }

SpillVector<uint64_t> HashRows(const Table& table, std::span<const uint32_t> columns, Rows rows) {
  // Only where categories stand more than once does it pay to hash them beforehand.
  std::vector<std::vector<uint64_t>> of_category(columns.size());
  ParallelFor(columns.size(), [&](size_t i) {
    const Column& column = table.columns[columns[i]];
    if (2 * column.categories.size() > rows.size()) return;
    for (size_t code = 0; code < column.categories.size(); ++code)
      of_category[i].push_back(HashCategory(column, code));
  });
  SpillVector<uint64_t> hashes(rows.size(), 1);
  ParallelBlocks(rows.size(), 2048, [&](size_t begin, size_t end) {
    const std::span<uint64_t> own = std::span(hashes).subspan(begin, end - begin);
    for (size_t i = 0; i < columns.size(); ++i) {
      const Column& column = table.columns[columns[i]];
      if (column.type == ColumnType::kNumber) {
        rows.Slice(begin, end).ForEach([&](size_t at, size_t row) {
          own[at] = AddCell(own[at], RoundedBits(column.numbers[row]));
        });
        continue;
      }
      rows.Slice(begin, end).ForEach([&](size_t at, size_t row) {
        const int32_t code = column.codes[row];
        own[at] = AddCell(own[at], code == kMissingCode     ? kMissingCell
                                   : of_category[i].empty() ? HashCategory(column, code)
                                                            : of_category[i][code]);
      });
    }
    for (uint64_t& hash : own) hash = MixBits(hash);
  });
  return hashes;
}

}  // namespace fitd
