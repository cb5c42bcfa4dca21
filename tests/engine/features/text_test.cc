#include <set>

#include <fmt/format.h>
#include "engine/base/random.h"
#include "engine/features/text/words.h"
#include "tests/support/encoding.h"

namespace fitd {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::Key;

constexpr FeatureNeeds kSparse{.sparse = true};

Strings WordsOf(std::string_view text) {
  WordSplitter splitter;
  const std::vector<std::string_view>& words = splitter.Split(text);
  return {words.begin(), words.end()};
}

ParamMap Text(ParamMap options = {}) {
  options["type"] = "text";
  return options;
}

TEST(WordSplitter, FoldsCaseAndSpelling) {
  EXPECT_THAT(WordsOf("Don't STOP: it's 4U, 'ok'?"),
              ElementsAre("don't", "stop", "it's", "4u", "ok"));
  EXPECT_THAT(WordsOf("Don’t—Straße, ΣΟΦΟΣ; cafe\u0301 ﬁn ＡＢ"),
              ElementsAre("don't", "strasse", "σοφοσ", "café", "fin", "ab"));
  EXPECT_THAT(WordsOf("?! ..."), IsEmpty());
  EXPECT_THAT(WordsOf("a " + std::string(WordSplitter::kMaxWordBytes + 1, 'x') + " b"),
              ElementsAre("a", "b"));
}

TEST(WordSplitter, ScriptsWithoutSpacesGivePairsOfCharacters) {
  EXPECT_THAT(WordsOf("免费电话。好 OK"), ElementsAre("免费", "费电", "电话", "好", "ok"));
}

TEST(WordSplitter, PlainTextIsSplitAsAnyOther) {
  constexpr std::string_view kAlphabet = "aZ9_' .-\n";
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string text;
    for (size_t size = random.Below(40); text.size() < size;)
      text += kAlphabet[random.Below(kAlphabet.size())];
    // The dash is no ASCII, so it takes the text down the general path.
    ASSERT_EQ(WordsOf(text), WordsOf(text + " —")) << text;
  }
}

TEST(TextEncoder, WeighsTerms) {
  const Strings training = {"cat cat dog", "cat bird", "fish", "dog"};
  const Strings unseen = {"Cat cat cat bird lion", "", "lion"};
  const auto weighed = [&](ParamMap options) {
    return Encode(training, unseen, Text(std::move(options)), kSparse).features;
  };
  EXPECT_THAT(weighed({{"weighting", "count"}})["c:cat"], ElementsAre(3, 0, 0));
  EXPECT_THAT(weighed({{"weighting", "binary"}})["c:cat"], ElementsAre(1, 0, 0));
  const double cat = (1 + std::log(3)) * std::log(4 / 2.0);
  const double bird = std::log(4 / 1.0);
  EXPECT_THAT(weighed({{"norm", "none"}})["c:cat"], Near({cat, 0, 0}, 1e-6));
  EXPECT_THAT(weighed({})["c:bird"], Near({bird / std::hypot(cat, bird), 0, 0}, 1e-6));
}

TEST(TextEncoder, StemsAndPassesOverStopWords) {
  const Strings training = {"The runners were running", "not a run"};
  const auto terms = [&](ParamMap options) {
    return Encode(training, training, Text(std::move(options))).features;
  };
  EXPECT_THAT(terms({{"language", "english"}}),
              ElementsAre(Key("c:not"), Key("c:run"), Key("c:runner")));
  EXPECT_THAT(terms({{"language", "english"}, {"stem", "false"}}),
              ElementsAre(Key("c:not"), Key("c:run"), Key("c:runners"), Key("c:running")));
  EXPECT_THAT(terms({{"stop_words", "the|were|not|a|runners"}}),
              ElementsAre(Key("c:run"), Key("c:running")));
  EXPECT_THAT(Encode({"die Häuser", "ein Haus"}, {"Haus"}, Text({{"language", "german"}})).features,
              ElementsAre(Key("c:haus")));
}

TEST(TextEncoder, KnownWordsKeepTheirStemsWhenTheStemmerChanges) {
  const std::string csv = FileOf({"runners were running", "happiness", "a run"});
  const ResolvedColumn spec =
      ResolveColumn({"c", ColumnType::kText}, {{"language", "english"}}, {}).value();
  const Table table = ReadFile(csv, {}, {&spec.field, 1}).value();
  const Rows rows = Rows::All(table.rows);
  const FittedTable fitted = TableEncoder::Fit({&spec, 1}, table, rows, kSparse, {}).value();
  const ArchiveWriter out;
  fitted.encoder.Save(out);
  const std::string bytes = absl::StrReplaceAll(out.Bytes(), {{"english", "russian"}});
  ASSERT_NE(bytes, out.Bytes());
  FITD_ASSERT_OK_AND_ASSIGN(
      const TableEncoder changed,
      TableEncoder::Load(ArchiveReader::Open(bytes).value(), {&spec.field, 1}));
  EXPECT_EQ(FeaturesOf(EncodedRows(changed, table, rows)),
            FeaturesOf(EncodedRows(fitted.encoder, table, rows)));
}

TEST(TextEncoder, KeepsTheCommonestTerms) {
  const Strings training = {"a b c", "a b", "a d", "e"};
  EXPECT_THAT(Encode(training, training, Text({{"min_count", 2.0}})).features,
              ElementsAre(Key("c:a"), Key("c:b")));
  EXPECT_THAT(Encode(training, training, Text({{"max_terms", 1.0}})).features,
              ElementsAre(Key("c:a")));
  EXPECT_THAT(Encode(training, training, Text({{"min_count", 9.0}})).warnings,
              ElementsAre("NO_TERMS"));
}

TEST(TextEncoder, PatternsMatchAtTheStartOfAnyLine) {
  Encoded encoded = Encode({"a", "b"}, {"Re: hi", "hi\nRe: there", "hi Re: there", ""},
                           Text({{"patterns", "^Re:"}}), kSparse);
  EXPECT_THAT(encoded.features["c~^Re:"], ElementsAre(1, 1, 0, 0));
  EXPECT_TRUE(Refused(TryEncode({"a", "b"}, {"a"}, Text({{"patterns", "(open"}})),
                      reason::kInvalidParameter, {"\"(open\""}));
}

TEST(TextEncoder, CountsGroupsOfWordsAsAPlainLoopDoes) {
  Random random(2);
  Strings texts;
  Features expected;
  constexpr size_t kRows = 3000;
  for (size_t row = 0; row < kRows; ++row) {
    Strings words(1 + random.Below(9));
    for (std::string& word : words) word = fmt::format("w{}", random.Below(6));
    texts.push_back(fmt::format("{}", fmt::join(words, ", ")));
    for (auto first = words.begin(); first != words.end(); ++first) {
      for (int size = 1; size <= 3 && size <= words.end() - first; ++size) {
        ++expected.try_emplace(fmt::format("c:{}", fmt::join(first, first + size, " ")), kRows)
              .first->second[row];
      }
    }
  }
  const ParamMap options = Text({{"ngrams", 3.0}, {"min_count", 1.0}, {"weighting", "count"}});
  for (const FeatureNeeds& needs : {kSparse, FeatureNeeds{}}) {
    const Encoded encoded = Encode(texts, texts, options, needs);
    EXPECT_TRUE(encoded.training == expected);
    EXPECT_TRUE(encoded.features == expected);
  }
}

}  // namespace
}  // namespace fitd
