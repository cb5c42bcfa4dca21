#include "engine/features/text/term_table.h"

namespace fitd {

TermId TermTable::AddToWords(std::string_view word) {
  const auto code = static_cast<size_t>(words_.Intern(word));
  if (code == term_of_word_.size()) {
    term_of_word_.push_back(static_cast<TermId>(size()));
    terms_.push_back({kNoTerm, static_cast<TermId>(code)});
  }
  return term_of_word_[code];
}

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
  std::vector<TermId> ids(other.size(), kNoTerm);
  for (size_t code = 0; code < other.term_of_word_.size(); ++code) {
    ids[other.term_of_word_[code]] = AddWord(other.words_.levels()[code]);
  }
  terms_.reserve(size() + other.groups_.size());
  constexpr size_t kAhead = 16;
  for (size_t term = 0; term < ids.size(); ++term) {
    const Term later = other.terms_[std::min(term + kAhead, ids.size() - 1)];
    if (later.beginning != kNoTerm) PrefetchGroup(ids[later.beginning], ids[later.last]);
    const auto [beginning, last] = other.terms_[term];
    if (beginning != kNoTerm) ids[term] = AddGroup(ids[beginning], ids[last]);
  }
  return ids;
}

std::string TermTable::Spell(TermId term) const {
  const auto [beginning, last] = terms_[term];
  return beginning == kNoTerm ? std::string(words_.levels()[last])
                              : Spell(beginning) + ' ' + Spell(last);
}

}  // namespace fitd
