// Numbers words and groups of words. A group is known by two numbers, those of its beginning and of
// its last word, so that finding one takes no string.
#pragma once

#include <cstring>
#include <span>
#include <string>
#include <vector>

#include "engine/features/text/key_table.h"
#include "engine/table/category_builder.h"

namespace fitd {

using TermId = int32_t;
inline constexpr TermId kNoTerm = KeyTable::kAbsent;

class TermTable {
 public:
  struct Term {
    TermId beginning;  // kNoTerm for a word.
    TermId last;       // The last word's term; for a word, its place among words().
  };

  size_t size() const { return terms_.size(); }
  std::span<const Term> terms() const { return terms_; }
  StringList words() const { return words_.categories(); }

  // These return the term's number, a new one if need be. Numbers count up from 0.
  TermId AddWord(std::string_view word) {
    if (!IsShort(word)) return AddToWords(word);
    return short_words_.FindOrAdd(KeyOf(word), [&] { return AddToWords(word); });
  }
  TermId AddGroup(TermId beginning, TermId word) {
    return groups_.FindOrAdd(PairKey(beginning, word), [&] {
      terms_.push_back({beginning, word});
      return static_cast<TermId>(size() - 1);
    });
  }
  // Each term is words separated by spaces. An empty one gets kNoTerm.
  std::vector<TermId> AddSpelled(std::span<const std::string> spellings);

  TermId FindWord(std::string_view word) const {
    if (IsShort(word)) return short_words_.Find(KeyOf(word));
    const int32_t code = words_.Find(word);
    return code == kMissingCode ? kNoTerm : term_of_word_[code];
  }
  TermId FindGroup(TermId beginning, TermId word) const {
    return groups_.Find(PairKey(beginning, word));
  }
  void PrefetchGroup(TermId beginning, TermId word) const {
    groups_.Prefetch(PairKey(beginning, word));
  }

 private:
  // Most words fit in a key. None is empty or holds a zero byte, so keys tell them apart.
  static bool IsShort(std::string_view word) { return word.size() <= sizeof(uint64_t); }
  static uint64_t KeyOf(std::string_view word) {
    // Pieces that may overlap cover the word, with one branch on its length.
    const auto piece = [&](auto bytes, size_t at) {
      std::memcpy(&bytes, word.data() + at, sizeof(bytes));
      return uint64_t{bytes} << 8 * at;
    };
    const size_t size = word.size();
    if (size >= 4) return piece(uint32_t{}, 0) | piece(uint32_t{}, size - 4);
    return piece(uint8_t{}, 0) | piece(uint8_t{}, size / 2) | piece(uint8_t{}, size - 1);
  }

  TermId AddToWords(std::string_view word);

  CategoryBuilder words_;
  KeyTable short_words_;  // A quicker way to their terms.
  std::vector<TermId> term_of_word_;
  KeyTable groups_;
  std::vector<Term> terms_;
};

}  // namespace fitd
