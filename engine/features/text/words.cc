#include "engine/features/text/words.h"

#include <hwy/highway.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <utility>

namespace fitd {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr size_t kStretch = 64;

// Lowers the ASCII letters of kStretch bytes. Returns a bit for each byte that may be part of a
// word, and another for each that is past ASCII.
std::pair<uint64_t, uint64_t> FoldStretch(char* text) {
  const hn::CappedTag<int8_t, kStretch> tag;
  auto* bytes = reinterpret_cast<int8_t*>(text);
  uint64_t in_word = 0;
  uint64_t wide = 0;
  for (size_t at = 0; at < kStretch; at += hn::Lanes(tag)) {
    const auto v = hn::LoadU(tag, bytes + at);
    const auto is = [&](int8_t c) { return hn::Eq(v, hn::Set(tag, c)); };
    const auto within = [&](auto x, int8_t low, int8_t high) {
      return hn::And(hn::Gt(x, hn::Set(tag, low - 1)), hn::Lt(x, hn::Set(tag, high + 1)));
    };
    const auto bits_of = [&](auto mask) {
      uint64_t bits = 0;
      hn::StoreMaskBits(tag, mask, reinterpret_cast<uint8_t*>(&bits));
      return bits << at;
    };
    const auto lower = hn::Or(v, hn::Set(tag, 0x20));
    const auto letter = within(lower, 'a', 'z');
    hn::StoreU(hn::IfThenElse(letter, lower, v), tag, bytes + at);
    in_word |= bits_of(hn::Or(hn::Or(letter, within(v, '0', '9')), hn::Or(is('_'), is('\''))));
    wide |= bits_of(hn::Lt(v, hn::Zero(tag)));
  }
  return {in_word | wide, wide};
}

enum class Kind : uint8_t { kBreak, kLetter, kUnspaced, kMark, kApostrophe };

bool IsUnspaced(int32_t c) {
  static constexpr std::pair<int32_t, int32_t> kBlocks[] = {
      {0x0E00, 0x0EFF},    // Thai, Lao
      {0x1000, 0x109F},    // Myanmar
      {0x1780, 0x17FF},    // Khmer
      {0x3005, 0x30FF},    // Iteration marks, hiragana, katakana
      {0x3400, 0x9FFF},    // Han
      {0xF900, 0xFAFF},    // Han for compatibility
      {0x20000, 0x3FFFF},  // Rarer Han
  };
  return std::any_of(std::begin(kBlocks), std::end(kBlocks),
                     [c](auto block) { return c >= block.first && c <= block.second; });
}

Kind KindOf(int32_t c) {
  if (c == '\'' || c == U'’') return Kind::kApostrophe;
  const utf8proc_category_t category = utf8proc_category(c);
  if (category >= UTF8PROC_CATEGORY_MN && category <= UTF8PROC_CATEGORY_ME) return Kind::kMark;
  const bool letter = category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_NO;
  if (!letter && c != '_') return Kind::kBreak;
  return IsUnspaced(c) ? Kind::kUnspaced : Kind::kLetter;
}

}  // namespace

const std::vector<std::string_view>& WordSplitter::Split(std::string_view text) {
  bounds_.clear();
  folded_ = text;
  const size_t padded = (text.size() / kStretch + 1) * kStretch;
  folded_.resize(padded, ' ');

  // Runs end at ASCII's spaces and punctuation. Only a run with other characters needs the tables.
  bool open = false;
  size_t begin = 0;
  bool near_wide = false;
  for (size_t base = 0; base < padded; base += kStretch) {
    const auto [in_word, wide] = FoldStretch(&folded_[base]);
    near_wide = (near_wide && open) || wide != 0;
    for (uint64_t edges = in_word ^ (in_word << 1 | uint64_t{open}); edges != 0;
         edges &= edges - 1, open = !open) {
      const size_t at = base + std::countr_zero(edges);
      if (!open) {
        begin = at;
      } else if (near_wide && std::any_of(&folded_[begin], &folded_[at],
                                          [](unsigned char c) { return c >= 0x80; })) {
        SplitUnicode(text.substr(begin, at - begin));
      } else {
        Add(begin, at);
      }
    }
  }
  words_.resize(bounds_.size());
  for (size_t i = 0; i < words_.size(); ++i)
    words_[i] = {&folded_[bounds_[i].first], bounds_[i].second - bounds_[i].first};
  return words_;
}

inline void WordSplitter::Add(size_t begin, size_t end) {
  while (begin < end && folded_[begin] == '\'') ++begin;
  while (begin < end && folded_[end - 1] == '\'') --end;
  if (begin < end && end - begin <= kMaxWordBytes) bounds_.emplace_back(begin, end);
}

void WordSplitter::SplitUnicode(std::string_view text) {
  // Putting marks in order takes quadratic time, so a long run goes in pieces of whole characters.
  constexpr size_t kChunkBytes = 1024;
  constexpr auto kOptions = static_cast<utf8proc_option_t>(
      UTF8PROC_STABLE | UTF8PROC_COMPOSE | UTF8PROC_COMPAT | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);

  Kind run = Kind::kBreak;
  size_t begin = folded_.size();  // Of the word, or of the character before the newest.
  size_t newest = begin;
  const auto take = [&](Kind kind, std::string_view character) {
    if (kind == Kind::kApostrophe) {
      kind = run == Kind::kLetter ? run : Kind::kBreak;
      character = "'";
    }
    const size_t end = folded_.size();
    if (kind == Kind::kUnspaced && run == kind) {
      if (begin < newest) Add(begin, end);
      begin = std::exchange(newest, end);
    } else if (kind != Kind::kMark && kind != run) {
      if (run != Kind::kBreak) Add(begin, end);
      begin = newest = end;
      run = kind;
    }
    folded_ += character;
  };
  while (!text.empty()) {
    size_t size = std::min(text.size(), kChunkBytes);
    while (size < text.size() && (text[size] & 0xC0) == 0x80) ++size;
    utf8proc_uint8_t* normal = nullptr;
    const utf8proc_ssize_t length = utf8proc_map(
        reinterpret_cast<const utf8proc_uint8_t*>(text.data()), size, &normal, kOptions);
    const std::unique_ptr<void, void (*)(void*)> owner(normal, std::free);
    for (utf8proc_ssize_t at = 0; at < length;) {
      utf8proc_int32_t c = 0;
      const utf8proc_ssize_t bytes = utf8proc_iterate(normal + at, length - at, &c);
      take(KindOf(c), {reinterpret_cast<const char*>(normal + at), static_cast<size_t>(bytes)});
      at += bytes;
    }
    text.remove_prefix(size);
  }
  take(Kind::kBreak, "");
}

}  // namespace fitd
