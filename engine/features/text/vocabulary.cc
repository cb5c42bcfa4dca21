#include "engine/features/text/vocabulary.h"

#include <hwy/contrib/sort/vqsort.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/text/term_finder.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kBlockRows = 1024;
constexpr size_t kMaxDistinctTerms = 200'000'000;

std::string_view TextAt(const Column& column, size_t row) {
  return column.IsGap(row) ? std::string_view() : column.levels[column.codes[row]];
}

// Every occurrence of a term in a block of rows.
struct Occurrences {
  std::vector<uint32_t> terms;
  std::vector<size_t> ends;  // Of each row.

  std::span<uint32_t> Row(size_t row) {
    const size_t begin = row == 0 ? 0 : ends[row - 1];
    return std::span(terms).subspan(begin, ends[row] - begin);
  }
};

// A stretch of the training rows, with term numbers of its own so that no thread waits for another.
// The terms end up sorted, so how rows are shared out changes nothing.
struct Shard {
  TermTable table;
  std::vector<Occurrences> blocks;
  struct Tally {
    uint32_t rows = 0;
    uint32_t last_row = ~0U;
  };
  std::vector<Tally> tallies;
  std::vector<TermId> merged;  // Each term's number among those of all shards.

  void Read(const TextRule& rule, const Column& column, Rows rows) {
    TermFinder finder(rule.language, rule.ngrams, table);
    for (size_t i = 0; i < rows.size() && table.size() <= kMaxDistinctTerms; ++i) {
      if (i % kBlockRows == 0) {
        const size_t expected = blocks.empty() ? 0 : blocks.back().terms.size();
        blocks.emplace_back().terms.reserve(expected + expected / 8);
      }
      Occurrences& block = blocks.back();
      const std::span<const TermId> found = finder.Occurrences(TextAt(column, rows[i]));
      block.terms.insert(block.terms.end(), found.begin(), found.end());
      block.ends.push_back(block.terms.size());
      tallies.resize(table.size());
      for (const TermId term : found) {
        tallies[term].rows += tallies[term].last_row != i;
        tallies[term].last_row = i;
      }
    }
  }
};

struct Choice {
  std::string spelling;
  TermId term;
  uint32_t rows;
};

// The commonest terms, by spelling. Among equally common ones, those that sort first are taken.
std::vector<Choice> ChooseTerms(const TermTable& table, std::span<const uint32_t> rows_with,
                                TermLimits limits) {
  size_t fewest = limits.min_count;
  if (rows_with.size() > limits.max_terms) {
    std::vector<uint32_t> ranked(rows_with.begin(), rows_with.end());
    std::nth_element(ranked.begin(), ranked.begin() + limits.max_terms - 1, ranked.end(),
                     std::greater());
    fewest = std::max<size_t>(fewest, ranked[limits.max_terms - 1]);
  }
  std::vector<Choice> chosen;
  for (TermId term = 0; term < std::ssize(rows_with); ++term) {
    if (rows_with[term] >= fewest) chosen.push_back({table.Spell(term), term, rows_with[term]});
  }
  if (chosen.size() > limits.max_terms) {
    std::nth_element(chosen.begin(), chosen.begin() + limits.max_terms, chosen.end(),
                     [](const Choice& a, const Choice& b) {
                       return a.rows != b.rows ? a.rows > b.rows : a.spelling < b.spelling;
                     });
    chosen.resize(limits.max_terms);
  }
  std::sort(chosen.begin(), chosen.end(),
            [](const Choice& a, const Choice& b) { return a.spelling < b.spelling; });
  return chosen;
}

// Makes the occurrences of a text's terms those of its features, ascending.
std::span<const uint32_t> SortedFeatures(std::span<uint32_t> terms,
                                         std::span<const int32_t> index_of) {
  size_t kept = 0;
  for (const uint32_t term : terms) {
    terms[kept] = index_of[term];
    kept += index_of[term] >= 0;
  }
  thread_local const hwy::Sorter sorter;
  sorter(terms.data(), kept, hwy::SortAscending());
  return terms.first(kept);
}

