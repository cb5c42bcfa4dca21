#include "engine/features/text/term_table.h"

#include <absl/strings/str_split.h>

namespace fitd {

TermId TermTable::AddToWords(std::string_view word) {
  const auto code = static_cast<size_t>(words_.Intern(word));
  if (code == term_of_word_.size()) {
    term_of_word_.push_back(static_cast<TermId>(size()));
    terms_.push_back({kNoTerm, static_cast<TermId>(code)});
  }
  return term_of_word_[code];
}

std::vector<TermId> TermTable::AddSpelled(std::span<const std::string> spellings) {
  std::vector<TermId> ids(spellings.size(), kNoTerm);
  terms_.reserve(size() + spellings.size());
  groups_.Reserve(groups_.size() + std::ranges::count_if(spellings, [](const std::string& term) {
                    return term.find(' ') != std::string::npos;
                  }));
  // A term's last word is joined on a few terms later, when its slot has reached the cache.
  constexpr size_t kAhead = 16;
  TermId lasts[kAhead];
  for (size_t i = 0; i < ids.size() + kAhead; ++i) {
    TermId& last = lasts[i % kAhead];
    const auto join = [&](TermId whole) { return whole == kNoTerm ? last : AddGroup(whole, last); };
    if (i >= kAhead) ids[i - kAhead] = join(ids[i - kAhead]);
    if (i >= ids.size()) continue;
    last = kNoTerm;
    for (const absl::string_view word : absl::StrSplit(spellings[i], ' ', absl::SkipEmpty())) {
      ids[i] = join(ids[i]);
      last = AddWord({word.data(), word.size()});
    }
    PrefetchGroup(ids[i], last);
  }
  return ids;
}

}  // namespace fitd
