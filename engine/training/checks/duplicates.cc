// Equal rows are not always copies. In a table of a few categories they coincide by chance, new
// rows will do so too, and keeping them together would hide from the model what it is meant to
// learn. So a set of rows with equal inputs counts as copies only if chance does not explain it:
//
// 1. If the columns were independent, a row would have these inputs with the chance p, the product
//    of its cells' chances. Among n rows, m - 1 further ones then have a chance of at most
//    (n p)^(m - 1) / (m - 1)!. A test of all sets together picks those that are too large for that.
// 2. Columns are seldom independent, so rows crowd in some places. A set with many rows around it
//    that differ in just one cell is expected to be that much larger. This excuses a few sets only:
//    where most rows repeat, the whole table was copied.
// 3. A shop's address and size recur in all of its sales. Such rows have a target each, so they
//    show by disagreeing on it far more often than copies do.
// 4. Where the inputs do recur, a numeric target that recurs with them to its last digit still
//    marks a copy. So does a table in which every row stands a multiple of some number of times.
#include "engine/training/checks/duplicates.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <ranges>

#include "engine/base/hash.h"
#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/table/row_hashes.h"
#include "engine/table/spread_rows.h"
#include "engine/training/checks/coincidence.h"

namespace fitd {
namespace {

using RowSet = std::vector<RowIndex>;  // Ascending.

constexpr size_t kRowsForFrequencies = 16'384;
constexpr size_t kLargeSet = 10;  // Rows are seldom copied more often.
constexpr double kCommonInputs = 1e-3;
constexpr double kFewSets = 0.25;      // Of the distinct rows.
constexpr double kCrowdingMargin = 3;  // The one cell, too, may depend on the others.
constexpr double kRareTarget = 0.05;
// Of how often two rows at random disagree on the target. Copies may have been labelled anew.
constexpr double kMostDisagreement = 0.5;
constexpr double kMostDisagreementInLargeSets = 0.2;

// The sets of two or more `rows` with one key, in the order of their first rows.
template <typename Key>
std::vector<RowSet> EqualSets(std::span<const RowIndex> rows, Key key) {
  absl::flat_hash_map<uint64_t, size_t> counts;
  for (const RowIndex row : rows) ++counts[key(row)];
  absl::flat_hash_map<uint64_t, size_t> places;
  std::vector<RowSet> sets;
  for (const RowIndex row : rows) {
    if (counts[key(row)] < 2) continue;
    const auto [place, added] = places.try_emplace(key(row), sets.size());
    (added ? sets.emplace_back() : sets[place->second]).push_back(row);
  }
  return sets;
}

// Most rows are unique, and a bitmap that fits the cache shows it far sooner than a hash table. It
// keeps about one in eight of those, so it is applied again with other bits of the keys.
std::vector<RowIndex> RowsThatMayRepeat(std::span<const uint64_t> keys,
                                        std::span<const RowIndex> rows, int shift) {
  const size_t mask = std::bit_ceil(8 * rows.size() + 4) - 1;
  // Two bits for each slot: whether it was hit, and whether twice.
  std::vector<uint8_t> slots(mask / 4 + 1);
  for (const RowIndex row : rows) {
    const size_t slot = keys[row] >> shift & mask;
    const unsigned hit = 1U << 2 * (slot % 4);
    slots[slot / 4] |= hit | (slots[slot / 4] & hit) << 1;
  }
  std::vector<RowIndex> kept(rows.size() + 1);
  size_t count = 0;
  for (const RowIndex row : rows) {
    const size_t slot = keys[row] >> shift & mask;
    kept[count] = row;
    count += slots[slot / 4] >> (2 * (slot % 4) + 1) & 1;
  }
  kept.resize(count);
  return kept;
}

// How many of the first hashed inputs make two different rows unlikely to agree in all of them. Too
// few would only cost time.
size_t CountKeyInputs(const TrainingPlan& plan) {
  const std::vector<RowIndex> sample = Thin(plan.rows, 512);
  double agreeing_pairs = std::pow(plan.rows.size(), 2);
  size_t count = 0;
  while (count < plan.hashed_inputs.size() && agreeing_pairs > 1) {
    const Column& column = plan.table.columns[plan.hashed_inputs[count++]];
    agreeing_pairs *=
        1 - CellProbabilities(column, column.type, sample, sample.size()).Disagreement();
  }
  return count;
}

// The sets of rows with equal inputs. Rows of different groups or times are different rows, and
// splits that follow those keep the others together.
std::vector<RowSet> EqualInputs(const TrainingPlan& plan) {
  std::vector<RowIndex> rows = RowsThatMayRepeat(plan.row_keys, plan.rows, 0);
  for (const int shift : {24, 36}) rows = RowsThatMayRepeat(plan.row_keys, rows, shift);
  const SpillVector<uint64_t> hashes =
      HashRows(plan.table, plan.hashed_inputs, Rows::Ascending(rows));
  std::vector<RowIndex> positions(rows.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::vector<RowSet> sets = EqualSets(positions, [&](RowIndex i) {
    return hashes[i] ^ (plan.times.empty() ? 0 : HashNumber(plan.times[rows[i]])) ^
           (plan.groups.of_row.empty() ? 0 : HashNumber(plan.groups.of_row[rows[i]]));
  });
  for (RowIndex& position : sets | std::views::join) position = rows[position];
  return sets;
}

// A table that was saved several times over has each row a multiple of that many times, even where
// its rows also coincide by chance. Returns that number, or 1. `equal_rows` has, for each set of
// equal inputs, its sets of equal targets; `distinct` also counts the single rows.
size_t TimesCopied(std::span<const std::vector<RowSet>> equal_rows, size_t distinct) {
  constexpr size_t kFewestDistinctRows = 30;
  std::map<size_t, size_t> sets_of_size;
  for (const RowSet& set : equal_rows | std::views::join) ++sets_of_size[set.size()];
  if (distinct < kFewestDistinctRows || sets_of_size.empty()) return 1;
  const auto [times, commonest] =
      *std::ranges::max_element(sets_of_size, {}, [](const auto& entry) { return entry.second; });
  size_t multiples = 0;
  for (const auto& [size, sets] : sets_of_size) multiples += size % times == 0 ? sets : 0;
  // Without any sign of chance among the originals, it is as likely a designed experiment.
  const size_t coincidences =
      multiples - commonest +
      std::ranges::count_if(equal_rows, [](const auto& sets) { return sets.size() > 1; });
  return 10 * multiples >= 9 * distinct && coincidences >= 3 ? times : 1;
}

class DuplicateFinder {
 public:
  DuplicateFinder(const TrainingPlan& plan, std::vector<RowSet> equal_inputs)
      : plan_(plan), sets_(std::move(equal_inputs)), distinct_(plan.rows.size()) {
    Random random(0);
    sample_ = DrawSpread(Rows::List(plan.rows), kRowsForFrequencies, random);
    for (const RowSet& set : sets_) {
      distinct_ -= set.size() - 1;
      sampled_.push_back(Sampled(set));
    }
  }

  std::vector<RowSet> Find() const {
    const std::vector<bool> unlikely = TestInputs();
    std::vector<RowSet> copies;
    if (!plan_.output_spec.is_supervised()) {
      for (size_t i = 0; i < sets_.size(); ++i) {
        if (unlikely[i]) copies.push_back(sets_[i]);
      }
      return copies;
    }
    const bool classifies = plan_.output_spec.classifies();
    const Column column =
        classifies ? Column{.type = ColumnType::kCategory, .codes = plan_.ground_truth.classes}
                   : Column{.numbers = plan_.ground_truth.targets[0]};
    const CellProbabilities target(column, column.type, sample_, plan_.rows.size());
    std::vector<std::vector<RowSet>> equal_targets;
    equal_targets.reserve(sets_.size());
    for (const RowSet& set : sets_)
      equal_targets.push_back(EqualSets(set, [&](RowIndex row) { return CellKey(column, row); }));
    const bool inputs_recur = InputsRecur(unlikely, equal_targets, target.Disagreement());
    size_t distinct_rows = plan_.rows.size();
    for (const RowSet& part : equal_targets | std::views::join) distinct_rows -= part.size() - 1;
    const size_t times = TimesCopied(equal_targets, distinct_rows);

    std::vector<RowSet> suspects;
    std::vector<double> probabilities;
    for (size_t i = 0; i < sets_.size(); ++i) {
      const RowSet& set = sets_[i];
      const std::vector<RowSet>& parts = equal_targets[i];
      if (parts.empty()) continue;
      const size_t largest = std::ranges::max(parts, {}, &RowSet::size).size();
      if (unlikely[i] && (!inputs_recur ||
                          (largest == set.size() && target.Of(set, Sampled(set)) < kRareTarget))) {
        copies.push_back(set);
      } else if (times > 1) {
        // Which copy is of which original makes no difference.
        for (const RowSet& part : parts) {
          for (auto first = part.begin(); part.end() - first > 1;) {
            const auto last =
                first + std::min<ptrdiff_t>(static_cast<ptrdiff_t>(times), part.end() - first);
            copies.emplace_back(std::exchange(first, last), last);
          }
        }
      } else if (!classifies && 3 * largest <= set.size()) {  // Else it may be a list price.
        const auto [low, high] =
            std::ranges::minmax(set, {}, [&](RowIndex row) { return column.numbers[row]; });
        // A normal distribution's peak is about twice as high as an even spread over the same
        // range.
        const double nearby = 2 * target.OnGrid(column.numbers[high] - column.numbers[low]);
        for (const RowSet& part : parts) {
          const double probability = nearby + target.Of(part, Sampled(part));
          suspects.push_back(part);
          probabilities.push_back(
              ProbabilityOfSet(part.size(), static_cast<double>(set.size()) * probability));
        }
      }
    }
    const double level = SignificanceLevel(probabilities, distinct_rows);
    for (size_t i = 0; i < suspects.size(); ++i) {
      if (probabilities[i] <= level) copies.push_back(std::move(suspects[i]));
    }
    return copies;
  }

 private:
  size_t Sampled(const RowSet& set) const {
    return std::ranges::count_if(
        set, [&](RowIndex row) { return std::ranges::binary_search(sample_, row); });
  }

  CellProbabilities ProbabilitiesOf(uint32_t input) const {
    return {plan_.table.columns[input], plan_.resolved.inputs[input].field.type, sample_,
            plan_.rows.size()};
  }

  // For each set, the chance that a row has its inputs if the columns are independent.
  std::vector<double> IndependentProbabilities() const {
    std::vector<double> probabilities(sets_.size(), 1);
    for (const uint32_t input : plan_.hashed_inputs) {
      if (std::ranges::max(probabilities) < 1e-30) break;  // More columns could only confirm it.
      const CellProbabilities cells = ProbabilitiesOf(input);
      ParallelBlocks(sets_.size(), 4096, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i)
          probabilities[i] *= std::min(cells.Of(sets_[i], sampled_[i]), 1.0);
      });
    }
    return probabilities;
  }

