// The terms are dealt into parts by their first word, each part a stretch of the alphabet. A group
// then lies with its beginning, and a space sorts before any letter. So every part can be merged,
// spelled and sorted by itself.
#include "engine/features/text/term_census.h"

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/features/text/sorting.h"

namespace fitd {
namespace {

using PartId = uint8_t;
constexpr size_t kMostParts = 256;
constexpr size_t kTermsPerPart = 16'384;  // So that its hash table stays in a core's cache.

struct AllWords {
  std::vector<std::string> spellings;
  std::vector<PartId> part_of;
  std::vector<std::vector<int32_t>> code_of;  // For each word of each table.

  AllWords(std::span<const CountedTerms> counts, size_t parts) {
    CategoryBuilder builder;
    for (const CountedTerms& counted : counts) {
      const StringList own = counted.table.words();
      std::vector<int32_t>& codes = code_of.emplace_back(own.size());
      for (size_t i = 0; i < codes.size(); ++i) {
        codes[i] = builder.Intern(own[i]);
        if (codes[i] == std::ssize(spellings)) spellings.emplace_back(own[i]);
      }
    }
    part_of.resize(spellings.size());
    size_t rank = 0;
    for (const uint32_t word : SortedOrder(spellings))
      part_of[word] = static_cast<PartId>(rank++ * parts / part_of.size());
  }
};

struct ListedTerm {
  TermId beginning;  // Its place in the same list; kNoTerm for a word.
  int32_t last_word;
  uint32_t rows = 0;
  // Where it goes next: from a table's list to the part's, and from there among the chosen.
  int32_t place = -1;
};

// One table's terms, in a list for each part.
struct DealtTerms {
  std::vector<std::vector<ListedTerm>> lists;
  std::vector<PartId> part_of;

  void Deal(const CountedTerms& counted, std::span<const int32_t> code_of,
            std::span<const PartId> part_of_word) {
    const std::span<const TermTable::Term> terms = counted.table.terms();
    std::vector<TermId> places(terms.size());
    part_of.resize(terms.size());
    for (size_t term = 0; term < terms.size(); ++term) {
      const auto [beginning, last] = terms[term];
      const bool is_word = beginning == kNoTerm;
      const int32_t word = code_of[is_word ? last : terms[last].last];
      part_of[term] = is_word ? part_of_word[word] : part_of[beginning];
      std::vector<ListedTerm>& list = lists[part_of[term]];
      places[term] = static_cast<TermId>(list.size());
      list.push_back({is_word ? kNoTerm : places[beginning], word, counted.rows_with[term]});
    }
  }

  std::vector<int32_t> Indices() const {
    std::vector<int32_t> indices(part_of.size());
    std::vector<size_t> next(lists.size());
    for (size_t term = 0; term < indices.size(); ++term)
      indices[term] = lists[part_of[term]][next[part_of[term]]++].place;
    return indices;
  }
};

struct AlphabetPart {
  std::vector<ListedTerm> terms;
  std::vector<TermId> frequent;
  size_t first_index = 0;
  size_t places_for_fewest = 0;

  void Merge(std::span<DealtTerms> tables, size_t part, size_t min_count) {
    size_t most = 0;
    for (const DealtTerms& table : tables) most += table.lists[part].size();
    KeyTable known;
    known.Reserve(most);
    terms.reserve(most);
    for (DealtTerms& table : tables) {
      std::vector<ListedTerm>& list = table.lists[part];
      for (ListedTerm& term : list) {
        const TermId beginning = term.beginning == kNoTerm ? kNoTerm : list[term.beginning].place;
        term.place = known.FindOrAdd(PairKey(beginning, term.last_word), [&] {
          terms.push_back({beginning, term.last_word});
          return static_cast<TermId>(terms.size() - 1);
        });
        terms[term.place].rows += term.rows;
      }
    }
    for (TermId term = 0; term < std::ssize(terms); ++term) {
      if (terms[term].rows >= min_count) frequent.push_back(term);
    }
  }

  std::string Spell(TermId term, const AllWords& words) const {
    const std::string& last = words.spellings[terms[term].last_word];
    const TermId beginning = terms[term].beginning;
    return beginning == kNoTerm ? last : Spell(beginning, words) + ' ' + last;
  }

