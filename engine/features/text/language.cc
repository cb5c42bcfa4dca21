#include "engine/features/text/language.h"

#include <libstemmer.h>

namespace fitd {

const std::vector<std::string>& StemmerLanguages() {
  static const auto& names = *[] {
    auto* list = new std::vector<std::string>;
    for (const char** name = sb_stemmer_list(); *name != nullptr; ++name) list->emplace_back(*name);
    return list;
  }();
  return names;
}

WordReducer::WordReducer(const Language& language)
    : language_(language),
      stemmer_(
          language.stemmer.empty() ? nullptr : sb_stemmer_new(language.stemmer.c_str(), "UTF_8"),
          sb_stemmer_delete) {}

std::string_view WordReducer::Reduce(std::string_view word) {
  if (const auto known = language_.stems.find(absl::string_view(word.data(), word.size()));
      known != language_.stems.end()) {
    return known->second;
  }
  const auto stops = [&](std::string_view text) {
    return language_.stop_words.contains(absl::string_view(text.data(), text.size()));
  };
  if (const size_t mark = word.find('\'');
      mark != std::string_view::npos && stops(word.substr(0, mark + 1))) {
    word.remove_prefix(mark + 1);
  }
  if (stops(word)) return {};
  if (!stemmer_) return word;
  const sb_symbol* stem =
      sb_stemmer_stem(stemmer_.get(), reinterpret_cast<const sb_symbol*>(word.data()),
                      static_cast<int>(word.size()));
  if (stem == nullptr) throw std::bad_alloc();
  const auto length = static_cast<size_t>(sb_stemmer_length(stemmer_.get()));
  return length == 0 ? word : std::string_view(reinterpret_cast<const char*>(stem), length);
}

}  // namespace fitd
