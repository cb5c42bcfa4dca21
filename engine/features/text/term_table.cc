#include "engine/features/text/term_table.h"

namespace fitd {

TermId TermTable::AddSpelled(std::string_view term) {
  TermId whole = kNoTerm;
  while (!term.empty()) {
    const std::string_view word = term.substr(0, term.find(' '));
    term.remove_prefix(std::min(term.size(), word.size() + 1));
    if (word.empty()) continue;
    const TermId last = AddWord(word);
    whole = whole == kNoTerm ? last : AddGroup(whole, last);
  }
  return whole;
}

std::vector<TermId> TermTable::AddAll(const TermTable& other) {
  std::vector<TermId> ids;
  ids.reserve(other.size());
  for (const auto [beginning, last] : other.terms_) {
    ids.push_back(beginning == kNoTerm ? AddWord(other.words_.levels()[last])
                                       : AddGroup(ids[beginning], ids[last]));
  }
  return ids;
}

std::string TermTable::Spell(TermId term) const {
  const auto [beginning, last] = terms_[term];
  return beginning == kNoTerm ? std::string(words_.levels()[last])
                              : Spell(beginning) + ' ' + Spell(last);
}

}  // namespace fitd
