#include "engine/runtime/training_summary/seen_rows.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "engine/base/hash.h"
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
constexpr double kSureZ = 3.3;

uint64_t WithTargets(uint64_t hash, const Labels& ground_truth, RowIndex row) {
  if (!ground_truth.classes.empty()) hash = MixBits(hash + ground_truth.classes[row]);
  for (const std::span<const double> target : ground_truth.targets)
    hash = MixBits(hash ^ HashNumber(target[row]));
  return hash;
}

uint64_t SumOf(std::span<const uint64_t> keys, const Labels& ground_truth,
               std::span<const RowIndex> rows) {
  uint64_t sum = 0;
  for (const RowIndex row : rows) {
    const uint64_t target = !ground_truth.classes.empty() ? ground_truth.classes[row]
                            : ground_truth.targets.empty()
                                ? 0
                                : HashNumber(ground_truth.targets[0][row]);
    sum += keys[row] * (2 * target + 1);
  }
  return sum;
}

std::array<uint64_t, 3> ProbesOf(uint64_t hash, size_t words) {
  std::array<uint64_t, 3> probes;
  for (uint64_t& probe : probes) probe = (hash = MixBits(hash + 1)) % (64 * words);
  return probes;
}

}  // namespace

SeenRows SeenRows::Of(const KeyedTable& source, std::span<const RowIndex> rows) {
  SeenRows seen;
  seen.inputs_.assign(source.hashed_inputs.begin(), source.hashed_inputs.end());
  seen.key_inputs_ = source.key_inputs;
  seen.largest_key_ =
      rows.size() <= kMaxFilteredRows ? UINT64_MAX : UINT64_MAX / rows.size() * kMaxFilteredRows;
  const Labels none;
  const Labels& ground_truth = source.hashes_targets ? source.labels : none;
  struct Equal {
    size_t rows = 0;
    bool are_copies = false;
  };
  absl::flat_hash_map<uint64_t, Equal> equals;
  seen.sums_[0] = SumOf(source.row_keys, ground_truth, rows);
  seen.sums_[1] = rows.size() == source.rows.size()
                      ? seen.sums_[0]
                      : SumOf(source.row_keys, ground_truth, source.rows);
  seen.fitted_fraction_ =
      static_cast<double>(rows.size()) / static_cast<double>(source.rows.size());
  const std::vector<RowIndex> sample = seen.SampleOf(source.row_keys, rows);
  const SpillVector<uint64_t> hashes = HashRows(source.table, seen.inputs_, Rows::List(sample));
  for (size_t i = 0; i < sample.size(); ++i) {
    const RowIndex row = sample[i];
    const uint64_t hash = WithTargets(hashes[i], ground_truth, row);
    Equal& equal = equals[hash];
    ++equal.rows;
    equal.are_copies |= source.labels.HasCopies(row);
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
    ++seen.rows_by_count_[std::min(equal.rows, seen.rows_by_count_.size()) - 1];
    const auto count = static_cast<double>(equal.rows);
    all += count;
    repeated += count > 1 ? count : 0;
    by_chance += count > 1 && !equal.are_copies ? count : 0;
  }
  seen.rows_ = all;
  seen.coincidence_ = std::min(repeated / all, std::max(by_chance / all, kMostCopies));
  return seen;
}

std::vector<RowIndex> SeenRows::SampleOf(std::span<const uint64_t> keys,
                                         std::span<const RowIndex> rows) const {
  std::vector<RowIndex> sample;
  std::ranges::copy_if(rows, std::back_inserter(sample),
                       [&](RowIndex row) { return keys[row] <= largest_key_; });
  return sample;
}

bool SeenRows::MayHold(uint64_t hash) const {
  return std::ranges::all_of(ProbesOf(hash, bits_.size()), [&](uint64_t probe) {
    return (bits_[probe / 64] >> probe % 64 & 1) != 0;
  });
}

SpillVector<uint64_t> SeenRows::KeysOf(const Table& table) const {
  return HashRows(table, std::span(inputs_).first(key_inputs_), Rows::All(table.rows));
}

std::vector<RowIndex> SeenRows::Unseen(const Table& table, const Labels& ground_truth,
                                       std::span<const RowIndex> rows) const {
  const std::vector<RowIndex> sample = SampleOf(KeysOf(table), rows);
  const SpillVector<uint64_t> hashes = HashRows(table, inputs_, Rows::List(sample));
  std::vector<RowIndex> unseen;
  for (size_t i = 0; i < sample.size(); ++i) {
    if (!MayHold(WithTargets(hashes[i], ground_truth, sample[i]))) unseen.push_back(sample[i]);
  }
  return unseen;
}

// All but the sum are of the sampled rows.
struct SeenRows::Matches {
  uint64_t sum = 0;
  double rows = 0;
  double new_rows = 0;
  double new_squares = 0;  // Of how often each new row stands.
  double distinct_new = 0;
  double distinct_seen = 0;
};

SeenRows::Matches SeenRows::Match(const Table& table, const Labels& ground_truth,
                                  std::span<const RowIndex> rows) const {
  const SpillVector<uint64_t> keys = KeysOf(table);
  Matches matches{SumOf(keys, ground_truth, rows)};
  const std::vector<RowIndex> sample = SampleOf(keys, rows);
  const SpillVector<uint64_t> hashes = HashRows(table, inputs_, Rows::List(sample));
  absl::flat_hash_map<uint64_t, double> counts;
  for (size_t i = 0; i < sample.size(); ++i)
    ++counts[WithTargets(hashes[i], ground_truth, sample[i])];
  for (const auto& [hash, count] : counts) {
    matches.rows += count;
    const bool is_seen = MayHold(hash);
    ++(is_seen ? matches.distinct_seen : matches.distinct_new);
    if (is_seen) continue;
    matches.new_rows += count;
    matches.new_squares += count * count;
  }
  return matches;
}

