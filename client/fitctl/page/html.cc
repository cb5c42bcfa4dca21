#include "client/fitctl/page/html.h"

#include <absl/strings/str_replace.h>

#include "client/fitctl/text/unicode.h"

namespace fitd::fitctl {

Html::Html(std::string_view text)
    : markup_(absl::StrReplaceAll(
          Printable(text),
          {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}, {"\"", "&quot;"}, {"'", "&#39;"}})) {}

Html Html::Fill(std::string_view pattern, std::initializer_list<Html> parts) {
  Html filled;
  for (const Html& part : parts) {
    const size_t hole = pattern.find("{}");
    filled.markup_.append(pattern.substr(0, hole)).append(part.markup_);
    pattern.remove_prefix(hole + 2);
  }
  filled.markup_.append(pattern);
  return filled;
}

Html& Html::operator+=(const Html& more) {
  markup_ += more.markup_;
  return *this;
}

Html operator+(Html first, const Html& second) {
  first += second;
  return first;
}

}  // namespace fitd::fitctl
