// The levels that a category's training rows have, whatever they are encoded as.
#pragma once

#include "engine/features/column_encoder.h"
#include "engine/features/level_index.h"

namespace fitd {

// Among more levels than this, the rare ones are pooled.
inline constexpr size_t kMaxUnpooledLevels = 64;
// A level with fewer training rows is rare.
inline constexpr size_t kRareRows = 5;

// The spellings that mean one level, the commonest first.
struct Level {
  std::vector<std::string> spellings;
  size_t rows = 0;
  bool fills_gaps = false;

  const std::string& name() const { return spellings.front(); }
};

// The levels of the training rows, the commonest first. The options `case` and `impute` apply.
std::vector<Level> GatherLevels(const EncoderInput& input);

std::vector<Warning> SpellingWarnings(const std::string& column, std::span<const Level> levels);

// Those, and one if keeping only the first `kept` levels apart loses much.
std::vector<Warning> PoolingWarnings(const std::string& column, std::span<const Level> levels,
                                     size_t kept);

// Which id each cell of a category stands for.
struct LevelIds {
  std::vector<std::string> spellings;
  std::vector<int32_t> ids;  // Of each spelling.
  int32_t gap_id = kGapCode;
  bool keep_case = false;

  void Add(const Level& level, int32_t id);
  LevelIndex Index() const { return {spellings, ids, keep_case}; }

  // The id of a row of a column that Index() has bound; below 0 if it has none.
  auto Reader(const BoundColumn& bound) const {
    return [codes = bound.column->codes.data(), known = bound.ids.data(),
            gap = gap_id](size_t row) { return codes[row] == kGapCode ? gap : known[codes[row]]; };
  }

  void Save(ArchiveWriter out) const;
  static absl::StatusOr<LevelIds> Load(const ArchiveReader& in, size_t id_count);
};

}  // namespace fitd
