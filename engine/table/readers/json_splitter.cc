#include "engine/table/readers/json_splitter.h"

#include <algorithm>

#include "engine/base/wording.h"
#include "engine/table/readers/csv_layout.h"

namespace fitd {
namespace {

constexpr std::string_view kSpace = " \t\r\n";

}  // namespace

std::optional<bool> IsJson(std::string_view text, bool whole) {
  // Past this much space, it is left to the CSV reader, which has its own bounds.
  constexpr size_t kLookAhead = 4096;
  const std::optional<bool> undecided =
      whole || text.size() >= kLookAhead ? std::optional(false) : std::nullopt;
  text = text.substr(0, kLookAhead);
  if (kByteOrderMark.starts_with(text)) return undecided;
  const size_t first =
      text.find_first_not_of(kSpace, text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
  if (first == std::string_view::npos) return undecided;
  if (text[first] != '{' && text[first] != '[') return false;
  // A header may start with a bracket too, as in "[id],name".
  const size_t second = text.find_first_not_of(kSpace, first + 1);
  if (second == std::string_view::npos) return undecided;
  return std::string_view(text[first] == '{' ? "\"'}" : "{[]").find(text[second]) !=
         std::string_view::npos;
}

std::optional<JsonSplitter::Place> JsonSplitter::After(char c) const {
  using enum Place;
  const bool in_array = place_ == kArrayStart || place_ == kAfterComma;
  if (c == '{' && in_array) return kAfterElement;
  if (c == '{' && (place_ == kStart || place_ == kBetweenLines)) return kBetweenLines;
  if (c == '[' && place_ == kStart) return kArrayStart;
  if (c == ',' && place_ == kAfterElement) return kAfterComma;
  if (c == ']' && (in_array || place_ == kAfterElement)) return kAfterArray;
  return std::nullopt;
}

// 0 if `text` ends first.
absl::StatusOr<size_t> JsonSplitter::ObjectSize(std::string_view text) const {
  const size_t limit = std::min(text.size(), kMaxRowBytes);
  int depth = 0;
  for (size_t i = 0; i < limit; ++i) {
    const char c = text[i];
    if (c == '"') {
      for (++i; i < limit && text[i] != '"'; ++i) {
        if (text[i] == '\n') {
          return Error(reason::kMalformedFile,
                       "line {}: the JSON object has a string that does not end on its line",
                       line_);
        }
        i += text[i] == '\\';
      }
    } else if ((c == '{' || c == '[') && ++depth > kMaxJsonDepth) {
      return Error(reason::kLimitExceeded, "line {}: the JSON is nested more than {} deep", line_,
                   kMaxJsonDepth);
    } else if ((c == '}' || c == ']') && --depth == 0) {
      return i + 1;
    }
  }
  if (text.size() > kMaxRowBytes) return RowTooLongError(line_);
  return 0;
}

absl::StatusOr<std::string_view> JsonSplitter::Next(std::string_view& text, bool last) {
  if (place_ == Place::kStart && text.starts_with(kByteOrderMark))
    text.remove_prefix(kByteOrderMark.size());
  for (; !text.empty(); text.remove_prefix(1)) {
    line_ += text[0] == '\n';
    if (kSpace.find(text[0]) != std::string_view::npos) continue;
    const std::optional<Place> next = After(text[0]);
    if (!next) {
      return Error(
          reason::kMalformedFile,
          "line {}: {} does not belong there; JSON must hold an object for each row, one on each "
          "line or all in one array",
          line_, Quote(text.substr(0, 1)));
    }
    if (text[0] != '{') {
      place_ = *next;
      continue;
    }
    FITD_ASSIGN_OR_RETURN(const size_t size, ObjectSize(text));
    if (size == 0) break;
    const std::string_view object = text.substr(0, size);
    text.remove_prefix(size);
    place_ = *next;
    object_line_ = line_;
    line_ += std::count(object.begin(), object.end(), '\n');
    return object;
  }
  if (last && (!text.empty() || (place_ != Place::kBetweenLines && place_ != Place::kAfterArray))) {
    return Error(reason::kMalformedFile,
                 "line {}: the JSON is cut short, or lacks a closing bracket", line_);
  }
  return std::string_view();
}

}  // namespace fitd
