// The one way to make markup. A string becomes Html only by being escaped, and markup comes only
// from literals in the source, so no name or label can turn into an element.
#pragma once

#include <initializer_list>
#include <stdexcept>
#include <string>
#include <string_view>

namespace fitd::fitctl {

// A string that is known at compile time, and has `kHoles` of "{}".
template <size_t kHoles>
class Pattern {
 public:
  consteval Pattern(const char* literal) : text_(literal) {  // NOLINT(google-explicit-constructor)
    size_t holes = 0;
    for (const char* at = literal; *at != '\0'; ++at) holes += at[0] == '{' && at[1] == '}';
    if (holes != kHoles) throw std::logic_error("the holes do not match the arguments");
  }

  std::string_view text() const { return text_; }

 private:
  const char* text_;
};

class Html {
 public:
  Html() = default;
  // Text, made printable and escaped. It is safe between tags and in a quoted attribute.
  explicit Html(std::string_view text);

  // Fills the holes in order. A part is Html, or text that is escaped on its way in.
  template <typename... Parts>
  static Html Of(Pattern<sizeof...(Parts)> pattern, const Parts&... parts) {
    return Fill(pattern.text(), {Html(parts)...});
  }

  Html& operator+=(const Html& more);
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  static Html Fill(std::string_view pattern, std::initializer_list<Html> parts);

  std::string markup_;
};

Html operator+(Html first, const Html& second);

}  // namespace fitd::fitctl
