#pragma once

#include <optional>
#include <string_view>

#include "engine/base/status.h"

namespace fitd {

inline constexpr int kMaxJsonDepth = 64;

// Whether a file is JSON; unknown while `text`, its start, is too short to tell.
std::optional<bool> IsJson(std::string_view text, bool whole);

// Finds the objects in a file that holds an array of them, or one after the other. It checks only
// what stands between them.
class JsonSplitter {
 public:
  // Takes the next object off the start of `text`. Empty if there is no further complete one.
  absl::StatusOr<std::string_view> Next(std::string_view& text, bool last);

  // Where the object that was just returned starts.
  size_t line() const { return object_line_; }
  bool is_array() const { return place_ != Place::kStart && place_ != Place::kBetweenLines; }

 private:
  enum class Place { kStart, kBetweenLines, kArrayStart, kAfterElement, kAfterComma, kAfterArray };

  // The place after a character outside any object; none if it does not belong there.
  std::optional<Place> After(char c) const;
  absl::StatusOr<size_t> ObjectSize(std::string_view text) const;

  Place place_ = Place::kStart;
  size_t line_ = 1;
  size_t object_line_ = 1;
};

}  // namespace fitd