  // Raises each set's chance to what the rows around it suggest: their frequency, times the odds of
  // the one cell in which they differ.
  void AllowForCrowding(std::vector<double>& probabilities) const {
    std::vector<RowIndex> rows = sample_;
    for (const RowSet& set : sets_) rows.push_back(set[0]);
    // A sum, so that any one cell can be taken out again.
    const auto term = [&](uint32_t input, size_t i) {
      return MixBits(CellKey(plan_.table.columns[input], rows[i]) + MixBits(input + 1));
    };
    std::vector<uint64_t> sums(rows.size());
    for (const uint32_t input : plan_.hashed_inputs) {
      for (size_t i = 0; i < rows.size(); ++i) sums[i] += term(input, i);
    }
    absl::flat_hash_map<uint64_t, size_t> counts;
    for (const uint32_t input : plan_.hashed_inputs) {
      const auto key = [&](size_t i) { return sums[i] - term(input, i); };
      counts.clear();
      for (size_t i = sample_.size(); i < rows.size(); ++i) counts[key(i)] = 0;
      for (size_t i = 0; i < sample_.size(); ++i) {
        if (const auto found = counts.find(key(i)); found != counts.end()) ++found->second;
      }
      std::optional<CellProbabilities> cells;
      for (size_t i = 0; i < sets_.size(); ++i) {
        const size_t count = counts[key(sample_.size() + i)];
        if (count <= sampled_[i]) continue;
        if (!cells) cells.emplace(ProbabilitiesOf(input));
        // A common profile, with some variants around it.
        if (sets_[i].size() > kLargeSet && cells->values_recur()) probabilities[i] = 1;
        const double cell = std::min(cells->Of(sets_[i], sampled_[i]), 0.99);
        const double around =
            static_cast<double>(count - sampled_[i]) / static_cast<double>(sample_.size());
        probabilities[i] = std::max(probabilities[i], kCrowdingMargin * around * cell / (1 - cell));
      }
    }
  }

