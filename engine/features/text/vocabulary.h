// From texts to weighted terms: which words and groups of words count, and how much.
#pragma once

#include "engine/features/column_encoder.h"
#include "engine/features/text/language.h"
#include "engine/features/text/term_census.h"

namespace fitd {

// Stored by number.
enum class Weighting : uint8_t { kBinary, kCount, kTfIdf };

struct TextRule {
  Language language;
  int ngrams = 1;
  Weighting weighting = Weighting::kTfIdf;
  bool normalized = true;  // To a Euclidean length of 1.
};

// Words as they were written, each with its stem.
using Stems = std::vector<std::pair<std::string, std::string>>;

// A missing value is an empty text.
inline std::string_view TextAt(const Column& column, size_t row) {
  return column.IsMissing(row) ? std::string_view() : column.categories[column.codes[row]];
}

// Immutable, so threads may share it.
class Vocabulary {
 public:
  struct Fitted;
  static absl::StatusOr<Fitted> Fit(TextRule rule, TermLimits limits, const Column& column,
                                    Rows rows);
  static absl::StatusOr<Vocabulary> Load(const ArchiveReader& in);
  void Save(ArchiveWriter out) const;

  // Sorted. An entry's index is a place among them.
  const std::vector<std::string>& terms() const { return terms_; }

  // Appends a copy of `unnamed` for each term, named as in "body:word".
  void AppendFeatures(const std::string& column_name, const FeatureInfo& unnamed,
                      std::vector<FeatureInfo>& features) const;

  SparseMatrix Weigh(const Column& column, Rows rows) const;

  // Each text's first `most` words in order, as 1 more than their index, or 0 for one that is not
  // known. A text without words counts as one such.
  SparseMatrix ListWords(const Column& column, Rows rows, size_t most) const;

 private:
  Vocabulary(TextRule rule, std::vector<std::string> terms, std::vector<double> rarities);

  // Makes the terms ready to be found in texts.
  void IndexTerms();
  // After that, keeps the stems that are part of a term.
  void KeepStems(Stems stems);

  // TF-IDF gives no weight to a term that every training row has.
  bool HasWeight(size_t index) const {
    return rule_.weighting != Weighting::kTfIdf || rarities_[index] > 0;
  }

  TextRule rule_;
  std::vector<std::string> terms_;
  std::vector<double> rarities_;  // ln(rows / rows with the term)
  TermTable table_;
  std::vector<int32_t> index_of_;  // For each of the table's terms; -1 if it gives no entry.
};

struct Vocabulary::Fitted {
  Vocabulary vocabulary;
  SparseMatrix training;  // What Weigh() gives for the training rows.
  size_t frequent_terms;  // How many reached `min_count`.
};

}  // namespace fitd
