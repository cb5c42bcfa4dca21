#include "engine/features/text/term_table.h"

#include <gtest/gtest.h>

#include <map>

#include "engine/base/random.h"
#include "engine/features/text/sorting.h"

namespace fitd {
namespace {

// From two bytes, so that many words differ in one place or only in length.
std::string RandomWord(Random& random, size_t longest) {
  std::string word(1 + random.Below(longest), 'a');
  for (char& c : word) c = random.Below(4) == 0 ? '\xE9' : 'a';
  return word;
}

TEST(TermTable, TellsTermsApartAsAMapDoesAlsoAfterMerging) {
  Random random(1);
  TermTable table;
  std::map<std::string, TermId> known;
  for (int i = 0; i < 5000; ++i) {
    std::string term = RandomWord(random, 11);
    for (size_t more = random.Below(3); more > 0; --more) term += ' ' + RandomWord(random, 4);
    const TermId id = table.AddSpelled(term);
    ASSERT_EQ(known.try_emplace(term, id).first->second, id);
    ASSERT_EQ(table.Spell(id), term);
    ASSERT_EQ(table.FindWord(term), term.find(' ') == std::string::npos ? id : kNoTerm);
  }
  TermTable merged;
  merged.AddSpelled("aa b a");
  const std::vector<TermId> ids = merged.AddAll(table);
  for (const auto& [term, id] : known) {
    ASSERT_EQ(merged.Spell(ids[id]), term);
    ASSERT_EQ(merged.AddSpelled(term), ids[id]);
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
