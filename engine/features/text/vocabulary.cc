#include "engine/features/text/vocabulary.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/text/sorting.h"
#include "engine/features/text/term_finder.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kBlockRows = 1024;

// Every occurrence of a term in a block of rows.
struct Occurrences {
  std::vector<uint32_t> terms;
  std::vector<size_t> ends;  // Of each row.
  size_t entries = 0;        // After SortAsFeatures(): the sum of each row's distinct features.

  void AddRow(std::span<const TermId> found) {
    terms.insert(terms.end(), found.begin(), found.end());
    ends.push_back(terms.size());
  }

  // Replaces the terms by their features, ascending in each row, and drops those that have none.
  void SortAsFeatures(std::span<const int32_t> index_of) {
    for (uint32_t& term : terms) term = index_of[term];
    size_t from = 0;
    size_t kept = 0;
    for (size_t& end : ends) {
      const size_t begin = kept;
      for (; from < end; ++from) {
        terms[kept] = terms[from];
        kept += static_cast<int32_t>(terms[from]) >= 0;
      }
      end = kept;
      SortIndices(std::span(terms).subspan(begin, end - begin));
      entries += end > begin;
      for (size_t i = begin + 1; i < end; ++i) entries += terms[i] != terms[i - 1];
    }
    terms.resize(kept);
  }
};

// Lists the occurrences in a stretch of the training rows, by term numbers of its own so that no
// thread waits for another.
CountedTerms CountTerms(const TextRule& rule, const Column& column, Rows rows,
                        std::span<Occurrences> blocks, Stems& stems) {
  struct RowCounts {
    uint32_t rows = 0;
    uint32_t last_row = ~0U;
  };
  CountedTerms counted;
  std::vector<RowCounts> totals;
  TermFinder finder(rule.language, rule.ngrams, counted.table);
  for (size_t i = 0; i < rows.size() && totals.size() <= kMaxDistinctTerms; ++i) {
    const size_t block = i / kBlockRows;
    if (i % kBlockRows == 0 && block > 0)
      blocks[block].terms.reserve(blocks[block - 1].terms.size() * 9 / 8);
    const std::span<const TermId> found = finder.Occurrences(TextAt(column, rows[i]));
    blocks[block].AddRow(found);
    totals.resize(counted.table.size());
    for (const TermId term : found) {
      totals[term].rows += totals[term].last_row != i;
      totals[term].last_row = i;
    }
  }
  counted.rows_with.resize(totals.size());
  std::ranges::transform(totals, counted.rows_with.begin(), &RowCounts::rows);
  if (!rule.language.stemmer.empty()) {
    finder.ForEachReduced(
        [&](std::string_view word, std::string_view stem) { stems.emplace_back(word, stem); });
  }
  return counted;
}

// Takes each occurrence of a feature in a text, ascending. Returns the number of entries written.
size_t WeighRow(const TextRule& rule, std::span<const double> rarities,
                std::span<const uint32_t> occurrences, SparseEntry* entries) {
  size_t count = 0;
  double squares = 0;
  for (size_t begin = 0, end = 0; begin < occurrences.size(); begin = end) {
    const uint32_t index = occurrences[begin];
    while (end < occurrences.size() && occurrences[end] == index) ++end;
    double weight = rule.weighting == Weighting::kBinary ? 1 : end - begin;
    if (rule.weighting == Weighting::kTfIdf)
      weight = (weight > 1 ? 1 + std::log(weight) : 1) * rarities[index];
    entries[count++] = {index, static_cast<float>(weight)};
    squares += weight * weight;
  }
  if (rule.normalized && count > 0) {
    const auto factor = static_cast<float>(1 / std::sqrt(squares));
    for (SparseEntry& entry : std::span(entries, count)) entry.value *= factor;
  }
  return count;
}

