// A text as an indicator for each pattern that it matches, and a weight for each term that it has.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_split.h>
#include <re2/re2.h>

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/text/vocabulary.h"
#include "engine/features/text/words.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kMaxPatterns = 256;
constexpr size_t kDefaultSparseTerms = 1'000'000;
constexpr size_t kDefaultDenseTerms = 1000;
constexpr size_t kDefaultWords = 20'000;
constexpr uint32_t kMostWordsInText = 1000;
// From this many rows on, a term that only one of them has is not worth its place.
constexpr size_t kManyRows = 1000;

struct Patterns {
  std::vector<std::string> written;
  std::vector<std::unique_ptr<const RE2>> compiled;

  static absl::StatusOr<Patterns> Compile(std::vector<std::string> written) {
    if (written.size() > kMaxPatterns) {
      return Error(reason::kLimitExceeded, "there are more than {} patterns; join some with |",
                   kMaxPatterns);
    }
    Patterns patterns{std::move(written)};
    for (const std::string& pattern : patterns.written) {
      // With (?m), ^ and $ match at each line's ends.
      const RE2& compiled =
          *patterns.compiled.emplace_back(std::make_unique<RE2>("(?m)" + pattern, RE2::Quiet));
      if (!compiled.ok() || !IsValidText(pattern)) {
        return Error(reason::kInvalidParameter, "the pattern {} is no regular expression: {}",
                     Quote(pattern), compiled.error().substr(0, compiled.error().find(':')));
      }
    }
    return patterns;
  }

  std::vector<std::vector<double>> Match(const Column& column, Rows rows) const {
    std::vector<std::vector<double>> matches(compiled.size());
    for (size_t p = 0; p < compiled.size(); ++p) {
      matches[p].resize(rows.size());
      ParallelBlocks(rows.size(), 4096, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const std::string_view text =
              column.IsGap(rows[i]) ? "" : column.levels[column.codes[rows[i]]];
          matches[p][i] = RE2::PartialMatch({text.data(), text.size()}, *compiled[p]);
        }
      });
    }
    return matches;
  }
};

void AppendTerms(const Vocabulary& vocabulary, const std::string& column_name,
                 const FeatureInfo& unnamed, std::vector<FeatureInfo>& features) {
  const std::vector<std::string>& terms = vocabulary.terms();
  const size_t first = features.size();
  features.resize(first + terms.size(), unnamed);
  ParallelBlocks(terms.size(), 16'384, [&](size_t begin, size_t end) {
    for (size_t i = begin; i < end; ++i)
      features[first + i].name = absl::StrCat(column_name, ":", terms[i]);
  });
}

class TextEncoder : public ColumnEncoder {
 public:
  TextEncoder(Vocabulary vocabulary, Patterns patterns, bool sparse, bool indicator)
      : vocabulary_(std::move(vocabulary)),
        patterns_(std::move(patterns)),
        sparse_(sparse),
        indicator_(indicator) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features;
    for (const std::string& pattern : patterns_.written) {
      features.push_back({fmt::format("{}~{}", column_name, pattern), FeatureKind::kIndicator});
    }
    if (indicator_) features.push_back(GapIndicator(column_name));
    AppendTerms(vocabulary_, column_name, {.kind = FeatureKind::kCount, .sparse = sparse_},
                features);
    return features;
  }

  BoundColumn Bind(const Column& column, Rows rows) const override {
    return {.column = &column,
            .worked_out = patterns_.Match(column, rows),
            .terms = vocabulary_.Weigh(column, rows)};
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    const size_t patterns = patterns_.written.size();
    if (feature < patterns) {
      return cells.positions.ForEach(
          [&](size_t i, size_t position) { out[i] = bound.worked_out[feature][position]; });
    }
    if (indicator_ && feature == patterns) return MarkGaps(*bound.column, cells.rows, out);
    const size_t term = feature - patterns - indicator_;
    cells.positions.ForEach([&, terms = bound.terms.view()](size_t i, size_t position) {
      const std::span<const SparseEntry> row = terms[position];
      const auto entry = std::partition_point(
          row.begin(), row.end(), [&](SparseEntry other) { return other.index < term; });
      out[i] = entry != row.end() && entry->index == term ? entry->value : 0;
    });
  }

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "text");
    vocabulary_.Save(out);
    out.PutStrings("patterns", patterns_.written);
    out.PutScalar<uint8_t>("sparse", sparse_);
    out.PutScalar<uint8_t>("indicator", indicator_);
  }

 private:
  Vocabulary vocabulary_;
  Patterns patterns_;
  bool sparse_;
  bool indicator_;
};