  // Whether each set is too large for the chance of its inputs.
  std::vector<bool> Test(std::vector<double> probabilities) const {
    const auto rows = static_cast<double>(plan_.rows.size());
    for (size_t i = 0; i < sets_.size(); ++i)
      probabilities[i] = probabilities[i] < kCommonInputs
                             ? ProbabilityOfSet(sets_[i].size(), rows * probabilities[i])
                             : 1;
    const double level = SignificanceLevel(probabilities, distinct_);
    std::vector<bool> unlikely;
    unlikely.reserve(probabilities.size());
    for (const double probability : probabilities) unlikely.push_back(probability <= level);
    return unlikely;
  }

  std::vector<bool> TestInputs() const {
    std::vector<double> probabilities = IndependentProbabilities();
    std::vector<bool> unlikely = Test(probabilities);
    const auto count = static_cast<double>(std::ranges::count(unlikely, true));
    if (count == 0 || count > kFewSets * static_cast<double>(distinct_)) return unlikely;
    AllowForCrowding(probabilities);
    return Test(std::move(probabilities));
  }

  // Whether the rows of the `unlikely` sets disagree on the target too often to be copies.
  bool InputsRecur(const std::vector<bool>& unlikely,
                   std::span<const std::vector<RowSet>> equal_targets, double at_random) const {
    const auto pairs = [](const RowSet& set) {
      return static_cast<double>(set.size() * (set.size() - 1));
    };
    double disagreement = 0;
    double allowed = 0;
    for (size_t i = 0; i < sets_.size(); ++i) {
      if (!unlikely[i]) continue;
      double agreement = 0;
      for (const RowSet& part : equal_targets[i]) agreement += pairs(part) / pairs(sets_[i]);
      const auto rows = static_cast<double>(sets_[i].size());
      disagreement += rows * (1 - agreement);
      allowed +=
          rows * at_random * (rows > kLargeSet ? kMostDisagreementInLargeSets : kMostDisagreement);
    }
    return disagreement > allowed;
  }