// Fills the matrix from sorted blocks of kBlockRows, and empties them.
void WeighBlocks(const TextRule& rule, std::span<const double> rarities,
                 std::span<Occurrences> blocks, SparseMatrix& matrix) {
  size_t rows = 0;
  std::vector<size_t> firsts = {0};
  for (const Occurrences& block : blocks) {
    rows += block.ends.size();
    firsts.push_back(firsts.back() + block.entries);
  }
  matrix.starts.resize(rows + 1);
  matrix.entries.resize(firsts.back());
  ParallelFor(blocks.size(), [&](size_t i) {
    const Occurrences block = std::move(blocks[i]);
    size_t next = firsts[i];
    for (size_t row = 0, begin = 0; row < block.ends.size(); begin = block.ends[row++]) {
      const auto occurrences = std::span(block.terms).subspan(begin, block.ends[row] - begin);
      for (const uint32_t index : occurrences) __builtin_prefetch(&rarities[index]);
      next += WeighRow(rule, rarities, occurrences, matrix.entries.data() + next);
      matrix.starts[i * kBlockRows + row + 1] = next;
    }
  });
}

}  // namespace

Vocabulary::Vocabulary(TextRule rule, std::vector<std::string> terms, std::vector<double> rarities)
    : rule_(std::move(rule)), terms_(std::move(terms)), rarities_(std::move(rarities)) {}

void Vocabulary::IndexTerms() {
  const std::vector<TermId> ids = table_.AddSpelled(terms_);
  index_of_.assign(table_.size(), -1);
  for (size_t index = 0; index < ids.size(); ++index) {
    if (ids[index] != kNoTerm && HasWeight(index))
      index_of_[ids[index]] = static_cast<int32_t>(index);
  }
}

void Vocabulary::KeepStems(Stems stems) {
  for (auto& [word, stem] : stems) {
    if (table_.FindWord(stem) != kNoTerm)
      rule_.language.stems.try_emplace(std::move(word), std::move(stem));
  }
}

absl::StatusOr<Vocabulary::Fitted> Vocabulary::Fit(TextRule rule, TermLimits limits,
                                                   const Column& column, Rows rows) {
  std::vector<Occurrences> blocks(BlockCount(rows.size(), kBlockRows));
  const size_t shard_blocks = BlockCount(blocks.size(), ThreadCount());
  std::vector<CountedTerms> shards(BlockCount(blocks.size(), shard_blocks));
  std::vector<Stems> stems(shards.size());
  ParallelBlocks(rows.size(), shard_blocks * kBlockRows, [&](size_t begin, size_t end) {
    const size_t shard = begin / kBlockRows / shard_blocks;
    shards[shard] = CountTerms(rule, column, rows.Slice(begin, end),
                               std::span(blocks).subspan(begin / kBlockRows), stems[shard]);
  });
  FITD_ASSIGN_OR_RETURN(ChosenTerms chosen, ChooseTerms(std::move(shards), limits));

  Vocabulary vocabulary(std::move(rule), std::move(chosen.spellings),
                        std::vector<double>(chosen.rows_with.size()));
  ParallelBlocks(chosen.rows_with.size(), 16'384, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      vocabulary.rarities_[i] = std::log(static_cast<double>(rows.size()) / chosen.rows_with[i]);
  });
  size_t entries = 0;
  bool drops_any = false;
  for (size_t index = 0; index < chosen.rows_with.size(); ++index) {
    entries += vocabulary.HasWeight(index) ? chosen.rows_with[index] : 0;
    drops_any |= !vocabulary.HasWeight(index);
  }
  ParallelFor(drops_any ? chosen.index_of.size() : 0, [&](size_t shard) {
    std::ranges::replace_if(
        chosen.index_of[shard],
        [&](int32_t index) { return index >= 0 && !vocabulary.HasWeight(index); }, -1);
  });

  // Two tasks that cannot be divided run beside the sorting.
  SparseMatrix training;
  ParallelFor(2 + blocks.size(), [&](size_t task) {
    if (task == 0) {
      vocabulary.IndexTerms();
      for (Stems& own : stems) vocabulary.KeepStems(std::move(own));
      return;
    }
    if (task == 1) return training.entries.resize(entries);
    blocks[task - 2].SortAsFeatures(chosen.index_of[(task - 2) / shard_blocks]);
  });
  WeighBlocks(vocabulary.rule_, vocabulary.rarities_, blocks, training);
  return Fitted{std::move(vocabulary), std::move(training), chosen.frequent};
}

