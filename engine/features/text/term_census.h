// Adds up the terms that several threads have counted, and picks the most frequent.
#pragma once

#include "engine/base/status.h"
#include "engine/features/text/term_table.h"

namespace fitd {

inline constexpr size_t kMaxDistinctTerms = 200'000'000;

struct TermLimits {
  size_t min_count;  // Of the training rows that have the term.
  size_t max_terms;
};

// What one thread found in its own rows.
struct CountedTerms {
  TermTable table;
  std::vector<uint32_t> rows_with;  // For each of the table's terms.
};

struct ChosenTerms {
  std::vector<std::string> spellings;  // Sorted. A term's index is its place here.
  std::vector<uint32_t> rows_with;
  size_t frequent = 0;                         // How many reached `min_count`.
  std::vector<std::vector<int32_t>> index_of;  // For each term of each table; -1 if not chosen.
};

// Among equally common terms, those that sort first are taken. So it makes no difference how the
// rows were shared out.
absl::StatusOr<ChosenTerms> ChooseTerms(std::vector<CountedTerms> counts, TermLimits limits);

}  // namespace fitd