// Rows that were weighed apart, in blocks of kBlockRows. It empties them.
SparseMatrix Join(std::span<SparseMatrix> blocks) {
  if (blocks.size() == 1) return std::move(blocks[0]);
  SparseMatrix whole{.starts = {0}};
  size_t entries = 0;
  for (const SparseMatrix& block : blocks) entries += block.entries.size();
  whole.entries.reserve(entries);
  for (SparseMatrix& block : blocks) {
    for (size_t i = 1; i < block.starts.size(); ++i)
      whole.starts.push_back(whole.entries.size() + block.starts[i]);
    whole.entries.insert(whole.entries.end(), block.entries.begin(), block.entries.end());
    block = {};
  }
  return whole;
}

}  // namespace

Vocabulary::Vocabulary(TextRule rule, std::vector<std::string> terms, std::vector<double> rarities)
    : rule_(std::move(rule)), terms_(std::move(terms)), rarities_(std::move(rarities)) {
  for (size_t index = 0; index < terms_.size(); ++index) {
    const TermId term = table_.AddSpelled(terms_[index]);
    index_of_.resize(table_.size(), -1);
    if (term != kNoTerm) index_of_[term] = static_cast<int32_t>(index);
  }
}

absl::StatusOr<Vocabulary::Fitted> Vocabulary::Fit(TextRule rule, TermLimits limits,
                                                   const Column& column, Rows rows) {
  const size_t blocks = BlockCount(rows.size(), kBlockRows);
  const size_t shard_blocks = BlockCount(blocks, ThreadCount());
  std::vector<Shard> shards(BlockCount(blocks, shard_blocks));
  ParallelBlocks(rows.size(), shard_blocks * kBlockRows, [&](size_t begin, size_t end) {
    shards[begin / kBlockRows / shard_blocks].Read(rule, column, rows.Slice(begin, end));
  });

  TermTable all = std::move(shards[0].table);
  shards[0].merged.resize(all.size());
  std::iota(shards[0].merged.begin(), shards[0].merged.end(), 0);
  std::vector<uint32_t> rows_with;
  for (Shard& shard : shards) {
    if (&shard != shards.data()) shard.merged = all.AddAll(std::exchange(shard.table, {}));
    if (all.size() > kMaxDistinctTerms) {
      return Error(reason::kLimitExceeded,
                   "there are more than {} different terms; lower ngrams, or use fewer rows",
                   kMaxDistinctTerms);
    }
    rows_with.resize(all.size());
    for (size_t term = 0; term < shard.merged.size(); ++term)
      rows_with[shard.merged[term]] += shard.tallies[term].rows;
  }

  std::vector<int32_t> index_of(all.size(), -1);
  std::vector<std::string> terms;
  std::vector<double> rarities;
  for (Choice& choice : ChooseTerms(std::exchange(all, {}), rows_with, limits)) {
    index_of[choice.term] = static_cast<int32_t>(terms.size());
    terms.push_back(std::move(choice.spelling));
    rarities.push_back(std::log(static_cast<double>(rows.size()) / choice.rows));
  }
  for (Shard& shard : shards) {
    for (TermId& term : shard.merged) term = index_of[term];
  }
  Vocabulary vocabulary(std::move(rule), std::move(terms), std::move(rarities));

  std::vector<SparseMatrix> weighed(blocks);
  ParallelFor(blocks, [&](size_t i) {
    Shard& shard = shards[i / shard_blocks];
    Occurrences block = std::move(shard.blocks[i % shard_blocks]);
    weighed[i].entries.reserve(block.terms.size());
    for (size_t row = 0; row < block.ends.size(); ++row)
      vocabulary.AddRow(SortedFeatures(block.Row(row), shard.merged), weighed[i]);
  });
  const size_t frequent = std::count_if(rows_with.begin(), rows_with.end(),
                                        [&](size_t count) { return count >= limits.min_count; });
  return Fitted{std::move(vocabulary), Join(weighed), frequent};
}

SparseMatrix Vocabulary::Weigh(const Column& column, Rows rows) const {
  std::vector<SparseMatrix> weighed(BlockCount(rows.size(), kBlockRows));
  ParallelBlocks(rows.size(), kBlockRows, [&](size_t begin, size_t end) {
    TermFinder finder(rule_.language, rule_.ngrams, table_);
    for (size_t i = begin; i < end; ++i) {
      const std::span<TermId> found = finder.Occurrences(TextAt(column, rows[i]));
      AddRow(SortedFeatures({reinterpret_cast<uint32_t*>(found.data()), found.size()}, index_of_),
             weighed[begin / kBlockRows]);
    }
  });
  return Join(weighed);
}