void Vocabulary::AppendFeatures(const std::string& column_name, const FeatureInfo& unnamed,
                                std::vector<FeatureInfo>& features) const {
  const size_t first = features.size();
  features.resize(first + terms_.size(), unnamed);
  ParallelBlocks(terms_.size(), 16'384, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      features[first + i].name = absl::StrCat(column_name, ":", terms_[i]);
  });
}

SparseMatrix Vocabulary::Weigh(const Column& column, Rows rows) const {
  std::vector<Occurrences> blocks(BlockCount(rows.size(), kBlockRows));
  ParallelBlocks(rows.size(), kBlockRows, [&](size_t begin, size_t end) {
    TermFinder finder(rule_.language, rule_.ngrams, table_);
    Occurrences& block = blocks[begin / kBlockRows];
    for (size_t i = begin; i < end; ++i) block.AddRow(finder.Occurrences(TextAt(column, rows[i])));
    block.SortAsFeatures(index_of_);
  });
  SparseMatrix matrix;
  WeighBlocks(rule_, rarities_, blocks, matrix);
  return matrix;
}

void Vocabulary::Save(ArchiveWriter out) const {
  std::vector<std::string> stop_words(rule_.language.stop_words.begin(),
                                      rule_.language.stop_words.end());
  std::sort(stop_words.begin(), stop_words.end());
  out.PutText("stemmer", rule_.language.stemmer);
  out.PutStrings("stop_words", stop_words);
  std::vector<std::string> words;
  std::vector<std::string> stems;
  for (const auto& entry : rule_.language.stems) words.push_back(entry.first);
  std::ranges::sort(words);
  for (const std::string& word : words) stems.push_back(rule_.language.stems.at(word));
  out.PutStrings("stemmed_words", words);
  out.PutStrings("stems", stems);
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
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> words, in.GetStrings("stemmed_words"));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> stems, in.GetStrings("stems"));
  if (stems.size() != words.size()) return in.Damaged("stems", "has the wrong size");
  for (size_t i = 0; i < words.size(); ++i)
    rule.language.stems.try_emplace(std::move(words[i]), std::move(stems[i]));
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
    return in.Damaged("terms", "is not valid text");
  // The ratio of two numbers of rows lies from 1 + 2^-31 to 2^31, unless it is 1.
  if (!std::all_of(rarities.begin(), rarities.end(),
                   [](double x) { return x == 0 || (x > 1e-10 && x < 22); })) {
    return in.Damaged("rarities", "is out of range");
  }
  Vocabulary vocabulary(std::move(rule), std::move(terms), std::move(rarities));
  vocabulary.IndexTerms();
  return vocabulary;
}

SparseMatrix Vocabulary::ListWords(const Column& column, Rows rows, size_t most) const {
  TermFinder<const TermTable> finder(rule_.language, 1, table_);
  SparseMatrix words{{0}};
  rows.ForEach([&](size_t, size_t row) {
    const std::span<const TermId> found = finder.Words(TextAt(column, row));
    for (const TermId term : found.first(std::min(most, found.size()))) {
      words.entries.push_back(
          {term == kNoTerm ? 0 : static_cast<uint32_t>(index_of_[term] + 1), 1});
    }
    if (found.empty()) words.entries.push_back({0, 1});
    words.starts.push_back(words.entries.size());
  });
  return words;
}

}  // namespace fitd