// The fraction of all other rows that the filter takes for seen.
double SeenRows::FalseMatches() const {
  double set_bits = 0;
  for (const uint64_t word : bits_) set_bits += std::popcount(word);
  return std::pow(set_bits / static_cast<double>(64 * bits_.size() + 1), 3);
}

bool SeenRows::HasTooFewNewRows(const Matches& matches) const {
  const double expected = (1 - FalseMatches()) * (1 - coincidence_);
  // Equal new rows pass or match together, and the coincidence is itself an estimate.
  const double clustering = (matches.new_squares + 1) / (matches.new_rows + 1);
  const double variance = clustering * expected * (1 - expected) / matches.rows +
                          2 * coincidence_ * (1 - coincidence_) / rows_;
  return matches.new_rows / matches.rows <
         (1 - kLeastOverlap) * expected - kSureZ * std::sqrt(variance);
}

// Where most rows coincide anyway, the rare ones tell. A row that stood r times among n is among m
// new ones with a chance of at most about 1 - exp(-r m / n).
bool SeenRows::HasTooManyRareRows(const Matches& matches) const {
  double expected = rows_by_count_.back();
  double variance = 0;
  for (size_t count = 1; count < rows_by_count_.size(); ++count) {
    const double missed = std::exp(-static_cast<double>(count) * matches.rows / rows_);
    expected += rows_by_count_[count - 1] * (1 - missed);
    variance += rows_by_count_[count - 1] * missed * (1 - missed);
  }
  const double false_matches = matches.distinct_new * FalseMatches() / (1 - FalseMatches());
  return matches.distinct_seen - false_matches >
         expected + 1 + kSureZ * std::sqrt(variance + false_matches);
}

double SeenRows::FractionIn(const Table& table, const Labels& ground_truth,
                            std::span<const RowIndex> rows) const {
  const Matches matches = Match(table, ground_truth, rows);
  if (matches.sum == sums_[0]) return 1;
  if (matches.sum == sums_[1]) return fitted_fraction_;
  if (matches.rows == 0 || (!HasTooFewNewRows(matches) && !HasTooManyRareRows(matches))) return 0;
  const double expected = (1 - FalseMatches()) * (1 - coincidence_) * matches.rows;
  return std::max(1 - matches.new_rows / std::max(expected, 1.0), kLeastOverlap);
}

void SeenRows::Save(ArchiveWriter out) const {
  out.Put("inputs", inputs_);
  out.PutScalar("key_inputs", key_inputs_);
  out.Put<uint64_t>("sums", sums_);
  out.PutScalar("fitted_fraction", fitted_fraction_);
  out.PutScalar("largest_key", largest_key_);
  out.Put("bits", bits_);
  out.Put<uint32_t>("rows_by_count", rows_by_count_);
  out.PutScalar("rows", rows_);
  out.PutScalar("coincidence", coincidence_);
}

absl::StatusOr<SeenRows> SeenRows::Load(const ArchiveReader& in, size_t inputs) {
  SeenRows seen;
  FITD_ASSIGN_OR_RETURN(const auto own, in.Get<uint32_t>("inputs"));
  if (own.size() > inputs || std::ranges::any_of(own, [&](uint32_t i) { return i >= inputs; }))
    return in.Damaged("inputs", "is out of range");
  seen.inputs_.assign(own.begin(), own.end());
  FITD_ASSIGN_OR_RETURN(seen.key_inputs_, in.GetScalar<uint64_t>("key_inputs"));
  if (seen.key_inputs_ > own.size()) return in.Damaged("key_inputs", "is out of range");
  FITD_ASSIGN_OR_RETURN(const auto sums, in.Get<uint64_t>("sums", seen.sums_.size()));
  std::ranges::copy(sums, seen.sums_.begin());
  FITD_ASSIGN_OR_RETURN(seen.fitted_fraction_, in.GetScalar<double>("fitted_fraction"));
  FITD_ASSIGN_OR_RETURN(seen.largest_key_, in.GetScalar<uint64_t>("largest_key"));
  FITD_ASSIGN_OR_RETURN(const auto bits, in.Get<uint64_t>("bits"));
  if (bits.empty()) return in.Damaged("bits", "is empty");
  seen.bits_.assign(bits.begin(), bits.end());
  FITD_ASSIGN_OR_RETURN(const auto counts,
                        in.Get<uint32_t>("rows_by_count", seen.rows_by_count_.size()));
  std::ranges::copy(counts, seen.rows_by_count_.begin());
  FITD_ASSIGN_OR_RETURN(seen.rows_, in.GetScalar<double>("rows"));
  if (!(seen.rows_ >= 1)) return in.Damaged("rows", "is out of range");
  FITD_ASSIGN_OR_RETURN(seen.coincidence_, in.GetScalar<double>("coincidence"));
  for (const double fraction : {seen.coincidence_, seen.fitted_fraction_}) {
    if (!(fraction >= 0 && fraction <= 1)) return in.Damaged("coincidence", "is out of range");
  }
  return seen;
}

}  // namespace fitd