void Vocabulary::AddRow(std::span<const uint32_t> occurrences, SparseMatrix& matrix) const {
  if (matrix.starts.empty()) matrix.starts.push_back(0);
  const size_t first = matrix.entries.size();
  double squares = 0;
  for (size_t begin = 0, end = 0; begin < occurrences.size(); begin = end) {
    const uint32_t index = occurrences[begin];
    while (end < occurrences.size() && occurrences[end] == index) ++end;
    double weight = rule_.weighting == Weighting::kBinary ? 1 : end - begin;
    if (rule_.weighting == Weighting::kTfIdf)
      weight = (weight > 1 ? 1 + std::log(weight) : 1) * rarities_[index];
    if (weight > 0) matrix.entries.push_back({index, static_cast<float>(weight)});
    squares += weight * weight;
  }
  matrix.starts.push_back(matrix.entries.size());
  if (!rule_.normalized) return;
  const auto factor = static_cast<float>(1 / std::sqrt(squares));
  for (SparseEntry& entry : std::span(matrix.entries).subspan(first)) entry.value *= factor;
}

void Vocabulary::Save(ArchiveWriter out) const {
  std::vector<std::string> stop_words(rule_.language.stop_words.begin(),
                                      rule_.language.stop_words.end());
  std::sort(stop_words.begin(), stop_words.end());
  out.PutText("stemmer", rule_.language.stemmer);
  out.PutStrings("stop_words", stop_words);
  out.PutScalar<uint8_t>("ngrams", rule_.ngrams);
  out.PutScalar("weighting", static_cast<uint8_t>(rule_.weighting));
  out.PutScalar<uint8_t>("normalized", rule_.normalized);
  out.PutStrings("terms", terms_);
  out.Put("rarities", rarities_);
}

absl::StatusOr<Vocabulary> Vocabulary::Load(const ArchiveReader& in) {
  TextRule rule;
  FITD_ASSIGN_OR_RETURN(rule.language.stemmer, in.GetText("stemmer"));
  FITD_ASSIGN_OR_RETURN(const std::vector<std::string> stop_words, in.GetStrings("stop_words"));
  FITD_ASSIGN_OR_RETURN(rule.ngrams, in.GetScalar<uint8_t>("ngrams"));
  FITD_ASSIGN_OR_RETURN(const uint8_t weighting, in.GetScalar<uint8_t>("weighting"));
  FITD_ASSIGN_OR_RETURN(rule.normalized, in.GetScalar<uint8_t>("normalized"));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> terms, in.GetStrings("terms"));
  FITD_ASSIGN_OR_RETURN(std::vector<double> rarities, in.GetFinite("rarities", terms.size()));
  rule.language.stop_words.insert(stop_words.begin(), stop_words.end());
  rule.weighting = static_cast<Weighting>(weighting);

  const std::vector<std::string>& stemmers = StemmerLanguages();
  if (!rule.language.stemmer.empty() &&
      std::count(stemmers.begin(), stemmers.end(), rule.language.stemmer) == 0) {
    return Error(reason::kNewerFormat, "the model needs a newer fitd: it has the stemmer {}",
                 Quote(rule.language.stemmer));
  }
  if (rule.ngrams < 1 || rule.ngrams > kMaxNgram) return in.Damaged("ngrams", "is out of range");
  if (rule.weighting > Weighting::kTfIdf) return in.Damaged("weighting", "is out of range");
  if (!std::all_of(terms.begin(), terms.end(), IsValidText))
    return in.Damaged("terms", "is no text");
  // The ratio of two numbers of rows lies from 1 + 2^-31 to 2^31, unless it is 1.
  if (!std::all_of(rarities.begin(), rarities.end(),
                   [](double x) { return x == 0 || (x > 1e-10 && x < 22); })) {
    return in.Damaged("rarities", "is out of range");
  }
  return Vocabulary(std::move(rule), std::move(terms), std::move(rarities));
}

}  // namespace fitd
