// A text as the sequence of its words.
#include "engine/features/text/text_options.h"

namespace fitd {
namespace {

constexpr uint32_t kMostWordsInText = 1000;

class WordsEncoder final : public ColumnEncoder {
 public:
  WordsEncoder(Vocabulary vocabulary, uint32_t most_words)
      : vocabulary_(std::move(vocabulary)), most_words_(most_words) {}

  std::vector<FeatureInfo> Features(const std::string& column_name) const override {
    std::vector<FeatureInfo> features = {
        {.name = column_name + ":(unknown)", .kind = FeatureKind::kWord, .sparse = true}};
    vocabulary_.AppendFeatures(column_name, {.kind = FeatureKind::kWord, .sparse = true}, features);
    return features;
  }

  void Prepare(Rows rows, BoundColumn& bound) const override {
    bound.terms = vocabulary_.ListWords(*bound.column, rows, most_words_);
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

}  // namespace

absl::StatusOr<FittedEncoder> FitWordsEncoder(const EncoderInput& input) {
  FITD_ASSIGN_OR_RETURN(TextRule rule, ChooseTextRule(input));
  FITD_ASSIGN_OR_RETURN(Vocabulary::Fitted found,
                        Vocabulary::Fit({std::move(rule.language), 1, Weighting::kCount, false},
                                        ChooseTermLimits(input), input.column, input.rows));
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

}  // namespace fitd
