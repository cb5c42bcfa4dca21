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
                fmt::format("Gives {} mean 0 and deviation 1, the range 0 to 1, or -1 to 1; auto "
                            "is standard, or none for trees.",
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
                 .help = "Adds a feature that is 1 where the cell was a gap."});
  own.push_back(
      {.name = "weight",
       .type = ParamType::kNumber,
       .default_value = 1.0,
       .range = {.low = 0, .high = 1e12},
       .help = "For learners that measure distances: what the column's part counts for."});
  return own;
}

std::vector<ParamSpec> NumberOptions() {
  return {
      Option("impute", ParamType::kNumber,
             {"auto", "mean", "median", "mode", "midrange", "out_of_range", "regression", "drop"},
             "What fills a gap; auto is the mean, or nothing for a learner that takes gaps."),
      Scale("the number"),
      {.name = "degree",
       .type = ParamType::kInteger,
       .default_value = 1.0,
       .range = {1, kMaxPower},
       .help = "Gives the powers from 1 to this of the raw number, each scaled afterwards."},
      Option("bins", ParamType::kInteger, {"none"},
             "Gives an indicator for each of this many bins, in place of the number.", {2, 1000}),
      Choice("binning", {"quantile", "uniform"},
             "Whether bins hold equally many rows, or are equally wide."),
      Choice("distribution", {"gaussian", "multinomial", "bernoulli"},
             "For naive_bayes: a measurement, a count, or only whether it is above 0."),
  };
}

std::vector<ParamSpec> CategoryOptions() {
  return {
      Option("impute", ParamType::kText, {"auto", "mode", "drop"},
             "The level that fills a gap, or mode for the commonest; auto treats it as unseen."),
      Choice("encode", {"auto", "one_hot", "target"},
             "An indicator for each level, or its mean target; auto is one_hot, except that trees "
             "split on the levels."),
      Option("smooth", ParamType::kNumber, {"auto"},
             "For encode=target: how many rows' worth of the overall mean each level gets; auto "
             "estimates it.",
             {0, 1e12}),
      Option("order", ParamType::kTexts, {},
             "All levels from least to most, as in poor|decent|good, which become codes from 1."),
      Scale("ordinal codes and mean targets"),
      Choice("case", {"fold", "keep"}, "Whether levels that differ only in letter case are one."),
  };
}

std::vector<ParamSpec> TextOptions() {
  return {
      Choice("language", WithLanguages({"none"}), "Picks the Snowball stemmer and the stop words."),
      Choice("stem", WithLanguages({"auto", "true", "false", "none"}),
             "The stemmer alone; auto follows the language, and true is English if there is none."),
      Option("stop_words", ParamType::kTexts, {"auto", "true", "false", "none"},
             "The words to pass over: as for stem, or your own, as in the|of."),
      {.name = "ngrams",
       .type = ParamType::kInteger,
       .default_value = 1.0,
       .range = {1, kMaxNgram},
       .help = "Adds groups of up to this many neighbouring words."},
      Option("patterns", ParamType::kTexts, {},
             "Regular expressions (RE2); each adds an indicator of whether the text matches it."),
      Option("min_count", ParamType::kInteger, {"auto"},
             "How many training rows must have a term; auto is 2, or except for rnn 1 below 1,000 "
             "rows.",
             {.low = 1}),
      Option("max_terms", ParamType::kInteger, {"auto"},
             "Keeps this many of the commonest terms; auto is a million, 1,000 for a learner that "
             "needs dense features, and 20,000 for rnn.",
             {1, 10'000'000}),
      Choice("weighting", {"auto", "binary", "count", "tfidf"},
             "A term's value in a text; auto is tfidf, or count for naive_bayes."),
      Choice("norm", {"auto", "l2", "none"},
             "Whether each text is scaled to length 1; auto does that for tfidf."),
      Choice("impute", {"auto", "drop"},
             "A gap is a text without words, unless its training row is dropped."),
  };
}

std::vector<ParamSpec> DateOptions() {
  return {
      Choice("date_order", {"auto", "dmy", "mdy"},
             "Whether the day or the month comes first in a date such as 03/04/2025."),
      Option("parts", ParamType::kTexts, {"auto"},
             "Some of instant|month|day|weekday|hour; auto is the instant, and the parts that the "
             "rows say enough about."),
      Choice("encode", {"auto", "one_hot"},
             "An indicator for each value of a part; auto is that, except that trees get numbers."),
      Choice("impute", {"auto", "mean", "median", "mode", "midrange", "out_of_range", "drop"},
             "What fills a gap in the instant, as for a number."),
      Scale("the instant"),
  };
}

std::vector<ParamSpec> ArrayOptions() {
  return {
      Choice(
          "impute", {"auto", "drop"},
          "A gap is an array of mean values, unless its training row is dropped; rnn refuses one."),
      Scale("each place of a list, or each channel of an image,")};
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