  void List(const AllWords& words, uint32_t fewest, ChosenTerms& chosen) {
    std::erase_if(frequent, [&](TermId term) {
      return terms[term].rows < fewest + (places_for_fewest == 0 ? 1 : 0);
    });
    std::vector<std::string> spellings(frequent.size());
    for (size_t i = 0; i < frequent.size(); ++i) spellings[i] = Spell(frequent[i], words);
    size_t index = first_index;
    for (const uint32_t i : SortedOrder(spellings)) {
      ListedTerm& term = terms[frequent[i]];
      if (term.rows == fewest) {
        if (places_for_fewest == 0) continue;
        --places_for_fewest;
      }
      chosen.spellings[index] = std::move(spellings[i]);
      chosen.rows_with[index] = term.rows;
      term.place = static_cast<int32_t>(index++);
    }
  }
};

// Gives each part its stretch of `chosen`. Returns the rows of the rarest term that is taken, or 0
// if all are.
uint32_t SharePlaces(std::span<AlphabetPart> parts, size_t max_terms, ChosenTerms& chosen) {
  std::vector<std::vector<uint32_t>> rows(parts.size());
  ParallelFor(parts.size(), [&](size_t i) {
    for (const TermId term : parts[i].frequent) rows[i].push_back(parts[i].terms[term].rows);
  });
  for (const std::vector<uint32_t>& own : rows) chosen.frequent += own.size();
  uint32_t fewest = 0;
  size_t places_for_fewest = 0;
  if (chosen.frequent > max_terms) {
    std::vector<uint32_t> all;
    for (const std::vector<uint32_t>& own : rows) all.insert(all.end(), own.begin(), own.end());
    std::ranges::nth_element(all, all.begin() + max_terms - 1, std::greater());
    fewest = all[max_terms - 1];
    places_for_fewest = std::count(all.begin(), all.begin() + max_terms, fewest);
  }
  size_t next = 0;
  for (size_t i = 0; i < parts.size(); ++i) {
    const size_t ties = std::min<size_t>(places_for_fewest, std::ranges::count(rows[i], fewest));
    parts[i].first_index = next;
    parts[i].places_for_fewest = ties;
    places_for_fewest -= ties;
    next += ties + std::ranges::count_if(rows[i], [&](uint32_t count) { return count > fewest; });
  }
  chosen.spellings.resize(next);
  chosen.rows_with.resize(next);
  return fewest;
}

absl::Status CheckDistinctTerms(size_t count) {
  if (count <= kMaxDistinctTerms) return absl::OkStatus();
  return Error(reason::kLimitExceeded,
               "there are more than {} different terms; lower ngrams, or use fewer rows",
               kMaxDistinctTerms);
}

}  // namespace

absl::StatusOr<ChosenTerms> ChooseTerms(std::vector<CountedTerms> counts, TermLimits limits) {
  size_t listed = 0;
  for (const CountedTerms& counted : counts) {
    FITD_RETURN_IF_ERROR(CheckDistinctTerms(counted.table.size()));
    listed += counted.table.size();
  }
  std::vector<AlphabetPart> parts(std::clamp<size_t>(listed / kTermsPerPart, 1, kMostParts));
  const AllWords words(counts, parts.size());
  std::vector<DealtTerms> tables(counts.size());
  ParallelFor(tables.size(), [&](size_t i) {
    tables[i].lists.resize(parts.size());
    tables[i].Deal(std::exchange(counts[i], {}), words.code_of[i], words.part_of);
  });
  ParallelFor(parts.size(), [&](size_t i) { parts[i].Merge(tables, i, limits.min_count); });
  size_t distinct = 0;
  for (const AlphabetPart& part : parts) distinct += part.terms.size();
  FITD_RETURN_IF_ERROR(CheckDistinctTerms(distinct));

  ChosenTerms chosen;
  const uint32_t fewest = SharePlaces(parts, limits.max_terms, chosen);
  ParallelFor(parts.size(), [&](size_t i) {
    AlphabetPart part = std::move(parts[i]);
    part.List(words, fewest, chosen);
    for (DealtTerms& table : tables) {
      for (ListedTerm& term : table.lists[i]) term.place = part.terms[term.place].place;
    }
  });
  chosen.index_of.resize(tables.size());
  ParallelFor(tables.size(),
              [&](size_t i) { chosen.index_of[i] = std::exchange(tables[i], {}).Indices(); });
  return chosen;
}

}  // namespace fitd
