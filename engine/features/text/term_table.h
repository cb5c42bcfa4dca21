// Numbers words and groups of words. A group is known by two numbers, those of its beginning and of
// its last word, so that finding one takes no string.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <vector>

#include "engine/table/category_builder.h"

namespace fitd {

using TermId = int32_t;
inline constexpr TermId kNoTerm = -1;

class TermTable {
 public:
  size_t size() const { return terms_.size(); }

  // These return the term's number, a new one if need be. Numbers count up from 0.
  TermId AddWord(std::string_view word) {
    const auto code = static_cast<size_t>(words_.Intern(word));
    if (code == term_of_word_.size()) {
      term_of_word_.push_back(static_cast<TermId>(size()));
      terms_.push_back({kNoTerm, static_cast<TermId>(code)});
    }
    return term_of_word_[code];
  }
  TermId AddGroup(TermId beginning, TermId word) {
    const auto [entry, added] = groups_.try_emplace(KeyOf(beginning, word), size());
    if (added) terms_.push_back({beginning, word});
    return entry->second;
  }
  // A term as Spell() gives it.
  TermId AddSpelled(std::string_view term);
  // Returns the number that each of the other's terms has here.
  std::vector<TermId> AddAll(const TermTable& other);

  TermId FindWord(std::string_view word) const {
    const int32_t code = words_.Find(word);
    return code == kGapCode ? kNoTerm : term_of_word_[code];
  }
  TermId FindGroup(TermId beginning, TermId word) const {
    const auto entry = groups_.find(KeyOf(beginning, word));
    return entry == groups_.end() ? kNoTerm : entry->second;
  }

  // The words, separated by spaces.
  std::string Spell(TermId term) const;

 private:
  struct Term {
    TermId beginning;  // kNoTerm for a word.
    TermId last;       // The last word's term; for a word, its code among `words_`.
  };

  static uint64_t KeyOf(TermId beginning, TermId word) {
    return static_cast<uint64_t>(beginning) << 32 | static_cast<uint32_t>(word);
  }

  CategoryBuilder words_;
  std::vector<TermId> term_of_word_;
  absl::flat_hash_map<uint64_t, TermId> groups_;
  std::vector<Term> terms_;
};

}  // namespace fitd