// A text as the sequence of its words.
class WordsEncoder final : public ColumnEncoder {
 public:
  WordsEncoder(Vocabulary vocabulary, uint32_t most_words)
      : vocabulary_(std::move(vocabulary)), most_words_(most_words) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features = {
        {.name = column_name + ":(unknown)", .kind = FeatureKind::kWord, .sparse = true}};
    AppendTerms(vocabulary_, column_name, {.kind = FeatureKind::kWord, .sparse = true}, features);
    return features;
  }

  BoundColumn Bind(const Column& column, Rows rows) const override {
    return {.column = &column, .terms = vocabulary_.ListWords(column, rows, most_words_)};
  }

  // It has no dense feature.
  void Encode(const BoundColumn& /*bound*/, size_t /*feature*/, CellPlaces /*cells*/,
              double* /*out*/) const override {}

  void Save(ArchiveWriter out) const override {
    out.PutText("encoder", "words");
    vocabulary_.Save(out);
    out.PutScalar("most_words", most_words_);
  }

 private:
  Vocabulary vocabulary_;
  uint32_t most_words_;
};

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

absl::StatusOr<TextRule> ChooseRule(const EncoderInput& input) {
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

TermLimits ChooseLimits(const EncoderInput& input) {
  const auto given_or = [&](std::string_view name, size_t fallback) {
    return input.spec.options.Choice(name) == "auto" ? fallback : input.spec.options.Integer(name);
  };
  return {.min_count = given_or("min_count",
                                input.rows.size() < kManyRows && !input.needs.sequences ? 1 : 2),
          .max_terms = given_or("max_terms", input.needs.sequences ? kDefaultWords
                                             : input.needs.sparse  ? kDefaultSparseTerms
                                                                   : kDefaultDenseTerms)};
}

std::string Describe(const TextRule& rule) {
  constexpr const char* kWeightings[] = {"presence", "counts", "TF-IDF"};
  std::string text;
  if (rule.ngrams > 1) text += fmt::format(" of up to {} words", rule.ngrams);
  if (!rule.language.stemmer.empty()) text += fmt::format(", {} stems", rule.language.stemmer);
  if (!rule.language.stop_words.empty()) text += ", no stop words";
  return text + fmt::format(", {}{}", rule.normalized ? "normalized " : "",
                            kWeightings[static_cast<size_t>(rule.weighting)]);
}

absl::StatusOr<FittedEncoder> Fit(const EncoderInput& input) {
  const Params& options = input.spec.options;
  FITD_ASSIGN_OR_RETURN(Patterns patterns, Patterns::Compile(options.Texts("patterns")));
  FITD_ASSIGN_OR_RETURN(const TextRule rule, ChooseRule(input));
  const TermLimits limits = ChooseLimits(input);
  FITD_ASSIGN_OR_RETURN(Vocabulary::Fitted found,
                        Vocabulary::Fit(rule, limits, input.column, input.rows));

  const size_t terms = found.vocabulary.terms().size();
  FittedEncoder fitted{
      .treatment = Count(terms, "term") + Describe(rule),
      .training = BoundColumn{.column = &input.column,
                              .worked_out = patterns.Match(input.column, input.rows),
                              .terms = std::move(found.training)}};
  if (!patterns.written.empty())
    fitted.treatment += ", " + Count(patterns.written.size(), "pattern");
  const std::string& name = input.spec.field.name;
  if (terms < found.frequent_terms && options.Choice("max_terms") == "auto") {
    fitted.warnings.push_back({"TERMS_LIMITED",
                               fmt::format("the column {} has {} terms, of which the {} commonest "
                                           "are used; its option max_terms sets that",
                                           Quote(name), found.frequent_terms, terms),
                               name});
  } else if (terms == 0 && patterns.written.empty()) {
    fitted.warnings.push_back(
        {"NO_TERMS",
         fmt::format(
             "nothing can be learned from the column {}: it has no word that stands in {} or more",
             Quote(name), Count(limits.min_count, "training row")),
         name});
  }
  fitted.encoder = std::make_unique<TextEncoder>(std::move(found.vocabulary), std::move(patterns),
                                                 input.needs.sparse, options.Boolean("indicator"));
  return fitted;
}

}  // namespace

