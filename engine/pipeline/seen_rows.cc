#include "engine/pipeline/seen_rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/base/hash.h"
#include "engine/pipeline/training_plan.h"
#include "engine/table/row_hashes.h"

namespace fitd {
namespace {

// With three probes, a byte for each row takes 3% of all other rows for seen. That is too many for
// guessing to recover a row, and few enough to measure an overlap.
constexpr size_t kMaxFilteredRows = 16'384;
constexpr size_t kRowsPerWord = 8;
constexpr double kLeastOverlap = 0.02;
// However many copies the training rows had, most of a new table's rows should not be among them.
constexpr double kMostCopies = 0.5;
constexpr double kSureZ = 4;

uint64_t WithTargets(uint64_t hash, const Truth& truth, RowIndex row) {
  if (!truth.classes.empty()) hash = MixBits(hash + truth.classes[row]);
  for (const std::vector<double>& target : truth.targets)
    hash = MixBits(hash ^ HashNumber(target[row]));
  return hash;
}

std::array<uint64_t, 3> ProbesOf(uint64_t hash, size_t words) {
  std::array<uint64_t, 3> probes;
  for (uint64_t& probe : probes) probe = (hash = MixBits(hash + 1)) % (64 * words);
  return probes;
}

}  // namespace

SeenRows SeenRows::Of(const TrainingPlan& plan, std::span<const RowIndex> rows) {
  SeenRows seen;
  seen.inputs_ = plan.hashed_inputs;
  seen.largest_hash_ =
      rows.size() <= kMaxFilteredRows ? UINT64_MAX : UINT64_MAX / rows.size() * kMaxFilteredRows;
  const Truth none;
  const Truth& truth = IsSupervised(plan.outcome.task) ? plan.truth : none;
  struct Equal {
    size_t rows = 0;
    bool are_copies = false;
  };
  absl::flat_hash_map<uint64_t, Equal> equals;
  for (const RowIndex row : rows) {
    const uint64_t hash = WithTargets(plan.row_hashes[row], truth, row);
    if (hash > seen.largest_hash_) continue;
    Equal& equal = equals[hash];
    ++equal.rows;
    equal.are_copies |= plan.truth.HasCopies(row);
  }
  seen.bits_.resize(equals.size() / kRowsPerWord + 1);
  // A new row equals a training row about as often as a training row equals another (Good, 1953).
  // A large table's sample may miss its few distinct rows, so the estimate starts from 1 in 1.
  double all = 1;
  double repeated = 1;
  double by_chance = 1;
  for (const auto& [hash, equal] : equals) {
    for (const uint64_t probe : ProbesOf(hash, seen.bits_.size()))
      seen.bits_[probe / 64] |= uint64_t{1} << probe % 64;
    const auto count = static_cast<double>(equal.rows);
    all += count;
    repeated += count > 1 ? count : 0;
    by_chance += count > 1 && !equal.are_copies ? count : 0;
  }
  seen.coincidence_ = std::min(repeated / all, std::max(by_chance / all, kMostCopies));
  return seen;
}

double SeenRows::FractionIn(const Table& table, const Truth& truth,
                            std::span<const RowIndex> rows) const {
  const std::vector<uint64_t> hashes = HashRows(table, inputs_);
  absl::flat_hash_map<uint64_t, size_t> counts;
  for (const RowIndex row : rows) {
    if (const uint64_t hash = WithTargets(hashes[row], truth, row); hash <= largest_hash_)
      ++counts[hash];
  }
  if (counts.empty()) return 0;
  size_t sampled = 0;
  size_t squares = 0;
  size_t found = 0;
  const auto is_set = [&](uint64_t probe) { return (bits_[probe / 64] >> probe % 64 & 1) != 0; };
  for (const auto& [hash, count] : counts) {
    sampled += count;
    squares += count * count;
    found += std::ranges::all_of(ProbesOf(hash, bits_.size()), is_set) ? count : 0;
  }
  double set_bits = 0;
  for (const uint64_t word : bits_) set_bits += std::popcount(word);
  const double false_matches = std::pow(set_bits / static_cast<double>(64 * bits_.size()), 3);
  const double expected = false_matches + (1 - false_matches) * coincidence_;
  const double fraction = static_cast<double>(found) / static_cast<double>(sampled);
  // Equal rows match or miss together.
  const double std_error = std::sqrt(expected * (1 - expected) * static_cast<double>(squares)) /
                           static_cast<double>(sampled);
  if (fraction <= expected + kLeastOverlap + kSureZ * std_error) return 0;
  return (fraction - false_matches) / (1 - false_matches);
}

void SeenRows::Save(ArchiveWriter out) const {
  out.Put("inputs", inputs_);
  out.PutScalar("largest_hash", largest_hash_);
  out.Put("bits", bits_);
  out.PutScalar("coincidence", coincidence_);
}

absl::StatusOr<SeenRows> SeenRows::Load(const ArchiveReader& in, size_t inputs) {
  SeenRows seen;
  FITD_ASSIGN_OR_RETURN(const auto own, in.Get<uint32_t>("inputs"));
  if (own.size() > inputs || std::ranges::any_of(own, [&](uint32_t i) { return i >= inputs; }))
    return in.Damaged("inputs", "is out of range");
  seen.inputs_.assign(own.begin(), own.end());
  FITD_ASSIGN_OR_RETURN(seen.largest_hash_, in.GetScalar<uint64_t>("largest_hash"));
  FITD_ASSIGN_OR_RETURN(const auto bits, in.Get<uint64_t>("bits"));
  if (bits.empty()) return in.Damaged("bits", "is empty");
  seen.bits_.assign(bits.begin(), bits.end());
  FITD_ASSIGN_OR_RETURN(seen.coincidence_, in.GetScalar<double>("coincidence"));
  if (!(seen.coincidence_ >= 0 && seen.coincidence_ <= 1))
    return in.Damaged("coincidence", "is out of range");
  return seen;
}

}  // namespace fitd