  const TrainingPlan& plan_;
  std::vector<RowSet> sets_;
  size_t distinct_;
  std::vector<RowIndex> sample_;
  std::vector<size_t> sampled_;  // Of each set's rows.
};

// An export often numbers its rows anew, copies included.
std::vector<uint32_t> InputsButIdentifiers(const TrainingPlan& plan) {
  std::vector<uint32_t> inputs(plan.resolved.inputs.size());
  std::iota(inputs.begin(), inputs.end(), 0);
  std::vector<uint32_t> others = inputs;
  std::erase_if(others, [&](uint32_t input) {
    return std::ranges::any_of(plan.warnings, [&](const Warning& warning) {
      return warning.reason == "IDENTIFIER_COLUMN" &&
             warning.column == plan.resolved.inputs[input].field.name;
    });
  });
  return others.empty() ? inputs : others;
}

}  // namespace

void FindDuplicates(TrainingPlan& plan) {
  // A log of transitions visits the same states again and again.
  if (plan.output_spec.traits().reads_transitions) return;
  plan.hashed_inputs = InputsButIdentifiers(plan);
  plan.key_inputs = CountKeyInputs(plan);
  plan.row_keys = HashRows(plan.table, std::span(plan.hashed_inputs).first(plan.key_inputs),
                           Rows::All(plan.table.rows));
  std::vector<RowSet> sets = EqualInputs(plan);
  if (sets.empty()) return;
  sets = DuplicateFinder(plan, std::move(sets)).Find();
  if (sets.empty()) return;
  plan.ground_truth.copy_sets.assign(plan.table.rows, Labels::kNoCopies);
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const RowIndex row : sets[set])
      plan.ground_truth.copy_sets[row] = static_cast<int32_t>(set);
    plan.duplicate_rows += sets[set].size() - 1;
  }
  const RowSet& first = std::ranges::min(sets);
  plan.warnings.push_back(
      {"DUPLICATE_ROWS",
       fmt::format("{} of the {} {} an earlier row, as row {} does row {}; copies stay on the same "
                   "side of every split{}, and each still counts in training",
                   plan.duplicate_rows, Count(plan.rows.size(), "row"),
                   plan.duplicate_rows == 1 ? "repeats" : "repeat", first[1] + 1, first[0] + 1,
                   plan.folds.names.empty() ? "" : " but the fold column's")});
}

}  // namespace fitd
