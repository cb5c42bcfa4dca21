#include "client/fitctl/text/unicode.h"

#include <fmt/core.h>
#include <utf8proc.h>

namespace fitd::fitctl {
namespace {

constexpr int32_t kInvalidByte = -1;

struct Character {
  int32_t code;
  std::string_view bytes;
};

Character TakeCharacter(std::string_view& text) {
  int32_t code = 0;
  const auto size = utf8proc_iterate(reinterpret_cast<const uint8_t*>(text.data()),
                                     static_cast<utf8proc_ssize_t>(text.size()), &code);
  const Character taken{size > 0 ? code : kInvalidByte, text.substr(0, size > 0 ? size : 1)};
  text.remove_prefix(taken.bytes.size());
  return taken;
}

// Control characters, and the marks that reorder the text after them.
bool SteersTerminal(int32_t code) {
  return utf8proc_category(code) == UTF8PROC_CATEGORY_CC || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

}  // namespace

bool IsUtf8(std::string_view text) {
  while (!text.empty()) {
    if (TakeCharacter(text).code == kInvalidByte) return false;
  }
  return true;
}

std::string Printable(std::string_view text) {
  std::string shown;
  while (!text.empty()) {
    const auto [code, bytes] = TakeCharacter(text);
    if (code != kInvalidByte && !SteersTerminal(code)) {
      shown += bytes;
    } else if (code == '\n' || code == '\t') {
      shown += code == '\n' ? "\\n" : "\\t";
    } else if (bytes.size() == 1) {
      shown += fmt::format("\\x{:02x}", static_cast<uint8_t>(bytes[0]));
    } else {
      shown += fmt::format("\\u{:04x}", code);
    }
  }
  return shown;
}

size_t Width(std::string_view printable) {
  size_t width = 0;
  while (!printable.empty()) width += utf8proc_charwidth(TakeCharacter(printable).code);
  return width;
}

std::string Shortened(std::string_view text, size_t width) {
  constexpr std::string_view kDots = "...";
  std::string printable = Printable(text);
  if (Width(printable) <= width) return printable;
  std::string start;
  size_t used = kDots.size();
  for (std::string_view rest = printable; !rest.empty();) {
    const Character next = TakeCharacter(rest);
    used += utf8proc_charwidth(next.code);
    if (used > width) break;
    start += next.bytes;
  }
  return start.append(kDots);
}

}  // namespace fitd::fitctl
