// Splits text into words, with no system locale.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace fitd {

// A word is a run of letters, digits, marks and underscores, which may have apostrophes within. It
// is case-folded, in Unicode's normal form NFKC. Scripts that are written without spaces give each
// pair of neighbouring characters instead.
class WordSplitter {
 public:
  // Longer runs are data, not language, and are passed over.
  static constexpr size_t kMaxWordBytes = 128;

  // The words last until the next call.
  const std::vector<std::string_view>& Split(std::string_view text);

 private:
  void SplitUnicode(std::string_view text);
  void Add(size_t begin, size_t end);

  std::string folded_;
  std::vector<std::pair<size_t, size_t>> bounds_;  // In `folded_`, which may move as it grows.
  std::vector<std::string_view> words_;
};

}  // namespace fitd
