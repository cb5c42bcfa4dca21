#include "engine/features/text/term_table.h"

#include <gtest/gtest.h>

#include <map>

#include "engine/base/random.h"
#include "engine/features/text/sorting.h"
#include "engine/features/text/term_census.h"

namespace fitd {
namespace {

// From two bytes, so that many words differ in one place or only in length.
std::string RandomWord(Random& random, size_t longest) {
  std::string word(1 + random.Below(longest), 'a');
  for (char& c : word) c = random.Below(4) == 0 ? '\xE9' : 'a';
  return word;
}

TEST(TermTable, TellsTermsApartAsAMapDoes) {
  Random random(1);
  std::vector<std::string> terms(5000);
  for (std::string& term : terms) {
    term = RandomWord(random, 11);
    for (size_t more = random.Below(3); more > 0; --more) term += ' ' + RandomWord(random, 4);
  }
  TermTable table;
  const std::vector<TermId> ids = table.AddSpelled(terms);
  std::map<std::string, TermId> id_of;
  std::map<TermId, std::string> term_of;
  for (size_t i = 0; i < terms.size(); ++i) {
    ASSERT_EQ(id_of.try_emplace(terms[i], ids[i]).first->second, ids[i]);
    ASSERT_EQ(term_of.try_emplace(ids[i], terms[i]).first->second, terms[i]);
    ASSERT_EQ(table.FindWord(terms[i]), terms[i].find(' ') == std::string::npos ? ids[i] : kNoTerm);
  }
  EXPECT_EQ(table.AddSpelled(terms), ids);
}

// Counts up to 3 for every term, and adds them to `totals`.
CountedTerms RandomCounts(Random& random, std::vector<std::string>& spellings,
                          std::map<std::string, uint32_t>& totals) {
  CountedTerms counted;
  const auto count = [&](TermId term, const std::string& spelling) {
    if (term < std::ssize(spellings)) return term;
    spellings.push_back(spelling);
    totals[spelling] += counted.rows_with.emplace_back(1 + random.Below(3));
    return term;
  };
  while (spellings.size() < 20'000) {
    std::string text = RandomWord(random, 11);
    TermId whole = count(counted.table.AddWord(text), text);
    for (size_t more = random.Below(3); more > 0; --more) {
      const std::string word = RandomWord(random, 6);
      const TermId last = count(counted.table.AddWord(word), word);
      text += ' ' + word;
      whole = count(counted.table.AddGroup(whole, last), text);
    }
  }
  return counted;
}

TEST(ChooseTerms, TakesTheCommonestAsAPlainSortDoes) {
  for (const TermLimits limits : {TermLimits{1, 1'000'000}, {2, 20'000}, {4, 1}, {10, 5}}) {
    Random random(4);
    std::map<std::string, uint32_t> totals;
    std::vector<std::vector<std::string>> spellings(3);
    std::vector<CountedTerms> counts(3);
    for (size_t i = 0; i < 3; ++i) counts[i] = RandomCounts(random, spellings[i], totals);
    const ChosenTerms chosen = ChooseTerms(std::move(counts), limits).value();

    std::vector<std::pair<std::string, uint32_t>> expected(totals.begin(), totals.end());
    std::erase_if(expected, [&](const auto& term) { return term.second < limits.min_count; });
    ASSERT_EQ(chosen.frequent, expected.size());
    std::ranges::sort(expected, [](const auto& a, const auto& b) {
      return std::tie(b.second, a.first) < std::tie(a.second, b.first);
    });
    expected.resize(std::min(expected.size(), limits.max_terms));
    std::ranges::sort(expected);
    ASSERT_EQ(chosen.spellings.size(), expected.size());
    std::map<std::string, int32_t> index_of;
    for (int32_t i = 0; i < std::ssize(expected); ++i) {
      ASSERT_EQ(std::pair(chosen.spellings[i], chosen.rows_with[i]), expected[i]);
      index_of[expected[i].first] = i;
    }
    for (size_t i = 0; i < 3; ++i) {
      for (size_t term = 0; term < spellings[i].size(); ++term) {
        const auto found = index_of.find(spellings[i][term]);
        ASSERT_EQ(chosen.index_of[i][term], found == index_of.end() ? -1 : found->second);
      }
    }
  }
}

TEST(SortIndices, AgreesWithTheStandardSortAtEveryLength) {
  Random random(2);
  for (size_t size = 0; size < 260; ++size) {
    for (const uint32_t bound : {1U, 20U, 1U << 31}) {
      std::vector<uint32_t> indices(size);
      for (uint32_t& index : indices) index = random.Below(bound);
      std::vector<uint32_t> expected = indices;
      std::ranges::sort(expected);
      SortIndices(indices);
      ASSERT_EQ(indices, expected);
    }
  }
}

TEST(SortedOrder, AgreesWithTheStandardSort) {
  Random random(3);
  for (const size_t size : {0, 1, 7, 100, 5000}) {
    std::vector<std::string> strings(size);
    for (std::string& text : strings) text = RandomWord(random, 20);
    std::vector<std::string> sorted;
    for (const uint32_t i : SortedOrder(strings)) sorted.push_back(strings[i]);
    std::ranges::sort(strings);
    ASSERT_EQ(sorted, strings);
  }
}

}  // namespace
}  // namespace fitd
