// What a language does to words: it drops stop words, and reduces the others to their stems.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

struct sb_stemmer;

namespace fitd {

// The names of Snowball's stemmers.
const std::vector<std::string>& StemmerLanguages();

// The stop words, separated by spaces. Empty for a language that has no list.
std::string_view StopWordsOf(std::string_view language);

struct Language {
  std::string stemmer;  // One of StemmerLanguages(), or empty.
  // As WordSplitter spells them. One that ends in an apostrophe, such as "l'", is taken off the
  // front of a word.
  absl::flat_hash_set<std::string> stop_words;
  // What the stemmer made of the training rows' words. Snowball's rules change between releases,
  // and a stored model must go on finding its terms.
  absl::flat_hash_map<std::string, std::string> stems;

  bool changes_words() const { return !stemmer.empty() || !stop_words.empty(); }
};

// For one thread. It views the language.
class WordReducer {
 public:
  explicit WordReducer(const Language& language);

  // Empty for a stop word. The result views `word`, or lasts until the next call.
  std::string_view Reduce(std::string_view word);

 private:
  const Language& language_;
  std::unique_ptr<sb_stemmer, void (*)(sb_stemmer*)> stemmer_;
};

}  // namespace fitd
