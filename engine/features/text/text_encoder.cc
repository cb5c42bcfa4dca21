// A text as an indicator for each pattern that it matches, and a weight for each term that it has.
#include <re2/re2.h>

#include <algorithm>

#include "engine/base/parallel.h"
#include "engine/base/wording.h"
#include "engine/features/text/text_options.h"
#include "engine/table/spelling.h"

namespace fitd {
namespace {

constexpr size_t kMaxPatterns = 256;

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
        return Error(reason::kInvalidParameter,
                     "the pattern {} is not a valid regular expression: {}", Quote(pattern),
                     compiled.error().substr(0, compiled.error().find(':')));
      }
    }
    return patterns;
  }

  FeatureValues Match(const Column& column, Rows rows) const {
    FeatureValues matches(compiled.size());
    for (size_t p = 0; p < compiled.size(); ++p) {
      matches[p].resize(rows.size());
      ParallelBlocks(rows.size(), 4096, [&](size_t begin, size_t end) {
        for (size_t i = begin; i < end; ++i) {
          const std::string_view text = TextAt(column, rows[i]);
          matches[p][i] = RE2::PartialMatch({text.data(), text.size()}, *compiled[p]);
        }
      });
    }
    return matches;
  }
};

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
    if (indicator_) features.push_back(MissingIndicator(column_name));
    vocabulary_.AppendFeatures(column_name, {.kind = FeatureKind::kCount, .sparse = sparse_},
                               features);
    return features;
  }

  void Prepare(Rows rows, BoundColumn& bound) const override {
    bound.worked_out = patterns_.Match(*bound.column, rows);
    bound.terms = vocabulary_.Weigh(*bound.column, rows);
  }

  void Encode(const BoundColumn& bound, size_t feature, CellPlaces cells,
              double* out) const override {
    const size_t patterns = patterns_.written.size();
    if (feature < patterns) {
      return cells.positions.ForEach(
          [&](size_t i, size_t position) { out[i] = bound.worked_out[feature][position]; });
    }
    if (indicator_ && feature == patterns) return MarkMissing(*bound.column, cells.rows, out);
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
  FITD_ASSIGN_OR_RETURN(const TextRule rule, ChooseTextRule(input));
  const TermLimits limits = ChooseTermLimits(input);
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
                               fmt::format("the column {} has {} terms, of which the {} most "
                                           "frequent are used; its option max_terms sets that",
                                           Quote(name), found.frequent_terms, terms),
                               name});
  } else if (terms == 0 && patterns.written.empty()) {
    fitted.warnings.push_back(
        {"NO_TERMS",
         fmt::format(
             "nothing can be learned from the column {}: it has no word that occurs in {} or more",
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
