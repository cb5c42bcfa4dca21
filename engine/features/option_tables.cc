// The options of each type of column.
#include "engine/features/column_options.h"
#include "engine/features/text/language.h"

namespace fitd {
namespace {

using Words = std::vector<std::string>;

// The first word is the default.
ParamSpec Option(std::string name, ParamType type, Words words, std::string help,
                 ParamRange range = {}) {
  const std::string first = words.empty() ? "" : words.front();
  return {std::move(name), type, first, range, std::move(words), false, std::move(help)};
}

ParamSpec Choice(std::string name, Words choices, std::string help) {
  return Option(std::move(name), ParamType::kChoice, std::move(choices), std::move(help));
}

Words WithLanguages(Words words) {
  words.insert(words.end(), StemmerLanguages().begin(), StemmerLanguages().end());
  return words;
}

ParamSpec Scale(std::string_view what) {
  return Choice("scale", {"auto", "standard", "minmax", "symmetric", "none"},
                fmt::format("Scales {} to mean 0 and standard deviation 1, to [0, 1] or to [-1, "
                            "1]; auto is standard, or none for trees.",
                            what));
}

std::vector<ParamSpec> WithCommonOptions(std::vector<ParamSpec> own) {
  Words types = {"auto"};
  for (const ColumnType type : kColumnTypes) types.emplace_back(NameOf(type));
  own.insert(own.begin(),
             Choice("type", types, "How the cells are read; auto is the inferred type."));
  own.push_back({.name = "indicator",
                 .type = ParamType::kBoolean,
                 .default_value = false,
                 .help = "Adds an indicator feature that is 1 where the value was missing."});
  own.push_back({.name = "weight",
                 .type = ParamType::kNumber,
                 .default_value = 1.0,
                 .range = {.low = 0, .high = 1e12},
                 .help = "The column's weight in the distance, for distance-based learners."});
  return own;
}

ParamSpec MissingMarkers() {
  return Option("missing", ParamType::kTexts, {},
                "Further cells that stand for a missing value, as in Unknown|-999.");
}

ParamSpec Statistic(std::string name, std::string_view what) {
  return Option(std::move(name), ParamType::kBoolean, {"auto"},
                fmt::format("Adds {}, where that predicts the target; auto does so for "
                            "tabular_mlp, and for gradient_boosting with early stopping.",
                            what));
}

ParamSpec CharacterNgramsOption() {
  return Statistic("char_ngrams", "the prediction of a linear model on character n-grams");
}

std::vector<ParamSpec> NumberOptions() {
  return {
      MissingMarkers(),
      Option("unit", ParamType::kText, {"auto"},
             "The currency or unit that the cells may carry, as in kg; auto is the one that most "
             "of them have."),
      Choice("decimal_mark", {"auto", "point", "comma"},
             "The column's decimal mark; the other one may then group thousands."),
      Option("impute", ParamType::kNumber,
             {"auto", "mean", "median", "mode", "midrange", "out_of_range", "regression", "drop"},
             "How missing values are imputed; auto is the mean, or none for a learner that handles "
             "them natively."),
      Scale("the number"),
      {.name = "degree",
       .type = ParamType::kInteger,
       .default_value = 1.0,
       .range = {1, kMaxPower},
       .help =
           "Expands the raw number into its powers from 1 to this degree, each scaled afterwards."},
      Option("bins", ParamType::kInteger, {"none"},
             "Replaces the number with an indicator for each of this many bins.", {2, 1000}),
      Choice("binning", {"quantile", "uniform"}, "Whether bins have equal counts or equal widths."),
      Choice("distribution", {"gaussian", "multinomial", "bernoulli"},
             "For naive_bayes: whether the number is a measurement, a count, or a binary indicator "
             "of being above 0."),
      Choice("monotonic", {"none", "increasing", "decreasing"},
             "For gradient_boosting: how the prediction, or the positive class's probability, must "
             "move as the number rises."),
  };
}

std::vector<ParamSpec> CategoryOptions() {
  return {
      MissingMarkers(),
      Option("impute", ParamType::kText, {"auto", "mode", "drop"},
             "The category that replaces a missing value, or mode for the most frequent; auto "
             "makes it a category of its own."),
      Choice("encode", {"auto", "one_hot", "target"},
             "One-hot encoding or target encoding; auto is one_hot, except that trees split on the "
             "categories directly."),
      Option("smooth", ParamType::kNumber, {"auto"},
             "The smoothing of target encoding: the weight, in rows, of the overall mean in each "
             "category; auto estimates it.",
             {0, 1e12}),
      Option("order", ParamType::kTexts, {},
             "Ordinal encoding: all categories in ascending order, as in poor|decent|good, which "
             "become codes from 1."),
      Scale("ordinal codes and target encodings"),
      Statistic("crosses", "the counts and target encodings of combinations with other columns"),
      CharacterNgramsOption(),
      Choice("case", {"auto", "fold", "keep"},
             "Whether categories that differ only in letter case are merged; auto merges them, "
             "unless only case tells the common ones apart."),
  };
}

std::vector<ParamSpec> TextOptions() {
  return {
      MissingMarkers(),
      Choice("language", WithLanguages({"none"}), "Picks the Snowball stemmer and the stop words."),
      Choice(
          "stem", WithLanguages({"auto", "true", "false", "none"}),
          "The stemmer; auto follows the language, and true means English if no language is set."),
      Option("stop_words", ParamType::kTexts, {"auto", "true", "false", "none"},
             "The stop words to remove: a language as for stem, or your own, as in the|of."),
      {.name = "ngrams",
       .type = ParamType::kInteger,
       .default_value = 1.0,
       .range = {1, kMaxNgram},
       .help = "Adds n-grams of up to this many consecutive words."},
      Option("patterns", ParamType::kTexts, {},
             "Regular expressions (RE2); each adds an indicator of whether the text matches it."),
      CharacterNgramsOption(),
      Option("min_count", ParamType::kInteger, {"auto"},
             "The minimum number of training rows that contain a term; auto is 2, or 1 below 1,000 "
             "rows except for rnn.",
             {.low = 1}),
      Option("max_terms", ParamType::kInteger, {"auto"},
             "Keeps this many of the most frequent terms; auto is a million, 1,000 for a learner "
             "that needs dense features, and 20,000 for rnn.",
             {1, 10'000'000}),
      Choice("weighting", {"auto", "binary", "count", "tfidf"},
             "How terms are weighted; auto is tfidf, or count for naive_bayes."),
      Choice("norm", {"auto", "l2", "none"},
             "Whether each text's vector is scaled to unit length; auto does so for tfidf."),
      Choice("impute", {"auto", "drop"},
             "A missing value is treated as an empty text, unless its training row is dropped."),
  };
}

std::vector<ParamSpec> DateOptions() {
  return {
      MissingMarkers(),
      Choice("date_order", {"auto", "dmy", "mdy"},
             "Whether the day or the month comes first in a date such as 03/04/2025."),
      Option("parts", ParamType::kTexts, {"auto"},
             "Some of instant|month|day|weekday|hour; auto is the instant, plus the parts that the "
             "rows cover well enough."),
      Choice("encode", {"auto", "one_hot"},
             "How the parts are encoded; auto is one-hot, except that trees get numbers."),
      Choice("impute", {"auto", "mean", "median", "mode", "midrange", "out_of_range", "drop"},
             "How a missing instant is imputed, as for a number."),
      Scale("the instant"),
  };
}

std::vector<ParamSpec> ArrayOptions() {
  return {Choice("impute", {"auto", "drop"},
                 "A missing array is imputed with mean values, unless its training row is dropped; "
                 "rnn rejects it."),
          Scale("each element of a list, or each channel of an image,")};
}

}  // namespace

std::span<const ParamSpec> ColumnOptionTable(ColumnType type) {
  static const auto* tables = new std::vector<ParamSpec>[] {
    WithCommonOptions(NumberOptions()), WithCommonOptions(CategoryOptions()),
        WithCommonOptions(TextOptions()), WithCommonOptions(DateOptions()),
        WithCommonOptions(ArrayOptions())
  };
  return tables[static_cast<size_t>(type) - 1];
}

}  // namespace fitd
