// Tells whether a table consists of a model's training rows, without holding any of them.
#pragma once

#include <array>

#include "engine/base/archive.h"
#include "engine/runtime/labels.h"
#include "engine/table/table.h"

namespace fitd {

// A table that a model was trained on. The keys and the labels are for all of its rows.
struct KeyedTable {
  const Table& table;
  const Labels& labels;
  bool hashes_targets;
  std::span<const uint32_t> hashed_inputs;  // Those that tell rows apart.
  size_t key_inputs;                        // The first so many of those make a row's key.
  std::span<const uint64_t> row_keys;
  std::span<const RowIndex> rows;  // All that could be used, the held-out ones included.
};

// A Bloom filter of the rows of one fit. Of a large table it has only the rows whose key is small,
// and the same rule samples the rows that are looked up.
class SeenRows {
 public:
  // `rows` are those that were fitted on.
  static SeenRows Of(const KeyedTable& source, std::span<const RowIndex> rows);
  static absl::StatusOr<SeenRows> Load(const ArchiveReader& in, size_t inputs);
  void Save(ArchiveWriter out) const;

  // The fraction of `rows` that the fit saw, if that is clearly more than new rows would have in
  // common with it; else 0. The table starts with the model's inputs, and the ground truth is for
  // all of its rows.
  double FractionIn(const Table& table, const Labels& ground_truth,
                    std::span<const RowIndex> rows) const;

  // Those of `rows` that the fit certainly did not see. Of a large fit that is only the sample.
  std::vector<RowIndex> Unseen(const Table& table, const Labels& ground_truth,
                               std::span<const RowIndex> rows) const;

 private:
  struct Matches;

  bool MayHold(uint64_t hash) const;
  SpillVector<uint64_t> KeysOf(const Table& table) const;

  Matches Match(const Table& table, const Labels& ground_truth,
                std::span<const RowIndex> rows) const;
  std::vector<RowIndex> SampleOf(std::span<const uint64_t> keys,
                                 std::span<const RowIndex> rows) const;
  bool HasTooFewNewRows(const Matches& matches) const;
  bool HasTooManyRareRows(const Matches& matches) const;
  double FalseMatches() const;

  std::vector<uint32_t> inputs_;
  uint64_t key_inputs_ = 0;  // As in KeyedTable.
  // Sums of the keys and targets, which no order changes: of the fit's rows, and of the whole
  // table's.
  std::array<uint64_t, 2> sums_ = {};
  double fitted_fraction_ = 1;
  uint64_t largest_key_ = 0;
  std::vector<uint64_t> bits_;
  // The number of the filter's distinct rows that stand once, twice and so on, and last all others.
  std::array<uint32_t, 8> rows_by_count_ = {};
  double rows_ = 1;         // In the filter, with repeats.
  double coincidence_ = 0;  // The fraction of new rows that is expected to equal a training row.
};

}  // namespace fitd
