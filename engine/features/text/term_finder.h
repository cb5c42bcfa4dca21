// Finds the terms of one text after another.
#pragma once

#include <span>
#include <type_traits>
#include <vector>

#include "engine/features/text/language.h"
#include "engine/features/text/term_table.h"
#include "engine/features/text/words.h"

namespace fitd {

// For one thread. With a TermTable it adds the terms that it meets, and with a const TermTable it
// passes over those that are not there.
template <typename Terms>
class TermFinder {
 public:
  TermFinder(const Language& language, int ngrams, Terms& terms)
      : reduces_(language.changes_words()), reducer_(language), ngrams_(ngrams), terms_(terms) {}

  // The words in order, with kNoTerm for one that is passed over. Both last until the next call.
  const std::vector<TermId>& Words(std::string_view text) {
    words_.clear();
    for (const std::string_view word : splitter_.Split(text)) {
      const TermId term = reduces_ ? TermOfWritten(word) : TermOf(word);
      if (term != kStopWord) words_.push_back(term);
    }
    return words_;
  }

  // Each occurrence of a term, in no particular order.
  std::span<TermId> Occurrences(std::string_view text) {
    found_ = Words(text);
    // found_[previous + i] is the group of one word less that starts at word i.
    for (size_t size = 2, previous = 0; size <= std::min(ngrams_, words_.size()); ++size) {
      const size_t first = found_.size();
      const size_t groups = words_.size() - size + 1;
      found_.resize(first + groups);
      for (size_t i = 0; i < groups; ++i)
        terms_.PrefetchGroup(found_[previous + i], words_[i + size - 1]);
      for (size_t i = 0; i < groups; ++i)
        found_[first + i] = GroupOf(found_[previous + i], words_[i + size - 1]);
      previous = first;
    }
    if constexpr (std::is_const_v<Terms>) std::erase(found_, kNoTerm);
    return found_;
  }

  // Calls visit(word, stem) for each spelling that it has reduced to a term.
  template <typename Visit>
  void ForEachReduced(Visit visit) const {
    for (size_t code = 0; code < term_of_written_.size(); ++code) {
      if (const TermId term = term_of_written_[code]; term >= 0)
        visit(written_.categories()[code], terms_.words()[terms_.terms()[term].last]);
    }
  }

 private:
  static constexpr TermId kStopWord = -2;

  TermId TermOf(std::string_view word) {
    if constexpr (std::is_const_v<Terms>) {
      return terms_.FindWord(word);
    } else {
      return terms_.AddWord(word);
    }
  }

  TermId GroupOf(TermId beginning, TermId word) {
    if constexpr (std::is_const_v<Terms>) {
      return beginning == kNoTerm || word == kNoTerm ? kNoTerm : terms_.FindGroup(beginning, word);
    } else {
      return terms_.AddGroup(beginning, word);
    }
  }

  // Stemming costs many times a lookup, so each spelling is stemmed once.
  TermId TermOfWritten(std::string_view word) {
    const auto code = static_cast<size_t>(written_.Intern(word));
    if (code == term_of_written_.size()) {
      const std::string_view stem = reducer_.Reduce(word);
      term_of_written_.push_back(stem.empty() ? kStopWord : TermOf(stem));
    }
    return term_of_written_[code];
  }

  bool reduces_;
  WordReducer reducer_;
  size_t ngrams_;
  Terms& terms_;
  WordSplitter splitter_;
  CategoryBuilder written_;
  std::vector<TermId> term_of_written_;
  std::vector<TermId> words_;
  std::vector<TermId> found_;
};

}  // namespace fitd