absl::StatusOr<FittedEncoder> FitTextEncoder(const EncoderInput& input) {
  absl::StatusOr<FittedEncoder> fitted = Fit(input);
  FITD_RETURN_IF_ERROR(InContext("the column " + Quote(input.spec.field.name), fitted.status()));
  return fitted;
}

absl::StatusOr<FittedEncoder> FitWordsEncoder(const EncoderInput& input) {
  const Params& options = input.spec.options;
  const std::string& name = input.spec.field.name;
  if (options.Integer("ngrams") > 1 || !options.Texts("patterns").empty() ||
      options.Choice("weighting") != "auto" || options.Choice("norm") != "auto" ||
      options.Boolean("indicator")) {
    return Error(reason::kInvalidParameter,
                 "the column {} is read word by word, so it takes no ngrams, patterns, weighting, "
                 "norm or indicator",
                 Quote(name));
  }
  FITD_ASSIGN_OR_RETURN(Language language, ChooseLanguage(options));
  FITD_ASSIGN_OR_RETURN(Vocabulary::Fitted found,
                        Vocabulary::Fit({std::move(language), 1, Weighting::kCount, false},
                                        ChooseLimits(input), input.column, input.rows));
  std::string treatment = fmt::format("sequence of up to {} words, {} known", kMostWordsInText,
                                      found.vocabulary.terms().size());
  return FittedEncoder{
      std::make_unique<WordsEncoder>(std::move(found.vocabulary), kMostWordsInText),
      std::move(treatment)};
}

LoadedEncoder LoadWordsEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(Vocabulary vocabulary, Vocabulary::Load(in));
  FITD_ASSIGN_OR_RETURN(const uint32_t most_words, in.GetScalar<uint32_t>("most_words"));
  if (most_words == 0 || most_words > 10 * kMostWordsInText)
    return in.Damaged("most_words", "is out of range");
  return std::make_unique<WordsEncoder>(std::move(vocabulary), most_words);
}

LoadedEncoder LoadTextEncoder(const ArchiveReader& in) {
  FITD_ASSIGN_OR_RETURN(Vocabulary vocabulary, Vocabulary::Load(in));
  FITD_ASSIGN_OR_RETURN(std::vector<std::string> written, in.GetStrings("patterns"));
  FITD_ASSIGN_OR_RETURN(const bool sparse, in.GetScalar<uint8_t>("sparse"));
  FITD_ASSIGN_OR_RETURN(const bool indicator, in.GetScalar<uint8_t>("indicator"));
  absl::StatusOr<Patterns> patterns = Patterns::Compile(std::move(written));
  if (!patterns.ok()) return in.Damaged("patterns", "does not compile");
  return std::make_unique<TextEncoder>(std::move(vocabulary), *std::move(patterns), sparse,
                                       indicator);
}

}  // namespace fitd
