#include "engine/features/text/text_options.h"

#include <absl/strings/str_split.h>

#include "engine/base/wording.h"
#include "engine/features/text/words.h"

namespace fitd {
namespace {

constexpr size_t kDefaultSparseTerms = 1'000'000;
constexpr size_t kDefaultDenseTerms = 1000;
constexpr size_t kDefaultWords = 20'000;
// From this many rows on, a term that only one of them has is not worth its place.
constexpr size_t kManyRows = 1000;

// The language that `stem` or `stop_words` means by `word`; empty for none.
std::string LanguageMeant(std::string_view word, std::string_view language) {
  if (word == "true") return std::string(language == "none" ? "english" : language);
  if (word == "auto") word = language;
  return std::string(word == "none" || word == "false" ? "" : word);
}

absl::StatusOr<Language> ChooseLanguage(const Params& options) {
  const std::string_view name = options.Choice("language");
  Language language{.stemmer = LanguageMeant(options.Choice("stem"), name)};
  const std::string_view given = options.Choice("stop_words");
  const std::vector<std::string> listed = options.Texts("stop_words", '|');
  if (given.empty() || listed.size() > 1) {
    WordSplitter splitter;
    for (const std::string& entry : listed) {
      for (const std::string_view word : splitter.Split(entry)) language.stop_words.emplace(word);
    }
    return language;
  }
  const std::string meant = LanguageMeant(given, name);
  const std::string words(StopWordsOf(meant == "porter" ? "english" : meant));
  if (words.empty() && !meant.empty() && given != "auto") {
    return Error(reason::kInvalidParameter,
                 R"(there are no stop words for {}; list your own, as in stop_words=["the","of"])",
                 Quote(meant));
  }
  language.stop_words = absl::StrSplit(words, ' ', absl::SkipEmpty());
  return language;
}

}  // namespace

absl::StatusOr<TextRule> ChooseTextRule(const EncoderInput& input) {
  const Params& options = input.spec.options;
  TextRule rule{.ngrams = static_cast<int>(options.Integer("ngrams"))};
  FITD_ASSIGN_OR_RETURN(rule.language, ChooseLanguage(options));
  const std::string_view weighting = options.Choice("weighting");
  if (weighting == "binary") rule.weighting = Weighting::kBinary;
  if (weighting == "count" || (weighting == "auto" && input.needs.word_counts))
    rule.weighting = Weighting::kCount;
  rule.normalized = options.Choice("norm") == "auto" ? rule.weighting == Weighting::kTfIdf
                                                     : options.Choice("norm") == "l2";
  return rule;
}

TermLimits ChooseTermLimits(const EncoderInput& input) {
  const auto given_or = [&](std::string_view name, size_t fallback) {
    return input.spec.options.Choice(name) == "auto" ? fallback : input.spec.options.Integer(name);
  };
  return {.min_count = given_or("min_count",
                                input.rows.size() < kManyRows && !input.needs.sequences ? 1 : 2),
          .max_terms = given_or("max_terms", input.needs.sequences ? kDefaultWords
                                             : input.needs.sparse  ? kDefaultSparseTerms
                                                                   : kDefaultDenseTerms)};
}

}  // namespace fitd
